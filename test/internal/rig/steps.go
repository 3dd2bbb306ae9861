package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

// ScriptVariable turns the test binary into the command that a guard wraps. It
// holds steps, separated by commas:
//
//	rule ID, route ID   create one, sending X-Confirm-Token
//	patch PATH BODY     with a body that has no comma
//	send METHOD PATH BODY   likewise
//	hundred             create 100 rules from 10 clients
//	sleep SECONDS
//	wait                say "waiting", and exit with 130 on an interrupt
//	await FILE          say "waiting", and go on when the file exists
//	exit CODE
const ScriptVariable = "UAPI_TEST_STEPS"

func runSteps(spec string) int {
	c, err := client.New(client.ConfigFromEnv(os.Getenv))
	send := func(method, path, body string) error {
		header := http.Header{"X-Confirm-Token": {os.Getenv("UAPI_CONFIRM_TOKEN")}}
		resp, err := c.Do(context.Background(), client.Request{Method: method, Path: path, Body: []byte(body), Header: header})
		if err == nil && resp.Header.Get("X-Confirm-Token") != header.Get("X-Confirm-Token") {
			err = errors.New("the write did not join the exported window")
		}
		return err
	}
	for step := range strings.SplitSeq(spec, ",") {
		verb, arg, _ := strings.Cut(strings.TrimSpace(step), " ")
		n, _ := strconv.Atoi(arg)
		switch verb {
		case "rule":
			err = send("POST", "/firewall/rules", Rule(arg))
		case "route":
			err = send("POST", "/network/routes", `{"id":"`+arg+`","target":"10.9.0.0/16","interface":"lan"}`)
		case "patch":
			path, body, _ := strings.Cut(arg, " ")
			err = send("PATCH", path, body)
		case "send":
			method, rest, _ := strings.Cut(arg, " ")
			path, body, _ := strings.Cut(rest, " ")
			err = send(method, path, body)
		case "hundred":
			err = errors.Join(HundredWrites(func(id string) error { return send("POST", "/firewall/rules", Rule(id)) })...)
		case "sleep":
			time.Sleep(time.Duration(n) * time.Second)
		case "wait":
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
			fmt.Println("waiting")
			<-ctx.Done()
			stop()
			fmt.Println("interrupted")
			return 130
		case "await":
			fmt.Println("waiting")
			for _, err = os.Stat(arg); err != nil; _, err = os.Stat(arg) {
				time.Sleep(10 * time.Millisecond)
			}
		case "exit":
			return n
		}
		if err != nil {
			fmt.Println(step, err)
			return 99
		}
	}
	return 0
}

// HundredWrites sends 100 writes from 10 clients, and returns those that failed.
func HundredWrites(send func(id string) error) (failures []error) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	for c := range 10 {
		clients.Go(func() {
			for n := range 10 {
				if err := send(fmt.Sprintf("c%d_%d", c, n)); err != nil {
					mu.Lock()
					failures = append(failures, err)
					mu.Unlock()
				}
			}
		})
	}
	clients.Wait()
	return failures
}

// CountWritten counts the firewall's named rules, which only the steps make.
func (r *Router) CountWritten() (n int) {
	for _, s := range r.Parsed("firewall").OfType("rule") {
		if !s.Anonymous {
			n++
		}
	}
	return n
}

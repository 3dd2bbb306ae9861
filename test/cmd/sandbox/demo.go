package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/uapi/uapi/test/internal/sandbox"
	"github.com/uapi/uapi/uapi/client"
)

const (
	goodRule = `{"id":"allow_ssh","target":"ACCEPT","match":{"src_zone":"wan","proto":["tcp"],"dest_port":["22"]}}`
	badRule  = `{"id":"drop_api","target":"DROP","match":{"src_zone":"lan","proto":["tcp"],"dest_port":["8443"]}}`
)

type stage struct {
	*sandbox.Router
	bearer string
}

// demo fails unless the router's files bear out what it prints.
func demo(bin string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "uapi-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r, bearer, err := boot(bin, dir)
	if err != nil {
		return err
	}
	defer r.Stop()
	fmt.Printf("A sandbox router: a directory of config files, with uapi and apply-confirm running at %s\n", r.Endpoint)
	s := stage{r, bearer}
	if err := s.keptChange(); err != nil {
		return err
	}
	if err := s.undoneChange(ctx); err != nil {
		return err
	}
	fmt.Println("\n$ uapictl status")
	return s.uapictl("status")
}

func (s stage) keptChange() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	before := s.firewall()
	fmt.Println("\n1. A guarded change is kept, because the router can still be reached.\n\n$ uapictl guard -- COMMAND")
	if err := s.uapictl("guard", "--reason", "open SSH", "--", self, "call", "POST", "/firewall/rules", goodRule); err != nil {
		return err
	}
	return s.showAdded(before)
}

func (s stage) undoneChange(ctx context.Context) error {
	c, err := client.New(client.Config{Endpoint: s.Endpoint, Token: s.bearer, Fingerprint: s.Fingerprint})
	if err != nil {
		return err
	}
	before := s.firewall()
	fmt.Println("\n2. A change that would shut its operator out. No ack comes, so it is undone.")
	fmt.Println()
	resp, err := send(ctx, c, "POST", "/confirm", `{"resources":["firewall"],"timeout":4,"reason":"a mistake"}`)
	if err != nil {
		return err
	}
	var w client.Window
	if err := json.Unmarshal(resp.Body, &w); err != nil {
		return err
	}
	if _, err := send(ctx, c, "POST", "/firewall/rules", badRule); err != nil {
		return err
	}
	if err := s.showAdded(before); err != nil {
		return err
	}
	for giveUp := time.Now().Add(15 * time.Second); !w.Closed() && time.Now().Before(giveUp); time.Sleep(time.Second) {
		if w, err = c.Window(ctx, w.Token); err != nil {
			return err
		}
		fmt.Printf("%s, %ds left\n", w.Phase, w.Remaining)
	}
	if w.Phase != client.RolledBack || s.firewall() != before {
		return errors.New("the change was not undone")
	}
	fmt.Printf("/etc/config/firewall is back, byte for byte. Reloads in all: %s\n", strings.Join(s.Reloads(), ", "))
	return nil
}

func (s stage) uapictl(args ...string) error {
	cmd := s.Command("uapictl", args...)
	cmd.Env = append(cmd.Env, s.Env(s.bearer)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func (s stage) firewall() string {
	text, _ := os.ReadFile(s.Path("/etc/config/firewall"))
	return string(text)
}

func (s stage) showAdded(before string) error {
	added, ok := strings.CutPrefix(s.firewall(), strings.TrimSuffix(before, "\n"))
	if added = strings.TrimSpace(added); !ok || added == "" {
		return errors.New("the rule is not in /etc/config/firewall")
	}
	fmt.Printf("\n/etc/config/firewall now ends with:\n  %s\n\n", strings.ReplaceAll(added, "\n", "\n  "))
	return nil
}

// call is the command that the demo guards, so that it needs no curl.
func call(method, path, body string) error {
	c, err := client.New(client.ConfigFromEnv(os.Getenv))
	if err == nil {
		_, err = send(context.Background(), c, method, path, body)
	}
	return err
}

func send(ctx context.Context, c *client.Client, method, path, body string) (*client.Response, error) {
	fmt.Println(method, path, body)
	resp, err := c.Do(ctx, client.Request{Method: method, Path: path, Body: []byte(body)})
	if err != nil {
		return nil, err
	}
	answer := []string{fmt.Sprint("  ", resp.Status)}
	for _, name := range []string{"X-Reload-Status", "X-Confirm-Token"} {
		if value := resp.Header.Get(name); value != "" {
			answer = append(answer, name+": "+value)
		}
	}
	fmt.Println(strings.Join(answer, "  "))
	return resp, nil
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/sandbox"
)

const (
	webRule = `{"id":"allow_web","target":"ACCEPT","match":{"src_zone":"wan","proto":["tcp"],"dest_port":["443"]}}`
	// exitRolledBack is that of "uapictl guard".
	exitRolledBack = 70

	hubIntroduction = `A hub, and a sandbox router that accepts no connection. The programs are real. A relay stands in for
the router's uplink: it refuses new connections while the loaded firewall rejects output to the WAN.
`
)

// A hubStage is a router that only its hub leads to.
type hubStage struct {
	stage
	hub *sandbox.Hub
}

// demoHub fails unless the router's files bear out what it prints.
func demoHub(bin string) error {
	// An interrupt ends the running command, and the daemons are then stopped in order.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	dir, err := os.MkdirTemp("", "uapi-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r, err := sandbox.New(filepath.Join(dir, "router"), bin)
	if err != nil {
		return err
	}
	defer r.Stop()
	// With a name, the zone has a path that a reader can follow.
	const zoneName = "\n\toption name 'wan'"
	named := strings.Replace(stage{Router: r}.firewall(), zoneName, " 'wan'"+zoneName, 1)
	if err := r.WriteFile("/etc/config/firewall", named, 0o600); err != nil {
		return err
	}
	if err := errors.Join(r.StartSupervisor(), r.StartPortless()); err != nil {
		return err
	}
	wan, err := newUplink(r)
	if err != nil {
		return err
	}
	defer wan.Close()
	hub := &sandbox.Hub{Dir: dir, Bin: bin, Flags: []string{"--address", wan.Addr().String()}}
	if err := hub.Start(); err != nil {
		return err
	}
	defer hub.Kill()
	go wan.leadTo(hub.Listen)

	fmt.Printf("%s\n%s", hubIntroduction, r.API.Log())
	s := &hubStage{stage{Router: r}, hub}
	for _, step := range []func() error{s.enrol, s.keptThroughHub, s.cutOff} {
		if err := step(); err != nil {
			return err
		}
	}
	fmt.Println("\n$ uapictl status")
	return s.uapictl("status")
}

func (s *hubStage) enrol() (err error) {
	fmt.Println("\n1. The router joins the hub, with an invitation that is good once.")
	fmt.Println("\n$ pravo hub invite gw\nrouter$ uapi join INVITATION\n$ export UAPI_VIA=$(pravo hub via gw)")
	text, err := s.hub.Enrol(s.Router, "gw")
	if err != nil {
		return err
	}
	way, err := via.ParseHub(text)
	if err != nil {
		return err
	}
	way.Address = s.hub.Listen // the operator is not behind the router's uplink
	s.Via = way.Text()
	if s.bearer, err = s.Output("uapi", "token", "create", "--name", "operator", "--scope", "*:rw"); err != nil {
		return err
	}
	for giveUp := time.Now().Add(15 * time.Second); time.Now().Before(giveUp); time.Sleep(300 * time.Millisecond) {
		list, err := s.hub.Output("list")
		if err != nil || strings.Contains(list, "online") {
			fmt.Printf("$ pravo hub list\n%s\n", list)
			return err
		}
	}
	return fmt.Errorf("the router has not come online:\n%s", s.API.Log())
}

// guard makes one call to the API under "uapictl guard".
func (s *hubStage) guard(flags []string, method, path, body string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := append([]string{"guard"}, flags...)
	fmt.Printf("\n$ uapictl %s -- COMMAND\n", strings.Join(args, " "))
	return s.uapictl(append(args, "--", self, "call", method, path, body)...)
}

func (s *hubStage) keptThroughHub() error {
	before := s.firewall()
	fmt.Println("\n2. A guarded change is kept, because the router can still make a new connection to the hub.")
	if err := s.guard([]string{"--reason", "web"}, "POST", "/firewall/rules", webRule); err != nil {
		return err
	}
	return s.showAdded(before)
}

func (s *hubStage) cutOff() error {
	before := s.firewall()
	fmt.Println("3. A change that keeps the router from getting out. Its old connection proves nothing, so it is undone.")
	flags := []string{"--reason", "mistake", "--force", "--timeout", "6", "--wait", "30"}
	err := s.guard(flags, "PATCH", "/firewall/zones/wan", `{"output_policy":"REJECT"}`)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitRolledBack {
		return fmt.Errorf("the guard should have rolled back: %w", cmp.Or(err, errors.New("it acked")))
	}
	if s.firewall() != before {
		return errors.New("the change was not undone")
	}
	fmt.Println("\n/etc/config/firewall is back, byte for byte, and so is the router.")
	return nil
}

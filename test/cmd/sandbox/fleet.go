package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/uapi/uapi/test/internal/sandbox"
)

// A fleetStage is a copy of a repository, with a sandbox router for each of its hosts.
type fleetStage struct {
	ctx       context.Context //nolint:containedctx // It lasts as long as the demo.
	bin, repo string
	routers   map[string]*sandbox.Router
}

// demoFleet fails unless the routers' files bear out what it prints.
func demoFleet(bin, repository string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "uapi-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := fleetStage{ctx, bin, filepath.Join(dir, "fleet"), map[string]*sandbox.Router{}}
	var bindings string
	for _, host := range []string{"ap-north-1", "ap-north-2", "ap-south-1", "gw-north", "gw-south"} {
		r, bearer, err := boot(bin, filepath.Join(dir, host))
		if err != nil {
			return err
		}
		defer r.Stop()
		s.routers[host], bindings = r, bindings+r.Binding(host, bearer, "secrets: {wifi: "+rand.Text()+"}")
	}
	if err := errors.Join(os.CopyFS(s.repo, os.DirFS(repository)), os.WriteFile(filepath.Join(dir, "bindings.yaml"), []byte(bindings), 0o600)); err != nil {
		return err
	}
	fmt.Printf("%d sandbox routers, for the hosts of %s.\n\n1. Where a value comes from.\n", len(s.routers), repository)
	if err := s.pravo(0, "explain", "ap-north-2", "FirewallRule[allow_metrics]"); err != nil {
		return err
	}
	fmt.Println("\n2. Every router is brought into line, canaries first. The next pass is empty.")
	if err := s.pravo(0, "apply", "--auto-approve"); err != nil {
		return err
	}
	if err := s.pravo(0, "plan", "--detailed-exitcode"); err != nil {
		return err
	}
	return s.badChange()
}

func (s fleetStage) badChange() error {
	fmt.Println("\n3. A change that the access points' firewall rejects. It is undone on the canary, and reaches no other.")
	layer := filepath.Join(s.repo, "roles/ap/layer.yaml")
	text, err := os.ReadFile(layer)
	err = errors.Join(err, os.WriteFile(layer, bytes.ReplaceAll(text, []byte("9100"), []byte("6666")), 0o644))
	for _, r := range s.routers {
		err = errors.Join(err, r.WriteFile("/sandbox/firewall.reject", "6666\n", 0o644))
	}
	if err = cmp.Or(err, s.pravo(1, "apply", "--auto-approve", "--select", "role=ap")); err != nil {
		return err
	}
	for host, r := range s.routers {
		if firewall, err := os.ReadFile(r.Path("/etc/config/firewall")); err != nil || bytes.Contains(firewall, []byte("6666")) {
			return fmt.Errorf("the change is still on %s", host)
		}
	}
	return s.pravo(0, "status")
}

func (s fleetStage) pravo(code int, args ...string) error {
	fmt.Printf("\n$ pravo fleet %s\n", strings.Join(args, " "))
	cmd := exec.CommandContext(s.ctx, filepath.Join(s.bin, "pravo"), append([]string{"fleet", "--bindings", "../bindings.yaml"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.repo, os.Stdout, os.Stdout
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code {
		return fmt.Errorf("pravo should have ended with %d: %w", code, cmp.Or(err, errors.New("it succeeded")))
	}
	return nil
}

// Package vm boots an OpenWrt under QEMU, between two hosts that can reach nothing else:
//
//	LAN host ------------ eth0  router  eth1 ------------ WAN host
//	192.168.1.2    192.168.1.1          203.0.113.10      203.0.113.1: DHCP, DNS and HTTP
//
// It assumes only what a stock image has, and knows of uapi only what docs/install.md tells a user.
package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const bootTimeout = 5 * time.Minute

// A Router is a booted OpenWrt and its network.
type Router struct {
	*Machine
	Network
	// ConsoleLog is the file that has what the serial console printed.
	ConsoleLog string

	dir string
}

// Boot returns a router that has its WAN and has finished starting. It needs root.
func Boot(ctx context.Context, image Image, accelerator string) (*Router, error) {
	if err := checkHost(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "uapi-vm-")
	if err != nil {
		return nil, err
	}
	r := &Router{dir: dir, ConsoleLog: filepath.Join(dir, "console.log")}
	if err := r.start(ctx, image, accelerator); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func checkHost() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can make the router's network; see docs/testing.md")
	}
	for _, program := range []string{"qemu-system-x86_64", "ip", "nsenter", "dnsmasq", "busybox"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; docs/testing.md lists what to install", err)
		}
	}
	return nil
}

func (r *Router) start(ctx context.Context, image Image, accelerator string) error {
	boot, err := image.prepare(r.dir)
	if err != nil {
		return err
	}
	if err := r.open(r.dir); err != nil {
		return err
	}
	if r.Machine, err = startMachine(r.wires, accelerator, r.ConsoleLog, boot); err != nil {
		return err
	}
	return r.AwaitBoot(ctx)
}

// booted succeeds once the WAN is up, and the reloads that this sets off are over.
const booted = `
logread | grep -q 'init complete'
[ "$(ifstatus wan | jsonfilter -e @.up)" = true ]
for second in 1 2 3; do
	if pgrep -f '[h]otplug-call|[r]c[.]common'; then exit 1; fi
	sleep 1
done`

// AwaitBoot waits until the router has its WAN and has finished starting.
func (r *Router) AwaitBoot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	for {
		_, err := r.Run(booted)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(2 * time.Second):
		case <-ctx.Done():
			console, _ := os.ReadFile(r.ConsoleLog) // it only adds to the error
			if len(console) == 0 {
				return errors.New("the router printed nothing; if KVM does not work here, set OPENWRT_ACCEL=tcg")
			}
			return fmt.Errorf("the router did not come up: %w\nIts console:\n%s", err, console)
		}
	}
}

// Run runs a script on the router, over SSH from the LAN.
func (r *Router) Run(script string) (string, error) { return SSH(r.LAN, RouterLAN+":22", script) }

// Close ends the router, and removes all that it left on this machine.
func (r *Router) Close() {
	if r.Machine != nil {
		r.process.Stop()
	}
	r.close()
	os.RemoveAll(r.dir)
}

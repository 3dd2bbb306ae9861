package main

import (
	"io"
	"net"
	"os"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/test/internal/sandbox"
)

const (
	loadedFirewall = "/sandbox/firewall.loaded"
	loadFirewall   = `#!/bin/sh
cp "$1/etc/config/firewall" "$1/sandbox/firewall.next" && mv "$1/sandbox/firewall.next" "$1` + loadedFirewall + `"
`
)

// An uplink is a relay that stands in for a router's packet filter on the way out, which would need root.
// It obeys one setting, as of the firewall's last reload: the output policy of the zone wan.
// As with fw4, that is for new connections, and those that are open go on.
type uplink struct {
	net.Listener
	router *sandbox.Router
}

func newUplink(r *sandbox.Router) (*uplink, error) {
	if err := r.WriteFile("/sandbox/firewall.hook", loadFirewall, 0o755); err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	return &uplink{l, r}, err
}

// leadTo serves until Close.
func (u *uplink) leadTo(address string) {
	for {
		inside, err := u.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			if !u.shut() {
				relay(inside, address)
			}
		}()
	}
}

func (u *uplink) shut() bool {
	text, _ := os.ReadFile(u.router.Path(loadedFirewall)) // absent before the first reload
	firewall, err := uci.Parse(string(text))
	return err != nil || slices.ContainsFunc(firewall.OfType("zone"), func(zone *uci.Section) bool {
		return zone.Get("name") == "wan" && zone.Get("output") != "ACCEPT"
	})
}

func relay(inside net.Conn, address string) {
	outside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer outside.Close()
		_, _ = io.Copy(outside, inside) // each end sees a failure for itself
	}()
	_, _ = io.Copy(inside, outside)
}

package openwrt

import (
	"context"
	"errors"
	"strconv"
	"strings"
)

// A KernelPeer is a WireGuard peer as the kernel has it.
type KernelPeer struct {
	Interface, PublicKey string
	// Endpoint is empty if there is none.
	Endpoint   string
	AllowedIPs []string
	// These are 0 if there is none.
	Keepalive, LatestHandshake int64
	Received, Sent             int64
}

// KernelPeers returns the peers of every interface, with one call of wg.
func (r Root) KernelPeers() ([]KernelPeer, error) {
	wg, ok := r.program("wg")
	if !ok {
		return nil, errors.New("the router has no wg program")
	}
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	output, err := r.run(ctx, "", wg, "show", "all", "dump")
	if err != nil {
		return nil, errors.New(err.Error()) // without its output, which has the private keys
	}
	var peers []KernelPeer
	for line := range strings.Lines(strings.ReplaceAll(output, "(none)", "")) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(f) != 9 {
			continue // an interface's own line has five
		}
		number := func(i int) int64 {
			n, _ := strconv.ParseInt(f[i], 10, 64) // "off" is 0
			return n
		}
		peers = append(peers, KernelPeer{
			Interface: f[0], PublicKey: f[1], Endpoint: f[3],
			AllowedIPs:      strings.Fields(strings.ReplaceAll(f[4], ",", " ")),
			LatestHandshake: number(5), Received: number(6), Sent: number(7), Keepalive: number(8),
		})
	}
	return peers, nil
}

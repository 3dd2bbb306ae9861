package openwrt

import (
	"cmp"
	"context"
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// SSHService is the service that lets an operator log in.
const SSHService Service = "dropbear"

// The states of a TCP socket that listens, and of a UDP socket that takes datagrams from anyone.
const (
	tcpListens = "0A"
	udpListens = "07"
)

// SSHListens reports whether dropbear runs, and a port of its configuration takes connections.
func (r Root) SSHListens() bool {
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	if !r.Installed(SSHService) || r.status(ctx, SSHService).Live == 0 {
		return false
	}
	v4, tableErr := r.sockets("tcp", tcpListens)
	v6, _ := r.sockets("tcp6", tcpListens) // absent without IPv6
	config, configErr := r.LoadConfig("dropbear")
	if tableErr != nil || configErr != nil {
		return true // the service's word is all there is
	}
	listening := slices.Concat(v4, v6)
	for _, instance := range config.OfType("dropbear") {
		port, _ := strconv.Atoi(cmp.Or(instance.Get("Port"), "22"))
		if dropbearEnabled(instance) && slices.ContainsFunc(listening, func(s socket) bool { return s.port == port }) {
			return true
		}
	}
	return false
}

// DNSAddresses lists the IPv4 addresses on which something takes DNS queries.
func (r Root) DNSAddresses() []string {
	sockets, _ := r.sockets("udp", udpListens)
	var addresses []string
	for _, s := range sockets {
		if word, err := strconv.ParseUint(s.address, 16, 32); err == nil && s.port == 53 {
			var address [4]byte
			binary.NativeEndian.PutUint32(address[:], uint32(word))
			addresses = append(addresses, netip.AddrFrom4(address).String())
		}
	}
	return addresses
}

// A socket is the local end of one, with its address in the kernel's hexadecimal.
type socket struct {
	address string
	port    int
}

// sockets reads those in one state from a table in /proc/net.
func (r Root) sockets(table, state string) ([]socket, error) {
	const localColumn, stateColumn = 1, 3
	text, err := os.ReadFile(r.Path("/proc/net/" + table))
	var found []socket
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) <= stateColumn || fields[stateColumn] != state {
			continue
		}
		address, hex, _ := strings.Cut(fields[localColumn], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			found = append(found, socket{address, int(port)})
		}
	}
	return found, err
}

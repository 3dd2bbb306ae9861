package openwrt

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
)

// SSHService is the service that lets an operator log in.
const SSHService Service = "dropbear"

// SSHListens reports whether dropbear runs, and a port of its configuration takes connections.
func (r Root) SSHListens() bool {
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	if !r.Installed(SSHService) || r.status(ctx, SSHService).Live == 0 {
		return false
	}
	v4, tableErr := os.ReadFile(r.Path("/proc/net/tcp"))
	v6, _ := os.ReadFile(r.Path("/proc/net/tcp6")) // absent without IPv6
	config, configErr := r.LoadConfig("dropbear")
	if tableErr != nil || configErr != nil {
		return true // the service's word is all there is
	}
	listening := listeningPorts(string(v4) + string(v6))
	for _, instance := range config.OfType("dropbear") {
		port, _ := strconv.Atoi(cmp.Or(instance.Get("Port"), "22"))
		if dropbearEnabled(instance) && slices.Contains(listening, port) {
			return true
		}
	}
	return false
}

// listeningPorts reads the kernel's table of TCP sockets, whose numbers are hexadecimal.
func listeningPorts(table string) []int {
	const local, state, listen = 1, 3, "0A"
	var ports []int
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= state || fields[state] != listen {
			continue
		}
		_, hex, _ := strings.Cut(fields[local], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			ports = append(ports, int(port))
		}
	}
	return ports
}

package rig

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lab"
)

// The lab's addresses and files.
const (
	LANAddress   = "192.168.1.1:8443"
	OperatorsMAC = "02:00:00:00:01:50"

	labNetwork = `
config device 'bridge'
	option name 'br-lan'
	option type 'bridge'
	list ports 'lan1'
	list ports 'lan2'

config interface 'lan'
	option device 'br-lan'
	option proto 'static'
	option ipaddr '192.168.1.1'
	option netmask '255.255.255.0'
	list ip6addr 'fd00:1::1/64'

config interface 'wan'
	option device 'wan'
	option proto 'static'
	option ipaddr '203.0.113.1'
	option netmask '255.255.255.0'
	list ip6addr '2001:db8::1/64'
`
	labFirewall = `
config defaults
	option input 'REJECT'
	option output 'ACCEPT'

config zone 'lan'
	option name 'lan'
	list network 'lan'
	option input 'ACCEPT'

config zone 'wan'
	option name 'wan'
	list network 'wan'
	option input 'ACCEPT'
`
)

// A LabRouter is a router in a network namespace, cabled on lan1 and wan to its
// Operator's. The calls of the router within go through its own loopback, like a console.
type LabRouter struct {
	*Router
	Inside, Operator *lab.Namespace
}

// StartedLab runs the test in parallel, on a router that its operator can reach. It needs root.
func StartedLab(t *testing.T) *LabRouter {
	t.Helper()
	check.NeedRoot(t)
	check.Need(t, "ip", "nft", "nsenter", "flock", "setsid", "curl")
	t.Parallel()
	l := &LabRouter{Inside: NewNamespace(t), Operator: NewNamespace(t), Router: NewRouter(t)}
	for _, port := range []string{"lan1", "wan"} {
		check.Must(t, l.Inside.Cable(port, l.Operator))
		check.Must(t, l.Operator.IP("link set "+port+" address "+OperatorsMAC))
	}
	check.Must(t, l.Operator.IP(
		"address add 192.168.1.50/24 dev lan1", "address add fd00:1::50/64 dev lan1 nodad",
		"address add 203.0.113.50/24 dev wan", "address add 2001:db8::50/64 dev wan nodad"))
	l.installServices(labNetwork, labFirewall)
	l.Wrap, l.Endpoint = l.Inside.Enter(), "https://[::]:8443"
	l.Start()
	l.Endpoint = "https://" + LANAddress + "/api/v3"
	l.HTTP.Transport = &http.Transport{DialContext: l.Inside.DialContext, DisableKeepAlives: true}
	l.AwaitOpen(LANAddress)
	return l
}

// NewNamespace returns one that ends with the test.
func NewNamespace(t testing.TB) *lab.Namespace {
	t.Helper()
	n, err := lab.NewNamespace()
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, n.Close()) })
	return n
}

// installServices gives the router a firewall, and a network whose reload takes
// effect a second after it returns.
func (l *LabRouter) installServices(network, firewall string) {
	self, err := os.Executable()
	check.Must(l.T, err)
	load, lock := l.Path("/sandbox/load"), l.Path("/sandbox/load.lock")
	l.Write("/sandbox/load", fmt.Sprintf("#!/bin/sh\nPATH='%s' %s=$1 exec '%s' '%s'\n", os.Getenv("PATH"), loadVariable, self, l.Dir))
	l.Write("/sandbox/firewall.hook", fmt.Sprintf("#!/bin/sh\nexec '%s' firewall\n", load))
	l.Write("/sandbox/network.hook", fmt.Sprintf("#!/bin/sh\nsetsid flock '%s' sh -c 'sleep 1; \"$0\" network' '%s' >>\"$1/sandbox/load.log\" 2>&1 &\n", lock, load))
	l.Write("/etc/config/network", network)
	l.Write("/etc/config/firewall", firewall)
	l.Load("network")
	l.T.Cleanup(func() {
		check.Exits(l.T, 0, exec.Command("flock", lock, "true"))
		check.Equal(l.T, "errors of network reloads", l.Read("/sandbox/load.log"), "")
	})
}

// Load is a reload behind the API's back, and returns when it has taken effect.
func (l *LabRouter) Load(service string) {
	l.T.Helper()
	check.Exits(l.T, 0, l.Inside.Command(l.Path("/sandbox/load"), service))
}

// Connects reports whether a new connection from the operator gets in.
func (l *LabRouter) Connects(address string, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	conn, err := l.Operator.DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

// AwaitOpen waits until a new connection from the operator gets in.
func (l *LabRouter) AwaitOpen(address string) {
	l.T.Helper()
	check.Eventually(l.T, "a connection to "+address, func() bool { return l.Connects(address, 300*time.Millisecond) })
}

// AwaitCut waits until a new connection from the operator does not get in.
func (l *LabRouter) AwaitCut(address string) {
	l.T.Helper()
	check.Eventually(l.T, address+" to be cut off", func() bool { return !l.Connects(address, 700*time.Millisecond) })
}

// From returns the operator on one lasting connection to an address.
func (l *LabRouter) From(address string) *Caller {
	transport := &http.Transport{DialContext: l.Operator.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxConnsPerHost: 1}
	l.T.Cleanup(transport.CloseIdleConnections)
	return &Caller{Router: l.Router, Bearer: l.Bearer, Base: "https://" + address + "/api/v3", HTTP: &http.Client{Transport: transport, Timeout: time.Minute}}
}

// atOperator prepares a command on the operator's machine, with the router's credentials.
func (l *LabRouter) atOperator(args ...string) *exec.Cmd {
	cmd := l.Operator.Command(args...)
	cmd.Env = append(cmd.Environ(), l.Env(l.Bearer)...)
	return cmd
}

// scriptHead lets a script say "api METHOD PATH BODY", and "pause" until the test says resume.
const scriptHead = `
api() { curl -sSk --fail-with-body --noproxy '*' -H "Authorization: Bearer $UAPI_TOKEN" -H 'Content-Type: application/json' -X "$1" -d "$3" "$UAPI_ENDPOINT$2"; }
pause() { echo waiting; until [ -e "$0/resume" ] || [ ! -d "$0" ]; do sleep 0.05; done; }
set -e
`

// GuardScript is the operator running a shell script under the wrapper.
func (l *LabRouter) GuardScript(flags string, lines ...string) *exec.Cmd {
	args := append([]string{Bin + "/uapictl", "guard"}, strings.Fields(flags)...)
	return l.atOperator(append(args, "--", "sh", "-c", scriptHead+strings.Join(lines, "\n"), l.Dir)...)
}

// Resume ends the pause of a GuardScript.
func (l *LabRouter) Resume() { l.Write("/resume", "") }

// loadVariable turns the test binary into the reload of the lab's service that it names.
const loadVariable = "UAPI_TEST_LOAD"

// WantAsBefore checks the record, the bytes and the packets after a rollback.
func (l *LabRouter) WantAsBefore(files map[string]string, cause string) {
	l.T.Helper()
	l.AwaitEnd(l.LatestWindow(), cause)
	l.WantFiles(files)
	l.AwaitOpen(LANAddress)
}

//go:build e2e

package test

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

	"github.com/uapi/uapi/test/internal/lab"
)

const (
	lanAddress   = "192.168.1.1:8443"
	operatorsMAC = "02:00:00:00:01:50"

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

// A labRouter is a router in a network namespace, cabled on lan1 and wan to its
// operator's. The calls of the router within go through its own loopback, like a console.
type labRouter struct {
	*router
	inside, operator *lab.Namespace
}

func startedLab(t *testing.T) *labRouter {
	t.Helper()
	needRoot(t)
	need(t, "ip", "nft", "nsenter", "flock", "setsid", "curl")
	t.Parallel()
	l := &labRouter{inside: namespace(t), operator: namespace(t), router: newRouter(t)}
	for _, port := range []string{"lan1", "wan"} {
		must(t, l.inside.Cable(port, l.operator))
		must(t, l.operator.IP("link set "+port+" address "+operatorsMAC))
	}
	must(t, l.operator.IP(
		"address add 192.168.1.50/24 dev lan1", "address add fd00:1::50/64 dev lan1 nodad",
		"address add 203.0.113.50/24 dev wan", "address add 2001:db8::50/64 dev wan nodad"))
	l.installServices()
	l.Wrap, l.Endpoint = l.inside.Enter(), "https://[::]:8443"
	l.start()
	l.Endpoint = "https://" + lanAddress + "/api/v3"
	l.http.Transport = &http.Transport{DialContext: l.inside.DialContext, DisableKeepAlives: true}
	l.awaitOpen(lanAddress)
	return l
}

func namespace(t *testing.T) *lab.Namespace {
	t.Helper()
	n, err := lab.NewNamespace()
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

// installServices gives the router a firewall, and a network whose reload takes
// effect a second after it returns.
func (l *labRouter) installServices() {
	self, err := os.Executable()
	must(l.t, err)
	load, lock := l.Path("/sandbox/load"), l.Path("/sandbox/load.lock")
	l.write("/sandbox/load", fmt.Sprintf("#!/bin/sh\nPATH='%s' %s=$1 exec '%s' '%s'\n", os.Getenv("PATH"), loadVariable, self, l.Dir))
	l.write("/sandbox/firewall.hook", fmt.Sprintf("#!/bin/sh\nexec '%s' firewall\n", load))
	l.write("/sandbox/network.hook", fmt.Sprintf("#!/bin/sh\nsetsid flock '%s' sh -c 'sleep 1; \"$0\" network' '%s' >>\"$1/sandbox/load.log\" 2>&1 &\n", lock, load))
	l.write("/etc/config/network", labNetwork)
	l.write("/etc/config/firewall", labFirewall)
	l.load("network")
	l.t.Cleanup(func() {
		exits(l.t, 0, exec.Command("flock", lock, "true"))
		equal(l.t, "errors of network reloads", l.read("/sandbox/load.log"), "")
	})
}

// load is a reload behind the API's back, and returns when it has taken effect.
func (l *labRouter) load(service string) {
	l.t.Helper()
	exits(l.t, 0, l.inside.Command(l.Path("/sandbox/load"), service))
}

// connects reports whether a new connection from the operator gets in.
func (l *labRouter) connects(address string, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	conn, err := l.operator.DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

func (l *labRouter) awaitOpen(address string) {
	l.t.Helper()
	eventually(l.t, "a connection to "+address, func() bool { return l.connects(address, 300*time.Millisecond) })
}

func (l *labRouter) awaitCut(address string) {
	l.t.Helper()
	eventually(l.t, address+" to be cut off", func() bool { return !l.connects(address, 700*time.Millisecond) })
}

// from returns the operator on one lasting connection to an address.
func (l *labRouter) from(address string) *caller {
	transport := &http.Transport{DialContext: l.operator.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxConnsPerHost: 1}
	l.t.Cleanup(transport.CloseIdleConnections)
	return &caller{router: l.router, bearer: l.bearer, base: "https://" + address + "/api/v3", http: &http.Client{Transport: transport, Timeout: time.Minute}}
}

// atOperator prepares a command on the operator's machine, with the router's credentials.
func (l *labRouter) atOperator(args ...string) *exec.Cmd {
	cmd := l.operator.Command(args...)
	cmd.Env = append(cmd.Environ(), l.Env(l.bearer)...)
	return cmd
}

// scriptHead lets a script say "api METHOD PATH BODY", and "pause" until the test says resume.
const scriptHead = `
api() { curl -sSk --fail-with-body --noproxy '*' -H "Authorization: Bearer $UAPI_TOKEN" -H 'Content-Type: application/json' -X "$1" -d "$3" "$UAPI_ENDPOINT$2"; }
pause() { echo waiting; until [ -e "$0/resume" ] || [ ! -d "$0" ]; do sleep 0.05; done; }
set -e
`

// guardScript is the operator running a shell script under the wrapper.
func (l *labRouter) guardScript(flags string, lines ...string) *exec.Cmd {
	args := append([]string{bin + "/uapictl", "guard"}, strings.Fields(flags)...)
	return l.atOperator(append(args, "--", "sh", "-c", scriptHead+strings.Join(lines, "\n"), l.Dir)...)
}

func (l *labRouter) resume() { l.write("/resume", "") }

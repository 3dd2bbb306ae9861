package rig

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lab"
)

// The addresses in NATRouter's diagram.
const (
	CarrierGateway = "100.64.0.1"
	PublicAddress  = "198.51.100.1"
	HubAddress     = "198.51.100.10"
	DNSAddress     = "198.51.100.53"

	hubName = "hub.example.net"
	hubPort = ":8444"

	natNetwork = `
config interface 'wan'
	option device 'wan'
	option proto 'static'
	option ipaddr '100.64.0.2'
	option netmask '255.255.255.0'
	option gateway '` + CarrierGateway + `'
	list dns '` + DNSAddress + `'
`
	natFirewall = `
config defaults
	option input 'DROP'
	option output 'ACCEPT'

config zone 'wan'
	option name 'wan'
	list network 'wan'
	option input 'DROP'
	option output 'ACCEPT'
`
	carrierRules = `table ip carrier {
	chain out { type nat hook postrouting priority srcnat; oifname "uplink" masquerade; }
	chain through { type filter hook forward priority filter; iifname "uplink" ct state != { established, related } drop; }
}`
)

// A NATRouter has joined a hub by name, from behind a carrier's NAT. Its Operator is the internet.
//
//	router ------------ carrier ------------ internet
//	100.64.0.2    100.64.0.1  198.51.100.1   .10: the hub, .53: DNS
//
// The carrier has a DNS server too, which does not know the hub.
type NATRouter struct {
	*LabRouter
	Hub *Hub
	// atInternet is the words before a command of the operator's or the hub's.
	atInternet []string
}

// StartedBehindNAT returns one that is online under the name "gw". It needs root.
func StartedBehindNAT(t testing.TB) *NATRouter {
	t.Helper()
	check.NeedRoot(t)
	check.Need(t, "ip", "nft", "nsenter", "unshare", "mount", "flock", "setsid", "dnsmasq")
	n := &NATRouter{LabRouter: &LabRouter{Inside: NewNamespace(t), Operator: NewNamespace(t), Router: NewRouter(t)}}
	carrier := NewNamespace(t)
	n.connectCarrier(carrier)
	serveDNS(t, carrier, CarrierGateway)
	serveDNS(t, n.Operator, DNSAddress, "--host-record="+hubName+","+HubAddress)
	n.Write("/sandbox/internet.resolv.conf", "nameserver "+DNSAddress+"\n")
	n.atInternet = n.Operator.EnterResolving(n.Path("/sandbox/internet.resolv.conf"))

	n.installServices(natNetwork, natFirewall)
	n.Wrap = n.Inside.EnterResolving(n.Path(lab.ResolvConf))
	n.Start()
	n.HTTP.Transport = &http.Transport{DialContext: n.Inside.DialContext, DisableKeepAlives: true}

	n.Hub = NewHub(t)
	n.Hub.Wrap, n.Hub.Listen, n.Hub.Flags = n.atInternet, HubAddress+hubPort, []string{"--address", hubName + hubPort}
	check.Must(t, n.Hub.Start())
	n.Hub.Admit(n.Router, "gw")
	return n
}

func (n *NATRouter) connectCarrier(carrier *lab.Namespace) {
	t := n.T
	check.Must(t, carrier.Cable("wan", n.Inside))
	check.Must(t, carrier.Cable("uplink", n.Operator))
	check.Must(t, carrier.IP("address add "+CarrierGateway+"/24 dev wan", "address add "+PublicAddress+"/24 dev uplink"))
	check.Must(t, carrier.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }))
	check.Exits(t, 0, carrier.Command("nft", carrierRules))
	// With this route, it is the carrier's firewall that keeps the internet out.
	check.Must(t, n.Operator.IP("address add "+HubAddress+"/24 dev uplink", "address add "+DNSAddress+"/24 dev uplink",
		"route add default via "+PublicAddress))
}

// serveDNS runs a dnsmasq that knows no name but those of its flags.
func serveDNS(t testing.TB, host *lab.Namespace, address string, flags ...string) {
	server := host.Command("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/")
	server.Args = append(server.Args, flags...)
	check.Must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	check.Eventually(t, "the DNS server", func() bool {
		conn, err := host.DialContext(t.Context(), "tcp", net.JoinHostPort(address, "53"))
		return err == nil && conn.Close() == nil
	})
}

// AtInternet prepares a command on the operator's machine, whose Env leads through the hub.
func (n *NATRouter) AtInternet(args ...string) *exec.Cmd {
	args = slices.Concat(n.atInternet, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(cmd.Environ(), n.Env(n.Bearer)...)
	return cmd
}

// GuardAt is Guard for an operator elsewhere, on whose machine at prepares commands.
func GuardAt(t testing.TB, at func(args ...string) *exec.Cmd, flags, steps string) *exec.Cmd {
	self, err := os.Executable()
	check.Must(t, err)
	cmd := at(slices.Concat([]string{Bin + "/uapictl", "guard"}, strings.Fields(flags), []string{"--", self})...)
	cmd.Env = append(cmd.Environ(), ScriptVariable+"="+steps)
	return cmd
}

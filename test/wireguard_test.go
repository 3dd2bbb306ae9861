package test

import (
	"strings"
	"testing"
)

func key(letter string) string { return strings.Repeat(letter, 42) + "A=" }

// withWireGuard installs a wg and an ifup that note their calls. The function
// returned gives those since it was last called.
func (r *router) withWireGuard() (calls func() []string) {
	r.write("/usr/bin/wg", `#!/bin/sh
root=${0%/usr/bin/wg}
case $1 in
show) [ ! -e "$root/sandbox/$2.down" ] ;;
set) echo "$* <$(cat)" >>"$root/wg.log" ;;
esac
`)
	r.write("/sbin/ifup", "#!/bin/sh\necho \"ifup $*\" >>\"${0%/sbin/ifup}/wg.log\"\n")
	return func() []string {
		defer r.remove("/wg.log")
		return strings.FieldsFunc(r.read("/wg.log"), func(c rune) bool { return c == '\n' })
	}
}

func TestPeersReachTheKernelOnWriteAndRollback(t *testing.T) {
	r := started(t)
	calls := r.withWireGuard()
	r.call("POST", "/network/wireguard_peers", `{"id":"phone","interface":"wg0","public_key":"`+key("E")+`","preshared_key":"`+key("F")+
		`","allowed_ips":["10.9.0.2/32","fd00::2"],"endpoint_host":"2001:db8::1"}`).ok().has("X-Kernel-Status", "ok").has("X-Kernel-Applied", "wg0")
	original := "set wg0 peer " + key("E") + " preshared-key /proc/self/fd/0 persistent-keepalive off allowed-ips 10.9.0.2/32,fd00::2 endpoint [2001:db8::1]:51820 <" + key("F")
	equal(t, "calls", calls(), []string{original})

	r.call("PATCH", "/network/wireguard_peers/phone", `{"description":"label only"}`).ok().has("X-Kernel-Status", "no_kernel")
	token := r.arm(`"resources":["network"]`)
	r.call("PATCH", "/network/wireguard_peers/phone", `{"public_key":"`+key("G")+`"}`).ok()
	equal(t, "calls", calls(), []string{"set wg0 peer " + key("E") + " remove <", strings.Replace(original, key("E"), key("G"), 1)})
	r.rollback(token).ok()
	equal(t, "calls", calls(), []string{"set wg0 peer " + key("G") + " remove <", original})

	r.call("PATCH", "/network/wireguard_peers/phone", `{"route_allowed_ips":true}`).ok()
	equal(t, "calls", calls(), []string{original, "ifup wg0"})
	r.write("/sandbox/wg0.down", "")
	r.call("DELETE", "/network/wireguard_peers/phone", "").want(204).has("X-Kernel-Status", "skipped")
	equal(t, "calls", calls(), nil)
}

package test

import (
	"slices"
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
show) [ ! -e "$root/sandbox/$2.down" ] && { cat "$root/sandbox/wg.dump" || true; } ;;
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
	equal(t, "calls", calls(), []string{original})
	r.write("/sandbox/wg0.down", "")
	r.call("DELETE", "/network/wireguard_peers/phone", "").want(204).has("X-Kernel-Status", "skipped")
	equal(t, "calls", calls(), nil)
}

// tunnelUpdate is what the wireguard protocol's script tells netifd about the sandbox's wg0.
func tunnelUpdate(routes, routes6 []blob) blob {
	return slices.Concat(blobText("ifname", "wg0"), blobTrue("link-up"),
		blobArray("ipaddr", blobTable("", blobText("ipaddr", "10.9.0.1"), blobText("mask", "24"))), blobArray("ip6addr"),
		blobArray("routes", routes...), blobArray("routes6", routes6...), blobArray("ip6prefix"),
		blobText("interface", "wg0"), blobInt("action", 0))
}

func tunnelRoute(target, length string) []blob {
	return []blob{blobTable("", blobText("target", target), blobText("netmask", length))}
}

// On OpenWrt, ifup destroys a WireGuard device and makes it again, which drops every peer.
func TestRoutesOfAPeerComeAndGoWhileTheDeviceStays(t *testing.T) {
	r := started(t)
	calls, netifd := r.withWireGuard(), r.withNetifd()
	token := r.arm(`"resources":["network"]`)
	r.call("POST", "/network/wireguard_peers", `{"id":"site","interface":"wg0","public_key":"`+key("E")+
		`","allowed_ips":["10.20.0.0/16","fd00::2"],"route_allowed_ips":true}`).ok()
	equal(t, "told to netifd", netifd.notified(), []blob{tunnelUpdate(tunnelRoute("10.20.0.0", "16"), tunnelRoute("fd00::2", "128"))})
	r.rollback(token).ok()
	equal(t, "told to netifd by the rollback", netifd.notified(), []blob{tunnelUpdate(nil, nil)})
	lacks(t, strings.Join(calls(), "\n"), "ifup")
}

func TestEndpointStaysOutsideTheTunnelThatCoversIt(t *testing.T) {
	r := started(t)
	r.withWireGuard()
	netifd := r.withNetifd()
	r.write("/sandbox/wg.dump", "wg0\t"+key("E")+"\t(none)\t198.51.100.7:51820\t0.0.0.0/0\t0\t0\t0\toff\n")
	want := []blob{
		tunnelUpdate(nil, nil),
		slices.Concat(blobText("host", "198.51.100.7"), blobText("ifname", ""), blobText("interface", "wg0"), blobInt("action", 6)),
		tunnelUpdate(tunnelRoute("0.0.0.0", "0"), nil),
	}
	r.call("POST", "/network/wireguard_peers", `{"id":"exit","interface":"wg0","public_key":"`+key("E")+
		`","allowed_ips":["0.0.0.0/0"],"route_allowed_ips":true,"endpoint_host":"vpn.example"}`).ok()
	equal(t, "told to netifd", netifd.notified(), want)
	r.call("PATCH", "/network/wireguard_peers/exit", `{"endpoint_host":"other.example"}`).ok()
	equal(t, "told to netifd of a new endpoint alone", netifd.notified(), want)
}

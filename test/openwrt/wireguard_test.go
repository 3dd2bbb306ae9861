//go:build openwrt

package openwrt

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/vm"
)

// The two ends of the tunnel.
const (
	hubAddress  = "10.9.0.1"
	siteAddress = "10.9.0.2"
)

type keyPair struct{ private, public string }

func newKeyPair(t *testing.T) keyPair {
	t.Helper()
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	must(t, err)
	encode := base64.StdEncoding.EncodeToString
	return keyPair{private: encode(key.Bytes()), public: encode(key.PublicKey().Bytes())}
}

func addPeer(id, publicKey, allowed string) request {
	return post("/network/wireguard_peers", fmt.Sprintf(
		`{"id": %q, "interface": "wg0", "public_key": %q, "allowed_ips": [%q], "route_allowed_ips": true}`,
		id, publicKey, allowed))
}

// startHub makes the router a WireGuard hub, with the WAN host as its peer "site".
// It returns the router as seen from the LAN, and through the tunnel.
func startHub(t *testing.T) (lan, tunnel router) {
	t.Helper()
	need(t, "wg", "wireguard-go")
	lan = start(t)
	if lan.holds("test -e /lib/netifd/proto/wireguard.sh")() != nil {
		t.Skip("this image has no wireguard-tools")
	}

	hub, site := newKeyPair(t), newKeyPair(t)
	lan.guard(kept, "",
		post("/network/interfaces", fmt.Sprintf(
			`{"id": "wg0", "proto": "wireguard", "private_key": %q, "listen_port": 51820, "addresses": ["%s/24"]}`,
			hub.private, hubAddress)),
		addPeer("site", site.public, siteAddress+"/32"),
		post("/firewall/zones", `{"name": "vpn", "network": ["wg0"], "input": "ACCEPT", "output_policy": "ACCEPT"}`),
		post("/firewall/rules",
			`{"id": "wg", "target": "ACCEPT", "match": {"src_zone": "wan", "proto": ["udp"], "dest_port": ["51820"]}}`))

	dialHub(lan.fromWAN(), site.private, hub.public)
	tunnel = lan.via(machine.WAN, hubAddress)
	eventually(t, tunnel.admitsSSH)
	return lan, tunnel
}

// dialHub brings up the WAN host's end. wireguard-go needs nothing of this machine's kernel.
func dialHub(wan router, privateKey, hubKey string) {
	t := wan.t
	t.Helper()
	// The name is also that of a socket, which all namespaces share.
	device := fmt.Sprint("wg", os.Getpid())
	process, err := vm.Start(wan.command("wireguard-go", "--foreground", device))
	must(t, err)
	t.Cleanup(process.Stop)
	eventually(t, func() error { return wan.command("wg", "show", device).Run() })

	keyFile := filepath.Join(wan.home, "key")
	must(t, os.WriteFile(keyFile, []byte(privateKey), 0o600))
	wan.run("wg", "set", device, "private-key", keyFile,
		"peer", hubKey, "endpoint", vm.RouterWAN+":51820", "allowed-ips", "10.9.0.0/24")
	must(t, wan.host.IP("address add "+siteAddress+"/24 dev "+device, "link set "+device+" up"))
}

// wantNoLoss pings the router five times a second while a change is made, and for a while after.
func (r router) wantNoLoss(change func()) {
	r.t.Helper()
	var out strings.Builder
	cmd := r.command("busybox", "ping", "-i", "0.2", r.address)
	cmd.Stdout = &out
	ping, err := vm.Start(cmd)
	must(r.t, err)
	defer ping.Stop()

	change()
	// netifd acts after a reload has returned.
	time.Sleep(5 * time.Second)
	ping.StopWith(os.Interrupt)

	summary := regexp.MustCompile(`(\d+) packets transmitted`).FindStringSubmatch(out.String())
	if summary == nil {
		r.t.Fatalf("ping printed:\n%s", &out)
	}
	sent, err := strconv.Atoi(summary[1])
	must(r.t, err)
	// The answers to the last second's pings may still be on their way.
	for seq := range sent - 5 {
		if !strings.Contains(out.String(), fmt.Sprintf(" seq=%d ", seq)) {
			r.t.Errorf("ping %d of %d was lost", seq, sent)
			return
		}
	}
}

func TestPeerWithRoutesComesAndGoesWithoutDisturbingOthers(t *testing.T) {
	for name, send := range map[string]func(router, request){
		"plain":   func(r router, ask request) { r.run(r.curl(ask)...) },
		"guarded": func(r router, ask request) { r.guard(kept, "", ask) },
	} {
		t.Run(name, func(t *testing.T) {
			lan, tunnel := startHub(t)
			const readIndex = "cat /sys/class/net/wg0/ifindex"
			index := lan.sh(readIndex)
			branch := newKeyPair(t)
			hasPeer := lan.holds("wg show wg0 peers | grep -F " + branch.public)
			hasRoute := lan.holds("ip route | grep '10.50.0.0/24 dev wg0'")

			tunnel.wantNoLoss(func() { send(lan, addPeer("branch", branch.public, "10.50.0.0/24")) })
			eventually(t, hasPeer, hasRoute)
			equal(t, "wg0's index after the add", lan.sh(readIndex), index)

			tunnel.wantNoLoss(func() { send(lan, remove("/network/wireguard_peers/branch")) })
			eventually(t, not(hasPeer, "the peer is still there"), not(hasRoute, "its route is still there"))
			equal(t, "wg0's index after the delete", lan.sh(readIndex), index)
		})
	}
}

func TestWireGuardAsTheWayIn(t *testing.T) {
	lan, tunnel := startHub(t)
	contains(t, tunnel.call(200, get("/network/wireguard_peers/site")).body,
		`"in_kernel": true`, `"endpoint": "`+vm.HostWAN+":")

	tunnel.guard(kept, "", addPrinter, addPeer("branch", newKeyPair(t).public, "10.50.0.0/24"))
	eventually(t, lan.knowsPrinter, lan.holds("ip route | grep '10.50.0.0/24 dev wg0'"))

	before := lan.config()
	cutOwnPeer := remove("/network/wireguard_peers/site")
	contains(t, tunnel.guard(rolledBack, "", cutOwnPeer), "would_lock_out")
	lan.wantConfig(before)

	tunnel.guard(rolledBack, "--force --wait=60 "+shortWindow, cutOwnPeer)
	contains(t, tunnel.call(200, get("/confirm")).body, `"cause": "deadline"`)
	lan.wantConfig(before)
	eventually(t, tunnel.admitsSSH, lan.holds("ip route | grep '10.50.0.0/24 dev wg0'"))
}

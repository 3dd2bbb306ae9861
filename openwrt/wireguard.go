package openwrt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
)

// PeerTypePrefix and an interface's name make the section type of its peers.
const PeerTypePrefix = "wireguard_"

const wgWait = 15 * time.Second

// A Peer is a WireGuard peer whose kernel state may differ from the configuration.
type Peer struct {
	Interface string `json:"interface"`
	PublicKey string `json:"public_key"`
	// Routes is set if the routes through it may differ too.
	Routes bool `json:"routes,omitempty"`
}

// ChangedPeers compares two versions of the network package. Peers that neither
// mentions belong to someone else, and are never touched.
func ChangedPeers(before, after *uci.Package) []Peer {
	var changed []Peer
	was, now := activePeers(before), activePeers(after)
	for _, s := range slices.Concat(before.Sections(), after.Sections()) {
		peer, ok := peerOf(s)
		if !ok {
			continue
		}
		a, b := was[peer], now[peer]
		peer.Routes = routes(a) != routes(b)
		if peer.Routes || !slices.Equal(peerArgs(a), peerArgs(b)) || a.Get("preshared_key") != b.Get("preshared_key") {
			changed = union(changed, []Peer{peer})
		}
	}
	return changed
}

func peerOf(s *uci.Section) (Peer, bool) {
	iface, ok := strings.CutPrefix(s.Type, PeerTypePrefix)
	key := s.Get("public_key")
	return Peer{Interface: iface, PublicKey: key}, ok && uci.ValidName(iface) && key != ""
}

func activePeers(network *uci.Package) map[Peer]*uci.Section {
	peers := map[Peer]*uci.Section{}
	for _, s := range network.Sections() {
		if peer, ok := peerOf(s); ok && !isOn(s.Get("disabled")) {
			peers[peer] = s
		}
	}
	return peers
}

func routes(peer *uci.Section) string {
	if !isOn(peer.Get("route_allowed_ips")) {
		return ""
	}
	return peer.Get("allowed_ips")
}

// peerArgs follows "wg set INTERFACE peer KEY". It sets every value, so that one
// that was removed is cleared. The preshared key comes on standard input, where
// ps does not show it.
func peerArgs(peer *uci.Section) []string {
	if peer == nil {
		return []string{"remove"}
	}
	args := []string{
		"preshared-key", "/proc/self/fd/0",
		"persistent-keepalive", cmp.Or(peer.Get("persistent_keepalive"), "off"),
		"allowed-ips", strings.Join(strings.Fields(peer.Get("allowed_ips")), ","),
	}
	if host := peer.Get("endpoint_host"); host != "" {
		if strings.Contains(host, ":") && !strings.HasPrefix(host, "[") {
			host = "[" + host + "]"
		}
		args = append(args, "endpoint", host+":"+cmp.Or(peer.Get("endpoint_port"), "51820"))
	}
	return args
}

// applyPeers sets each peer to what the configuration now says.
func (r Root) applyPeers(peers []Peer, p *progress) error {
	if len(peers) == 0 {
		return nil
	}
	network, err := r.LoadConfig("network")
	if err != nil {
		return &ReloadError{"wireguard", err}
	}
	byInterface := map[string][]Peer{}
	for _, peer := range peers {
		byInterface[peer.Interface] = append(byInterface[peer.Interface], peer)
	}
	for _, iface := range slices.Sorted(maps.Keys(byInterface)) {
		up, err := r.applyInterface(network, iface, byInterface[iface])
		if err != nil {
			return &ReloadError{"wireguard", err}
		}
		p.note(func(report *Report) {
			if up {
				report.PeersApplied = append(report.PeersApplied, iface)
			} else {
				report.PeersSkipped = append(report.PeersSkipped, iface)
			}
		})
	}
	return nil
}

func (r Root) applyInterface(network *uci.Package, iface string, peers []Peer) (up bool, err error) {
	run := func(input, program string, args ...string) error {
		ctx, cancel := context.WithTimeout(context.Background(), wgWait)
		defer cancel()
		_, err := r.run(ctx, input, program, args...)
		return err
	}
	wg, installed := r.program("wg")
	if up = installed && run("", wg, "show", iface, "peers") == nil; !up {
		return false, nil // it reads its peers when it comes up
	}
	active := activePeers(network)
	for _, peer := range peers {
		s := active[Peer{Interface: iface, PublicKey: peer.PublicKey}]
		args := append([]string{"set", iface, "peer", peer.PublicKey}, peerArgs(s)...)
		if err := run(s.Get("preshared_key"), wg, args...); err != nil {
			return true, err
		}
	}
	return true, r.updateRoutes(network, iface, peers)
}

package live

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

type kernelPeers struct {
	all  []openwrt.KernelPeer
	read bool
}

func (s *State) kernelPeers() kernelPeers {
	return s.peers.get(func() kernelPeers {
		all, err := s.root.KernelPeers()
		return kernelPeers{all, err == nil}
	})
}

type peerState struct {
	Endpoint        *string  `json:"endpoint"`
	AllowedIPs      []string `json:"allowed_ips"`
	Keepalive       *int64   `json:"persistent_keepalive"`
	LatestHandshake *int64   `json:"latest_handshake"`
	Received        int64    `json:"rx_bytes"`
	Sent            int64    `json:"tx_bytes"`
}

func stateOf(p openwrt.KernelPeer) peerState {
	return peerState{
		Endpoint:        orNil(p.Endpoint),
		AllowedIPs:      append([]string{}, p.AllowedIPs...),
		Keepalive:       orNil(p.Keepalive),
		LatestHandshake: orNil(p.LatestHandshake),
		Received:        p.Received,
		Sent:            p.Sent,
	}
}

type peerRuntime struct {
	InKernel bool `json:"in_kernel"`
	peerState
}

func claims(section *uci.Section, p openwrt.KernelPeer) bool {
	return section.Type == openwrt.PeerTypePrefix+p.Interface && section.Get("public_key") == p.PublicKey
}

func (s *State) ofPeer(section *uci.Section) *peerRuntime {
	kernel := s.kernelPeers()
	if !kernel.read {
		return nil
	}
	for _, p := range kernel.all {
		if claims(section, p) {
			return &peerRuntime{true, stateOf(p)}
		}
	}
	return &peerRuntime{false, stateOf(openwrt.KernelPeer{})}
}

// A StrayPeer is in the kernel, and in no uci section.
type StrayPeer struct {
	ID        string `json:"id"`
	Interface string `json:"interface"`
	PublicKey string `json:"public_key"`
	peerState
}

// StrayPeers returns them in the kernel's order.
func (s *State) StrayPeers() ([]StrayPeer, error) {
	network, err := s.config("network")
	if err != nil {
		return nil, err
	}
	var strays []StrayPeer
	for _, p := range s.kernelPeers().all {
		if !slices.ContainsFunc(network.Sections(), func(section *uci.Section) bool { return claims(section, p) }) {
			sum := sha256.Sum256([]byte(p.Interface + " " + p.PublicKey))
			strays = append(strays, StrayPeer{hex.EncodeToString(sum[:6]), p.Interface, p.PublicKey, stateOf(p)})
		}
	}
	return strays, nil
}

// UnreadInterfaces names the WireGuard interfaces that are up, if this request has
// asked the kernel for their peers in vain.
func (s *State) UnreadInterfaces() (names []string) {
	if s == nil || !s.peers.done || s.peers.value.read {
		return nil
	}
	for _, iface := range s.sections("network", "interface") {
		if st := s.status(iface.Name); iface.Get("proto") == "wireguard" && st != nil && st.Up {
			names = append(names, iface.Name)
		}
	}
	return names
}

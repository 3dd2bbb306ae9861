// Package live is the router's running state: the runtime member of resources,
// leases, and the kernel's WireGuard peers.
//
// It only reads. State that cannot be had is left out, and is never an error.
package live

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/ubus"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// A State serves one request, and asks for each kind of state at most once. It is
// not for concurrent use.
type State struct {
	root   openwrt.Root
	config resources.Config

	bus     *ubus.Conn
	dialled bool
	known   map[string]json.RawMessage // answers, by call

	interfaces lazy[[]interfaceStatus]
	radios     lazy[map[string]radioStatus]
	peers      lazy[kernelPeers]
	leases     lazy[leaseFiles]
}

// New returns a state that has asked nothing yet. Close it when done.
func New(root openwrt.Root, config resources.Config) *State {
	return &State{root: root, config: config, known: map[string]json.RawMessage{}}
}

// Close hangs up on ubus. A nil State has nothing to close.
func (s *State) Close() {
	if s != nil && s.bus != nil {
		s.bus.Close()
	}
}

type lazy[T any] struct {
	value T
	done  bool
}

func (l *lazy[T]) get(fetch func() T) T {
	if !l.done {
		l.value = fetch()
		l.done = true
	}
	return l.value
}

// call leaves what did not arrive at its zero value.
func call[T any](s *State, object, method string, args ...string) (answer T) {
	if !s.dialled {
		s.bus, _ = ubus.Dial(s.root)
		s.dialled = true
	}
	key := strings.Join(append([]string{object, method}, args...), " ")
	if _, asked := s.known[key]; !asked && s.bus != nil {
		s.known[key], _ = s.bus.Call(object, method, args...)
	}
	_ = json.Unmarshal(s.known[key], &answer)
	return answer
}

// A Runtime is the live state of one kind of resource.
type Runtime struct {
	// Type is the shape of what Of returns.
	Type reflect.Type
	// ReadsOnly leaves it out of the answers to writes.
	ReadsOnly bool
	// Of returns nil if nothing is known.
	Of func(*State, *uci.Section) json.RawMessage
}

// RuntimeOf returns nil for a resource that has no live state.
func RuntimeOf(r *resources.Resource) *Runtime {
	switch r.Path {
	case "network/interfaces":
		return runtime((*State).ofInterface, false)
	case "wireless/interfaces":
		return runtime((*State).ofSSID, false)
	case "dhcp/servers":
		return runtime((*State).ofServer, false)
	case "network/wireguard_peers":
		return runtime((*State).ofPeer, true)
	default:
		return nil
	}
}

func runtime[T any](of func(*State, *uci.Section) *T, readsOnly bool) *Runtime {
	encode := func(s *State, section *uci.Section) (encoded json.RawMessage) {
		if value := of(s, section); value != nil {
			encoded, _ = json.Marshal(value) // these types always encode
		}
		return encoded
	}
	return &Runtime{Type: reflect.TypeFor[T](), ReadsOnly: readsOnly, Of: encode}
}

// orNil turns the zero value into JSON's null.
func orNil[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

package rig

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/sandbox"
)

// A Hub is a sandbox's, whose methods fail the test.
type Hub struct {
	*sandbox.Hub
	T testing.TB
}

// NewHub starts nothing.
func NewHub(t testing.TB) *Hub {
	h := &Hub{&sandbox.Hub{Dir: t.TempDir(), Bin: Bin}, t}
	t.Cleanup(func() {
		h.Kill()
		if h.Daemon != nil && (strings.Contains(h.Log(), "DATA RACE") || strings.Contains(h.Log(), "panic")) {
			t.Errorf("the hub's log:\n%s", h.Log())
		}
	})
	return h
}

// StartedHub returns one that listens on loopback.
func StartedHub(t testing.TB) *Hub {
	t.Helper()
	h := NewHub(t)
	check.Must(t, h.Start())
	return h
}

// Run runs "pravo hub ARGS", which must succeed, and returns its standard output.
func (h *Hub) Run(args ...string) string {
	h.T.Helper()
	out, err := h.Output(args...)
	check.Must(h.T, err)
	return out
}

// Admit has a running router join, and waits until it is online. Its Env and Binding then lead through the hub.
func (h *Hub) Admit(r *Router, name string) {
	h.T.Helper()
	via, err := h.Enrol(r.Router, name)
	check.Must(h.T, err)
	r.Via = via
	h.Await(name, "online")
}

// A Listing is a router as "pravo hub list" shows it.
type Listing struct {
	Name, State, Daemon string
	Skew                int64 `json:"clock_skew"`
	OldKey              bool  `json:"old_key"`
}

// Listing returns the zero one for a name that is not listed.
func (h *Hub) Listing(name string) Listing {
	h.T.Helper()
	all := Decode[struct{ Routers []Listing }](Answer{T: h.T, Body: h.Run("list", "--json")}).Routers
	if i := slices.IndexFunc(all, func(l Listing) bool { return l.Name == name }); i >= 0 {
		return all[i]
	}
	return Listing{}
}

// Await waits until a router is listed in a state.
func (h *Hub) Await(name, state string) {
	h.T.Helper()
	h.AwaitListing(name, name+" to be "+state, func(l Listing) bool { return l.State == state })
}

// AwaitListing waits until a router is listed as wanted.
func (h *Hub) AwaitListing(name, what string, wanted func(Listing) bool) {
	h.T.Helper()
	check.Eventually(h.T, what, func() bool {
		if wanted(h.Listing(name)) {
			return true
		}
		time.Sleep(300 * time.Millisecond) // each look starts a process
		return false
	})
}

package applyconfirm

import (
	"errors"
	"sync"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/internal/netifd"
	"github.com/uapi/uapi/openwrt"
)

// A Baseline is what worked when a window was armed, beside its services.
type Baseline struct {
	// Up lists the interfaces that were up, if the window can affect any.
	// NetifdSilent means that netifd was there, and did not say.
	Up           []string `json:"up,omitempty"`
	NetifdSilent bool     `json:"netifd_silent,omitempty"`
	// DNS lists the addresses on which the router answered queries, likewise.
	DNS []string `json:"dns,omitempty"`
	// SSH means that SSH listened.
	SSH bool `json:"ssh,omitempty"`
}

func (w *Window) guardsNetwork() bool { return w.Guards("network") || w.Guards("wireless") }

func (p *program) baseline(w *Window) *Baseline {
	b := &Baseline{SSH: p.root.SSHListens()}
	if !w.guardsNetwork() {
		return b
	}
	b.DNS = p.root.DNSAddresses()
	interfaces, err := netifd.Interfaces(p.root.Path("/"))
	b.NetifdSilent = err != nil && !errors.Is(err, bus.ErrAbsent)
	for _, iface := range interfaces {
		if iface.Up {
			b.Up = append(b.Up, iface.Name)
		}
	}
	return b
}

// running names the services that run well, of those that a window's change can break.
func (p *program) running(w *Window) []string {
	exposed := w.Services()
	if w.guardsNetwork() {
		exposed = exposed.With(openwrt.Reloads{Services: openwrt.NetworkListeners()})
	}
	conditions := make([]openwrt.Condition, len(exposed.Services))
	// Side by side, so that init scripts which hang cost one wait between them.
	var asking sync.WaitGroup
	for i, s := range exposed.Services {
		asking.Go(func() { conditions[i] = p.root.ConditionOf(s) })
	}
	asking.Wait()
	var names []string
	for i, s := range exposed.Services {
		if conditions[i] == openwrt.Runs {
			names = append(names, s.Name())
		}
	}
	return names
}

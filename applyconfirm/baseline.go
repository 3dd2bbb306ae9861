package applyconfirm

import (
	"errors"
	"sync"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/internal/netifd"
	"github.com/uapi/uapi/openwrt"
)

// noteWhatWorks records, for a window that is about to be armed, what its change must not break.
func (p *program) noteWhatWorks(w *Window) {
	services := w.Services().Services
	conditions := make([]openwrt.Condition, len(services))
	// Side by side, so that init scripts which hang cost one wait between them.
	var asking sync.WaitGroup
	for i, s := range services {
		asking.Go(func() { conditions[i] = p.root.ConditionOf(s) })
	}
	w.SSH = p.root.SSHListens()
	asking.Wait()
	for i, s := range services {
		if conditions[i] == openwrt.Runs {
			w.Running = append(w.Running, s.Name())
		}
	}

	if !w.Guards("network") && !w.Guards("wireless") {
		return
	}
	interfaces, err := netifd.Interfaces(p.root.Path("/"))
	w.NetifdSilent = err != nil && !errors.Is(err, bus.ErrAbsent)
	for _, iface := range interfaces {
		if iface.Up {
			w.Up = append(w.Up, iface.Name)
		}
	}
}

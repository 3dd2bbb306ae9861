package openwrt

import (
	"context"

	"github.com/uapi/uapi/internal/procd"
)

// bootLinks is where enabling a service leaves its mark.
const bootLinks = "/etc/rc.d"

// A ServiceState is what an operator has asked of a service.
type ServiceState struct {
	// Started means that it was started and not stopped since. It may have crashed, or need no process.
	Started bool `json:"started"`
	Enabled bool `json:"enabled"`
}

// StateOf takes a script that does not use procd, and so cannot say, for started if it is enabled.
func (r Root) StateOf(s Service) ServiceState {
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	state := ServiceState{Enabled: r.Enabled(s)}
	switch standing := r.status(ctx, s).Standing; {
	case standing == procd.Started, s == "firewall" && r.firewallLoaded():
		state.Started = true
	case standing == procd.Unmanaged:
		state.Started = state.Enabled
	}
	return state
}

// SetEnabled makes a service start at boot, or not, durably. It reports whether that was a change.
func (r Root) SetEnabled(s Service, enabled bool) (changed bool, err error) {
	action := "disable"
	if enabled {
		action = "enable"
	}
	changed = r.Enabled(s) != enabled
	if changed {
		if err := r.Control(s, action); err != nil {
			return changed, err
		}
	}
	return changed, r.SyncBootLinks()
}

// SyncBootLinks makes it durable which services are enabled. An init script syncs nothing.
func (r Root) SyncBootLinks() error {
	if !r.isDir(bootLinks) {
		return nil
	}
	return r.Sync(bootLinks)
}

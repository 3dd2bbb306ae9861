package openwrt

import (
	"context"
	"strings"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/internal/procd"
	"github.com/uapi/uapi/openwrt/uci"
)

// A Condition is how a service is doing.
type Condition int

// The conditions.
const (
	// Off is a service that is not meant to have a process: it is absent, stopped
	// or switched off in its configuration, or it never has one.
	Off Condition = iota
	// Runs means that every instance that it should have runs.
	Runs
	// Fails means that one has died, or was never started although its configuration asks for it.
	Fails
	// NotRunning means that it should run, does not, and that its init script
	// cannot say whether someone stopped it.
	NotRunning
)

// Broken reports whether a service that is known to have run no longer does what is asked of it.
func (c Condition) Broken() bool { return c == Fails || c == NotRunning }

// ConditionOf asks procd about a service, or its init script where procd does not say.
func (r Root) ConditionOf(s Service) Condition {
	if !r.Installed(s) {
		return Off
	}
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	status := r.status(ctx, s)
	switch missing := r.missing(s, status, nil); {
	case missing == 0 && status.Live > 0:
		return Runs
	case missing == 0 || status.Standing == procd.Stopped:
		return Off
	case status.Standing == procd.Started:
		return Fails
	case ctx.Err() == nil && !r.Enabled(s):
		return Off
	default:
		return NotRunning
	}
}

// missing counts the instances that a service lacks, by its package in config or else on disk.
func (r Root) missing(s Service, status procd.Status, config map[string]*uci.Package) int {
	wanted, known := r.wantedInstances(s, config)
	if known && wanted == 0 && !status.Exact {
		return 0
	}
	return status.Missing(wanted)
}

// status takes one look at a service. procd answers in a millisecond, where an init
// script takes a shell and several programs, and is silent while an earlier call of it hangs.
func (r Root) status(ctx context.Context, s Service) procd.Status {
	status := r.look(ctx, s)
	if s.runsJobs() && status.Standing == procd.Started {
		return procd.Status{Standing: procd.Unmanaged}
	}
	return status
}

func (r Root) look(ctx context.Context, s Service) procd.Status {
	// These have no process, so all there is to learn is whether someone stopped the firewall.
	if s == "system" || s.oneShot() || s == "firewall" && r.firewallLoaded() {
		return procd.Status{Standing: procd.Unmanaged}
	}
	if conn, err := bus.Dial(r.Path("/")); err == nil {
		defer conn.Close()
		if status, held := procd.Look(conn, s.Name()); held {
			return status
		}
	} else if s == "firewall" {
		return procd.Status{Standing: procd.Unmanaged}
	}
	output, _ := r.run(ctx, "", s.Script(), "status") // the words say more than the exit code
	if status, ok := procd.ParseStatus(output); ok {
		return status
	}
	output, err := r.run(ctx, "", s.Script(), "running")
	switch {
	case err != nil:
		return procd.Status{Standing: procd.Unknown}
	case strings.Contains(output, "Syntax:"): // the help text, which is the answer to an unknown command
		return procd.Status{Standing: procd.Unmanaged}
	default:
		return procd.Status{Standing: procd.Started, Live: 1, Terse: true}
	}
}

func (r Root) firewallLoaded() bool {
	_, err := r.Stat("/var/run/fw4.state")
	return err == nil
}

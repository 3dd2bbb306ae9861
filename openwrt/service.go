package openwrt

import (
	"context"
	"slices"
	"strings"
	"time"
)

// A Service names an init script. With a trailing "?" it is optional: a router may
// lack it, and a reload that might start it is not risked where its state is in doubt.
type Service string

// Name is the init script's name.
func (s Service) Name() string { return strings.TrimSuffix(string(s), "?") }

// Optional reports whether the name ends in "?".
func (s Service) Optional() bool { return strings.HasSuffix(string(s), "?") }

// Script is the init script's path.
func (s Service) Script() string { return "/etc/init.d/" + s.Name() }

// Valid reports whether the name is safe in a path.
func (s Service) Valid() bool {
	name := s.Name()
	return name != "" && name[0] != '.' && name[0] != '-' && len(name) <= 128 &&
		strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.+-") == ""
}

// Installed reports whether the service has an executable init script.
func (r Root) Installed(s Service) bool { return r.executable(s.Script()) }

const runningWait = 5 * time.Second

// Running asks the service's init script whether procd runs it.
func (r Root) Running(s Service) bool { return r.ask(s, "running", runningWait) == nil }

// RunningAmong names the optional services that run.
//
// Deprecated: use ConditionOf, which tells a crashed service from a stopped one.
func (r Root) RunningAmong(work Reloads) (names []string) {
	for _, s := range work.Services {
		if s.Optional() && r.Installed(s) && r.Running(s) {
			names = append(names, s.Name())
		}
	}
	return names
}

// Enabled asks the service's init script whether it starts at boot.
func (r Root) Enabled(s Service) bool { return r.ask(s, "enabled", runningWait) == nil }

// SkippedAtBoot reports whether the boot has no link to a service. Only the real root boots.
func (r Root) SkippedAtBoot(s Service) bool {
	names, _ := r.List("/etc/rc.d")
	return r.dir == "" && !slices.ContainsFunc(names, func(name string) bool {
		return name[0] == 'S' && strings.TrimLeft(name[1:], "0123456789") == s.Name()
	})
}

// Control runs start, stop, enable or disable.
func (r Root) Control(s Service, action string) error { return r.ask(s, action, 2*ReloadBudget) }

func (r Root) ask(s Service, action string, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	_, err := r.run(ctx, "", s.Script(), action)
	return err
}

// AlreadyStarted narrows work to what is safe early in a boot, where a reload
// would start a service ahead of its turn. The others read their files when they start.
func (r Root) AlreadyStarted(work Reloads) Reloads {
	started := Reloads{Peers: work.Peers}
	for _, s := range work.Services {
		// These two have no process. The rest are asked whether their turn has come.
		if s != "system" && (s != "firewall" || !r.firewallLoaded()) {
			s = Service(s.Name() + "?")
		}
		started.Services = append(started.Services, s)
	}
	return started
}

// Reloads is the work that makes the router follow its files.
type Reloads struct {
	Services []Service `json:"services,omitempty"`
	// Restart names those of them that are restarted instead.
	Restart []string `json:"restart,omitempty"`
	// Peers must be set in the kernel, because a network reload overlooks them.
	Peers []Peer `json:"peers,omitempty"`
}

// Empty reports whether there is nothing to do.
func (a Reloads) Empty() bool { return len(a.Services)+len(a.Restart)+len(a.Peers) == 0 }

// Has reports whether the named service is among them, optional or not.
func (a Reloads) Has(name string) bool { return a.index(name) >= 0 }

// Names returns the services' names in order.
func (a Reloads) Names() []string {
	names := make([]string, len(a.Services))
	for i, s := range a.Services {
		names[i] = s.Name()
	}
	return names
}

// With returns both, each service once and in first-seen order. One that either
// side requires is required.
func (a Reloads) With(b Reloads) Reloads {
	sum := Reloads{Restart: union(a.Restart, b.Restart), Peers: union(a.Peers, b.Peers)}
	for _, s := range slices.Concat(a.Services, b.Services) {
		if i := sum.index(s.Name()); i < 0 {
			sum.Services = append(sum.Services, s)
		} else if !s.Optional() {
			sum.Services[i] = s
		}
	}
	return sum
}

// Requiring returns the same work, in which the named services are no longer optional.
//
// Deprecated: a stopped service is left alone either way. Use Change.Insist.
func (a Reloads) Requiring(names []string) Reloads {
	a.Services = slices.Clone(a.Services)
	for _, name := range names {
		if i := a.index(name); i >= 0 {
			a.Services[i] = Service(name)
		}
	}
	return a
}

// Without returns what is left to do after done.
func (a Reloads) Without(done Reloads) Reloads {
	return Reloads{
		Services: slices.DeleteFunc(slices.Clone(a.Services), func(s Service) bool {
			return slices.Contains(done.Services, s) || slices.Contains(done.Services, Service(s.Name()))
		}),
		Restart: difference(a.Restart, done.Restart),
		Peers:   difference(a.Peers, done.Peers),
	}
}

func (a Reloads) index(name string) int {
	return slices.IndexFunc(a.Services, func(s Service) bool { return s.Name() == name })
}

func difference[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(v T) bool { return slices.Contains(b, v) })
}

func union[T comparable](a, b []T) []T {
	all := slices.Clone(a)
	for _, v := range b {
		if !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	return all
}

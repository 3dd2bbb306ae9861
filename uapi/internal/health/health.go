// Package health says whether what worked when a window was armed still works.
//
// It only looks. Waiting, and deciding what may stay down, are the guard's part.
package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/netifd"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// longestSettle bounds the wait for an interface that netifd is still setting up.
// DHCP on a link with no server is pending for ever, and that is no fault of a change.
const longestSettle = 10 * time.Second

// A Kind is a kind of thing that can be down.
type Kind string

// The kinds.
const (
	Interface Kind = "interface"
	Service   Kind = "service"
	SSH       Kind = "ssh"
)

// An Outage is one thing that worked at the arm, is still meant to, and does not.
type Outage struct {
	Kind Kind `json:"kind"`
	// Name is the interface's or the service's, or "ssh".
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// A Report is a window's health at one moment.
type Report struct {
	// Watched names all that was looked at.
	Watched []string `json:"watched"`
	Down    []Outage `json:"down"`
}

// A Checker looks at one router.
type Checker struct {
	Root    openwrt.Root
	Clock   openwrt.Clock
	Windows *applyconfirm.Store
	// Config reads a package as it is now.
	Config func(pkg string) (*uci.Package, error)
}

// Check looks at a live window whose changes are loaded.
func (c Checker) Check(w *applyconfirm.Window) Report {
	interfaces := c.watchedInterfaces(w)
	services := c.watchedServices(w)
	// Neither list may be nil, which would encode as null.
	report := Report{
		Watched: append([]string{}, interfaces...),
		Down:    append([]Outage{}, c.interfacesDown(interfaces)...),
	}
	sshDown := false
	if baselineOf(w).SSH {
		report.Watched = append(report.Watched, string(SSH))
		sshDown = !c.Root.SSHListens() && c.Root.ConditionOf(openwrt.SSHService) != openwrt.Off
	}
	if sshDown {
		report.Down = append(report.Down, Outage{SSH, string(SSH), "dropbear does not listen"})
	}
	for _, name := range services {
		report.Watched = append(report.Watched, name)
		counted := sshDown && name == openwrt.SSHService.Name()
		if !counted && c.Root.ConditionOf(openwrt.Service(name)).Broken() {
			report.Down = append(report.Down, Outage{Service, name, "it does not run"})
		}
	}
	if address := c.lostDNSAddress(w); address != "" {
		report.Down = append(report.Down, Outage{Service, dnsmasq, "it no longer listens on " + address})
	}
	return report
}

func baselineOf(w *applyconfirm.Window) *applyconfirm.Baseline {
	return cmp.Or(w.Baseline, new(applyconfirm.Baseline))
}

// watchedServices leaves out the network itself, which shows in its interfaces.
func (c Checker) watchedServices(w *applyconfirm.Window) []string {
	touched := w.Reloaded
	for _, file := range c.Windows.Changed(w) {
		touched = touched.With(openwrt.Reloads{Services: file.Services})
	}
	if touched.Has("network") {
		touched = touched.With(openwrt.Reloads{Services: openwrt.NetworkListeners()})
	}
	return slices.DeleteFunc(slices.Clone(w.Running), func(name string) bool {
		return name == "network" || !touched.Has(name)
	})
}

func (c Checker) watchedInterfaces(w *applyconfirm.Window) []string {
	up := baselineOf(w).Up
	if len(up) == 0 {
		return nil
	}
	before, after := c.networks(w)
	return slices.DeleteFunc(affected(before, after), func(name string) bool {
		return !slices.Contains(up, name) || !meantUp(before, after, name)
	})
}

func (c Checker) interfacesDown(names []string) []Outage {
	if len(names) == 0 {
		return nil
	}
	all, err := netifd.Interfaces(c.Root.Path("/"))
	var down []Outage
	for _, name := range names {
		if err != nil {
			down = append(down, Outage{Interface, name, "netifd does not answer"})
		} else if iface := netifd.Find(all, name); !iface.Up {
			down = append(down, Outage{Interface, name, whyDown(iface)})
		}
	}
	return down
}

func whyDown(iface netifd.Interface) string {
	var codes []string
	for _, e := range iface.Errors {
		codes = append(codes, e.Code)
	}
	switch {
	case codes != nil:
		return "netifd reports " + openwrt.OneLine(strings.Join(codes, ", "))
	case iface.Pending:
		return "netifd is still setting it up"
	case iface.Name == "":
		return "netifd does not know it"
	default:
		return "netifd has not brought it up"
	}
}

// Settling reports whether netifd is still at work on an interface that the window's
// change affects. One that comes up late can still take the way in, as with a default route.
func (c Checker) Settling(w *applyconfirm.Window) bool {
	if !w.Reloaded.Has("network") || c.Clock().Uptime > w.ReloadedAt+longestSettle {
		return false
	}
	all, _ := netifd.Interfaces(c.Root.Path("/"))
	if !slices.ContainsFunc(all, func(iface netifd.Interface) bool { return iface.Pending }) {
		return false
	}
	before, after := c.networks(w)
	return slices.ContainsFunc(affected(before, after), func(name string) bool {
		// One that was meant to be up at the arm, and was not, has had its chance.
		expected := slices.Contains(baselineOf(w).Up, name) || !meantUp(before, before, name)
		return expected && netifd.Find(all, name).Pending
	})
}

// networks returns the configuration at the arm and now. A package that the window
// does not guard, or that cannot be read, counts as unchanged.
func (c Checker) networks(w *applyconfirm.Window) (before, after network) {
	versions := func(pkg string) (armed, current *uci.Package) {
		current, err := c.Config(pkg)
		if err != nil {
			current = new(uci.Package)
		}
		if err != nil || !w.Guards(pkg) {
			return current, current
		}
		if armed, err = c.Windows.Snapshot(w, pkg); err != nil {
			return current, current
		}
		return armed, current
	}
	before.wired, after.wired = versions("network")
	before.wireless, after.wireless = versions("wireless")
	return before, after
}

// Package lockout foresees whether a caller could still connect under a
// configuration that is not loaded yet.
//
// It follows what fw4 and netifd make of their packages, as far as one new TCP
// connection is concerned. A wrong Safe or Lockout is a fault and Unknown is not,
// so whatever it does not fully understand is a doubt. It is pure.
package lockout

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/fw4"
)

// A Kind is the answer in a word.
type Kind string

// The kinds.
const (
	Safe    Kind = "safe"
	Lockout Kind = "lockout"
	// Moved means reachable only at another address.
	Moved   Kind = "moved"
	Unknown Kind = "unknown"
)

// A Verdict is a kind with its grounds.
type Verdict struct {
	Kind Kind `json:"verdict"`
	// Section is the one that decides, as PACKAGE.ID, if one does.
	Section string `json:"section,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// because explains a verdict. The text says what the section does.
func because(kind Kind, pkg string, s *uci.Section, format string, args ...any) Verdict {
	subject := s.Type + " " + s.Name
	if name := s.Get("name"); name != "" && name != s.Name {
		subject += fmt.Sprintf(" (%s)", name)
	}
	return Verdict{kind, pkg + "." + s.Name, subject + " " + fmt.Sprintf(format, args...)}
}

func doubt(format string, args ...any) Verdict {
	return Verdict{Kind: Unknown, Reason: fmt.Sprintf(format, args...)}
}

// A Path is how the caller gets in now, and what the running router knows that its files do not.
type Path struct {
	From netip.Addr
	To   netip.AddrPort
	// Device is where the caller's packets arrive. BridgePort and MAC may be unknown.
	Device, BridgePort, MAC string
	// Holder is the device that has the address To, if known.
	Holder string

	// Devices maps the interfaces that are up to their layer 3 devices.
	Devices map[string]string
	// Own is every address of the router.
	Own []Address
	// OtherPorts is set if the API has more than one listener.
	OtherPorts bool
	// ServiceRules come before those of package firewall.
	ServiceRules []*uci.Section
	// IncludesBefore and IncludesAfter are what fw4 adds to each version of package firewall.
	IncludesBefore, IncludesAfter fw4.Includes
	// FirewallMasked and NetworkMasked are set if fw4 or netifd reads something other than the package's file.
	FirewallMasked, NetworkMasked bool
}

// An Address is one of the router's, with the length of its subnet.
type Address struct {
	Device string
	Prefix netip.Prefix
}

// A Config is packages by name. It has firewall, network, wireless, and any other that changes.
type Config map[string]*uci.Package

// Judge compares the configuration through which the caller came in with the next.
func Judge(p Path, before, after Config) Verdict {
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(pkg string) bool {
		return resources.Bystander(pkg) || uci.Diff(before[pkg], after[pkg]) == nil
	})
	switch {
	case len(changed) == 0:
		return Verdict{Kind: Safe}
	case p.From.IsLoopback():
		return doubt("the caller comes through loopback, so its real way in cannot be seen")
	case p.Device == "":
		return doubt("the router has no route to %s", p.From)
	case p.NetworkMasked:
		return doubt("an uncommitted change or an override of package network is not modelled")
	}
	route := newRoute(p, before, after)
	if route.verdict.Kind == Lockout || route.verdict.Kind == Unknown {
		return route.verdict
	}
	for _, pkg := range changed {
		if pkg == "firewall" && route.tunnelled() {
			route.doubts = append(route.doubts,
				doubt("the firewall changes, and may stop the packets that carry the caller's tunnel"))
		}
		if pkg != "firewall" && pkg != "network" && pkg != "wireless" {
			route.doubts = append(route.doubts, doubt("package %s changes, and is not modelled", pkg))
		}
	}
	filter := judgeFirewall(p, route, before, after)
	switch {
	case p.FirewallMasked:
		return doubt("an uncommitted change or an override of package firewall is not modelled")
	case filter.Kind == Lockout && (route.verdict.Kind != Moved || route.movedTo.IsValid()):
		return filter
	case route.verdict.Kind == Moved:
		return route.verdict
	case filter.Kind == Safe && len(route.doubts) > 0:
		return route.doubts[0]
	}
	return filter
}

// judgeFirewall is the firewall's verdict, at the address that the caller will use.
func judgeFirewall(p Path, route route, before, after Config) Verdict {
	if len(before["firewall"].Sections())+len(after["firewall"].Sections()) == 0 {
		return Verdict{Kind: Safe} // no firewall is installed
	}
	was := newFirewall(p, before, p.IncludesBefore)
	now := newFirewall(p, after, p.IncludesAfter)
	if route.movedTo.IsValid() {
		now.To = netip.AddrPortFrom(route.movedTo, p.To.Port())
	}
	if s := was.mayHaveRedirected(); s != nil {
		return because(Unknown, "firewall", s, "may have brought the caller here from another port")
	}
	changesMarks := func(c uci.Change) bool { return marks(c.Old) || marks(c.New) }
	if slices.ContainsFunc(uci.Diff(before["firewall"], after["firewall"]), changesMarks) {
		return doubt("packet marks change, and may route the answers elsewhere")
	}
	verdict := now.verdict()
	switch verdict.Kind {
	case Lockout:
		return judgeRefusal(verdict, was, now)
	case Safe:
		return judgeAdmission(verdict, was, now)
	default:
		return verdict
	}
}

// judgeRefusal is for a connection that fw4's own rules refuse.
func judgeRefusal(finding Verdict, was, now *firewall) Verdict {
	refusedBefore := was.verdict().Kind == Lockout
	switch {
	case len(now.mayAdmit) == 0 && refusedBefore && len(was.mayAdmit) == 0:
		return doubt("the caller gets in although the present firewall seems to refuse it")
	case len(now.mayAdmit) == 0:
		return finding
	case refusedBefore && now.includes.Accepts && sameWay(was, now):
		// Without Accepts, the way in may be a rule added by hand, which a reload removes.
		return judgeAdmission(finding, was, now)
	}
	return unless(finding, now.mayAdmit[0], "admits")
}

// judgeAdmission is for a connection that a rule admits. Something else may still stop it.
func judgeAdmission(finding Verdict, was, now *firewall) Verdict {
	defaults := now.config.First("defaults")
	if synLimit(defaults).tightens(synLimit(was.config.First("defaults"))) {
		return because(Unknown, "firewall", defaults, "lowers the limit on new connections, and may drop the caller's")
	}
	if !now.discoveryWorks() {
		return doubt("IPv6 neighbour discovery may be filtered on %s", now.Device)
	}
	if was.includes.DropPolicy && !was.includes.SameFiles(now.includes) {
		return doubt("the includes change, and a chain of theirs may outlast its rules and drop everything")
	}
	if len(now.mayStop) > 0 && !sameWay(was, now) {
		return unless(finding, now.mayStop[0], "stops")
	}
	return Verdict{Kind: Safe}
}

func marks(s *uci.Section) bool { return s != nil && strings.EqualFold(s.Get("target"), "mark") }

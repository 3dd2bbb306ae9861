package writes

import (
	"slices"

	"github.com/uapi/uapi/openwrt"
)

// A Status says how far a write got.
type Status string

// The statuses, as X-Reload-Status spells them.
const (
	Reloaded   Status = "ok"
	NoReload   Status = "no_reload"
	Unverified Status = "unverified"
	Deferred   Status = "deferred"
)

// An Outcome describes a write that stands.
type Outcome struct {
	Status Status
	// Report covers this write's own services and peers.
	Report openwrt.Report
	// Warnings say which services do not follow the write.
	Warnings []string
	// Window is the token of the window that it joined, if any.
	Window string
	// Unguarded means that a window is open, and its rollback would not undo the write.
	Unguarded bool
}

// Narrowed is the outcome for that part of a write which needed some services.
func (o Outcome) Narrowed(services []openwrt.Service) Outcome {
	work := openwrt.Reloads{Services: services}
	if o.Status != Deferred {
		applied, skipped := o.Report.PeersApplied, o.Report.PeersSkipped
		o.setReport(o.Report, work)
		if work.Has("network") {
			o.Report.PeersApplied, o.Report.PeersSkipped = applied, skipped
		}
	}
	return o
}

// setReport keeps the part of a report that concerns one write's work.
func (o *Outcome) setReport(report openwrt.Report, work openwrt.Reloads) {
	own := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !work.Has(name) })
	}
	report.Started = own(report.Started)
	report.LeftAlone = own(report.LeftAlone)
	report.Failing = own(report.Failing)
	if len(work.Peers) == 0 {
		report.PeersApplied, report.PeersSkipped = nil, nil
	}
	o.Report = report
	o.Warnings = warnings(report, work)
	switch {
	case report.Unverified:
		o.Status = Unverified
	case len(report.Started) == 0:
		o.Status = NoReload
	default:
		o.Status = Reloaded
	}
}

func warnings(report openwrt.Report, work openwrt.Reloads) []string {
	var all []string
	for _, name := range report.Failing {
		all = append(all,
			name+" does not run as it should, and this change is not taken for the cause; see the router's log")
	}
	for _, name := range report.LeftAlone {
		// Of the optional services that read one package, most routers run only some.
		if len(report.Started) == 0 || slices.Contains(work.Services, openwrt.Service(name)) {
			all = append(all, name+" is stopped or disabled, so it was left alone; it reads the change when it starts")
		}
	}
	return all
}

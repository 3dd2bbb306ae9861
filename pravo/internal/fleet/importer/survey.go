package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// A survey describes one router in whole documents, under the names that its manifest has for the same things.
type survey struct {
	*Importer
	Source
	// exact means that the documents must also say what only a spare would show, such as that a section has no name.
	exact bool

	// declared has the resource of each section that has one, and nil for one of another fleet.
	declared map[plan.Place]*resolve.Resource
	foreign  map[string]plan.Foreign
	// displaced are the resources whose name another section has on the router.
	displaced map[*resolve.Resource]bool

	// documents are in the router's order.
	documents []*document
	// gaps are what could not be read. incomplete has the kinds of which something is left out for another reason.
	gaps, warnings []string
	incomplete     map[string]bool
}

func (im *Importer) survey(from Source) *survey {
	s := &survey{
		Importer: im, Source: from,
		foreign: map[string]plan.Foreign{}, displaced: map[*resolve.Resource]bool{}, incomplete: map[string]bool{},
	}
	if denied := from.Router.Denied; len(denied) > 0 {
		s.gaps = append(s.gaps, "the token lacks "+strings.Join(denied, ", ")+", so what those cover is left out")
	}
	if s.isOlder() {
		s.warn("uapi %s does not list its packages, so those that no resource models are left out; upgrade it",
			from.Router.Facts.Daemon)
	}
	for _, pkg := range s.packages() {
		if why := from.Router.Packages[pkg].Error; why != "" {
			s.gaps = append(s.gaps, fmt.Sprintf("package %s is left out: %s", pkg, why))
		}
	}
	return s
}

// isOlder is true of a router that was read through the routes of a release before 3.9.
func (s *survey) isOlder() bool {
	_, hasLedger := s.Router.Hashes[transact.LedgerHash]
	return !hasLedger && s.Router.Facts.Daemon != ""
}

func (s *survey) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func isDaemons(pkg string) bool { return pkg == "uapi" || pkg == "apply-confirm" }

func (s *survey) packages() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Router.Packages)), isDaemons)
}

// locate finds the sections of the manifest's resources as a plan would.
func (s *survey) locate() {
	own := map[string]plan.Entry{}
	for fleet, ledger := range s.Router.Ledgers {
		for object, text := range ledger.Entries {
			var e plan.Entry
			_ = json.Unmarshal(text, &e) // the next plan reports a damaged one
			if fleet == s.repository.Name {
				own[object] = e
			} else {
				s.foreign[object] = plan.Foreign{Fleet: fleet, Entry: e}
			}
		}
	}
	s.declared = s.planner.Locate(plan.Input{Manifest: s.Manifest, Router: s.Router, Entries: own, Foreign: s.foreign})
}

// wouldShow reports whether the router, as it was read, would show a resource that it has.
func (s *survey) wouldShow(r *resolve.Resource) bool {
	_, theirs := s.foreign[r.Object]
	switch read := s.Router.Packages[r.Package()]; {
	case theirs || s.incomplete[r.Kind.Name]:
		return false
	case r.Kind.IsSection():
		return !isDaemons(r.Package()) && (read == nil || !read.Partial && read.Error == "")
	case r.Kind.Class == model.AuthorizedKey:
		return s.hasList(transact.Keys)
	default:
		return r.Kind.Class == model.CronJob && s.hasList(transact.CronJobs)
	}
}

func (s *survey) hasList(name string) bool {
	_, read := s.Router.Hashes[name]
	return read
}

// exclusiveNames also has the packages that the router lacks and the catalogue knows, as a spare may have them.
func (s *survey) exclusiveNames() []string {
	names := s.packages()
	for _, r := range resources.All() {
		names = append(names, r.Package)
	}
	names = slices.DeleteFunc(names, func(pkg string) bool {
		readsAsKind := pkg[0] >= 'A' && pkg[0] <= 'Z'
		if readsAsKind {
			s.warn("package %s is not made exclusive, as its name begins with a capital", pkg)
		}
		return readsAsKind || isDaemons(pkg)
	})
	for _, kind := range []string{"AuthorizedKey", "CronJob"} {
		if s.incomplete[kind] {
			s.warn("%s is not made exclusive, as one is left out", kind)
		} else {
			names = append(names, kind)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A namespace holds the names that are in use.
type namespace map[string]bool

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// makeUp returns a new name. Repositories hold these, so they must stay as they are from release to release.
func (taken namespace) makeUp(label string) string {
	stem := strings.Trim(notInName.ReplaceAllString(strings.ToLower(label), "_"), "_")
	stem = stem[:min(len(stem), 26)]
	if !resources.GivenID.Valid(stem) || uci.LooksAnonymous(stem) {
		stem = "s_" + stem
	}
	name := stem
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	taken[name] = true
	return name
}

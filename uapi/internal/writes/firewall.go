package writes

import (
	"maps"
	"slices"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// A baseline counts fw4's warnings from before a change. Sections go by their type, because anonymous ones move.
// It is nil if fw4 was not asked.
type baseline map[string]int

func baselineKey(w openwrt.FirewallWarning) string { return w.Section.Type + " " + w.Text }

// takeBaseline must run before the commit.
func (q *Queue) takeBaseline() baseline {
	warnings, answered := q.root.FirewallWarnings()
	if !answered {
		return nil
	}
	counts := baseline{}
	for _, w := range warnings {
		counts[baselineKey(w)]++
	}
	return counts
}

// needsBaseline spares an ordinary write the second run of fw4. A write needs it if it can break sections that it
// does not touch, or if it touches one that fw4 has probably been warning of already.
func (q *Queue) needsBaseline(old, next *uci.Package) bool {
	return slices.ContainsFunc(uci.Diff(old, next), func(c uci.Change) bool {
		if c.Old == nil {
			return false
		}
		if c.Old.Type == "zone" || c.Old.Type == "ipset" || c.Old.Type == "defaults" {
			return true
		}
		r := resources.Raw("firewall").Resource(c.Old.Type)
		if r == nil || c.New == nil {
			return false
		}
		faults, _ := r.Validate(c.Old, q.configs.Read) // what cannot be read shows as a fault
		return faults != nil
	})
}

// blame returns the judge of fw4's warnings after a change from old to next. With a baseline, the change answers
// for every new warning. Without one, it answers for the sections that it wrote.
func (had baseline) blame(old, next *uci.Package) func([]openwrt.FirewallWarning) *openwrt.FirewallWarning {
	if next == nil {
		return nil
	}
	return func(warnings []openwrt.FirewallWarning) *openwrt.FirewallWarning {
		written := writtenSections(old, next)
		excused := maps.Clone(had)
		// The sections that were not written use up the old warnings first.
		for _, ofWritten := range []bool{false, true} {
			for _, w := range warnings {
				switch key := baselineKey(w); {
				case written[w.Section.Name] != ofWritten:
				case excused[key] > 0:
					excused[key]--
				case ofWritten || had != nil:
					return &w
				}
			}
		}
		return nil
	}
}

// writtenSections names the sections of next that say something new. Adopting or moving one does not.
func writtenSections(old, next *uci.Package) map[string]bool {
	names := map[string]bool{}
	for _, c := range uci.Diff(old, next) {
		if c.New != nil && (c.Old == nil || !c.Old.SameOptions(c.New)) {
			names[c.New.Name] = true
		}
	}
	return names
}

package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// A History is that of a fleet's commit. It must be safe for concurrent use.
type History interface {
	// Recent returns the commit's newest ancestors, abbreviated.
	Recent() []string
	// Contains reports whether a commit, perhaps abbreviated, is the fleet's or one of its ancestors.
	Contains(id string) bool
	// Precedes reports whether the repository has a later commit of that id, which descends from the fleet's.
	Precedes(id string) bool
}

// checkIdentity is for a router that has a ledger under the fleet's name.
func (f *Fleet) checkIdentity(p *Pass, l ledger, remembered *memory) error {
	switch {
	case f.TakeOver || l.Format == 0:
		return nil
	case l.Host != p.Host():
		return fmt.Errorf("its binding leads to the router of host %s; "+
			"mend the binding, or use --take-over if that router is now %s", l.Host, p.Host())
	case f.Resolver.Name == "" && !f.recognises(p, l, remembered):
		return errors.New("its router is managed by a fleet that shares no state, git history or resource with this one; " +
			"give each fleet a name with a Fleet document, or use --take-over")
	case f.isBehind(l.Head) && l.digest != p.Manifest.Digest && !f.AllowOlder:
		return fmt.Errorf("its router has revision %.12s, which is newer than this checkout; "+
			"pull, or use --allow-older", l.Commit)
	default:
		return nil
	}
}

func (f *Fleet) recognises(p *Pass, l ledger, remembered *memory) bool {
	if remembered.Lineage != "" && l.Lineage == remembered.Lineage {
		return true
	}
	if f.History != nil && l.Commit != "" {
		if f.History.Contains(l.Commit) || f.History.Precedes(l.Commit) || slices.ContainsFunc(l.Ancestors, f.History.Contains) {
			return true
		}
	}
	// A ledger whose first apply was undone names nothing that could be lost.
	return sharesResource(p, l) || len(l.entries) == 0
}

func (f *Fleet) isBehind(h Head) bool {
	if f.History == nil || h.Commit == "" || h.Commit == f.Commit {
		return false
	}
	isOurs := func(abbreviated string) bool { return strings.HasPrefix(f.Commit, abbreviated) }
	return slices.ContainsFunc(h.Ancestors, isOurs) || f.History.Precedes(h.Commit)
}

func sharesResource(p *Pass, l ledger) bool {
	for _, e := range l.entries {
		if p.Manifest.ByID[e.Resource] != nil {
			return true
		}
	}
	return false
}

func objectsOf(m *resolve.Manifest) map[string]bool {
	objects := make(map[string]bool, len(m.Resources))
	for _, r := range m.Resources {
		objects[r.Object] = true
	}
	return objects
}

// checkReplacement is for another router than the state remembers, which has no ledger. That is a spare, or a slip
// in a binding. It is refused if it has something that the operator has just dropped, and will take for deleted.
func (f *Fleet) checkReplacement(p *Pass, now *transact.State, remembered *memory) error {
	in := plan.Input{Manifest: p.Manifest, Router: now, Entries: remembered.Entries, Secrets: p.binding.Secrets}
	if trial, err := f.planner.Make(in); err == nil && !f.TakeOver {
		for _, a := range trial.Actions {
			if a.Action == plan.Remove && a.Declared == nil && a.Made {
				return fmt.Errorf("its binding leads to another router than before, whose %s the fleet did not make; "+
					"mend the binding, or use --take-over, which leaves that there", a.Resource)
			}
		}
	}
	p.warn("this is not the router that %s had before, or it has been reset", p.Host())
	return nil
}

// sharedEndpoints has an error for each host whose endpoint is another's too.
func (f *Fleet) sharedEndpoints() map[string]error {
	hosts := map[string][]string{}
	for _, h := range f.Resolver.Hosts {
		if b := f.Bindings[h.Name]; b != nil && b.Check() == nil {
			place := PlaceOf(b)
			hosts[place] = append(hosts[place], h.Name)
		}
	}
	shared := map[string]error{}
	for _, names := range hosts {
		if len(names) == 1 {
			continue
		}
		err := fmt.Errorf("hosts %s and %s have one endpoint; give each its own", names[0], names[1])
		for _, name := range names {
			shared[name] = err
		}
	}
	return shared
}

// PlaceOf is the same for all spellings of one way to a router. It holds no secret of a via.
func PlaceOf(b *model.Binding) string {
	way, _ := via.Parse(b.Via) // a binding with a bad one fails by itself
	if hub, ok := way.(via.Hub); ok {
		return hub.String()
	}
	u, err := url.Parse(strings.TrimSpace(cmp.Or(b.Endpoint, "https://router:8443")))
	if err != nil || u.Host == "" {
		return b.Endpoint
	}
	if way != nil {
		return way.String() + " " + u.Port()
	}
	prefix, _, _ := strings.Cut(strings.TrimRight(u.Path, "/"), "/api/v")
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443") + prefix
}

package older

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// This file orders the writes, and then the sections.

// lastRank is beyond that of any write.
const lastRank = 1000

// rankOfWrite puts a section after those that it may name, and an update, which may free a value, before a create.
func rankOfWrite(it *item) int {
	rank := 1 + 2*depthOf(it.resource(), nil)
	if it.old == nil {
		rank++
	}
	return rank
}

// rankOfDelete puts first what nothing can name, and what a new section replaces. The rest waits for the writes
// that stop naming it.
func rankOfDelete(it *item, sheet sheet) int {
	depth := depthOf(it.resource(), nil)
	replaces := func(other *item) bool { return other.old == nil && (other.id == it.id || other.typ() == it.typ()) }
	names := func(r *resources.Resource) bool { return slices.Contains(targetsOf(r), it.resource()) }
	if slices.ContainsFunc(sheet.wanted, replaces) || !slices.ContainsFunc(resources.All(), names) {
		return -depth
	}
	return lastRank - depth
}

func targetsOf(r *resources.Resource) (targets []*resources.Resource) {
	for i := range r.Fields {
		if to := r.Fields[i].Refers; to != nil && resources.Raw(to.Package).Resource(to.Type) != nil {
			targets = append(targets, resources.Raw(to.Package).Resource(to.Type))
		}
	}
	return targets
}

// depthOf is the length of the longest chain of references from a resource, which may be nil.
func depthOf(r *resources.Resource, seen []*resources.Resource) (depth int) {
	if r == nil || slices.Contains(seen, r) {
		return 0
	}
	for _, target := range targetsOf(r) {
		depth = max(depth, 1+depthOf(target, append(slices.Clip(seen), r)))
	}
	return depth
}

// moves returns the requests that bring each package into its order, once the writes have been made.
func (s *script) moves(written []request) (all []request) {
	for _, sheet := range s.sheets {
		live := slices.DeleteFunc(slices.Clone(sheet.read), func(it *item) bool { return it.next == nil })
		for _, w := range written {
			if w.item.old == nil && slices.Contains(sheet.wanted, w.item) {
				live = append(live, w.item)
			}
		}
		// From the end, so that each section is put before one that has its place.
		for _, it := range slices.Backward(sheet.wanted) {
			if !it.moved {
				continue
			}
			if move, next := s.move(it, live, sheet.wanted); next != nil {
				all, live = append(all, move), next
			}
		}
	}
	return all
}

// move returns the order that its request leaves, or nil if the section has its place. Without the raw routes, only
// the order among the sections of one resource can be changed.
func (s *script) move(it *item, live, wanted []*item) (request, []*item) {
	isKin := func(other *item) bool { return other.resource() == it.resource() }
	counts := isKin
	if s.mayRaw(it) && s.may(scopes.Read, it.pkg.Scopes("")...) {
		counts = func(*item) bool { return true }
	}
	follower := following(it, wanted, counts)
	if following(it, live, counts) == follower {
		return request{}, nil
	}
	rest := slices.DeleteFunc(slices.Clone(live), func(other *item) bool { return other == it })
	move := request{Method: http.MethodPatch, Body: members{}, item: it}
	anchor, at := follower, slices.Index(rest, follower)
	if follower != nil {
		move.Before = addressOf(anchor, live)
	} else {
		for at = len(rest); !counts(rest[at-1]); {
			at--
		}
		anchor = rest[at-1]
		move.After = addressOf(anchor, live)
	}
	// A typed move does nothing for a section that has its place among its kin.
	changesKin := following(it, live, isKin) != follower
	if s.isTyped(it) && !it.resource().Singleton() && it.name != "" && isKin(anchor) && changesKin {
		move.Path, move.batches = it.typedPath(it.name), true
	} else {
		move.Path = it.rawPath(url.PathEscape(addressOf(it, live)))
	}
	return move, slices.Insert(rest, at, it)
}

// following returns the next section that counts, or nil.
func following(it *item, order []*item, counts func(*item) bool) *item {
	later := order[slices.Index(order, it)+1:]
	if at := slices.IndexFunc(later, counts); at >= 0 {
		return later[at]
	}
	return nil
}

// addressOf is a section's name, or else its position.
func addressOf(it *item, live []*item) string {
	if it.name != "" {
		return it.name
	}
	position := 0
	for _, other := range live[:slices.Index(live, it)] {
		if other.typ() == it.typ() {
			position++
		}
	}
	return "@" + it.typ() + "[" + strconv.Itoa(position) + "]"
}

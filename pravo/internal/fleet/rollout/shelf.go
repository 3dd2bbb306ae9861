package rollout

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/uapi/uapi/pravo/internal/fleet/plan"
)

// A shelf keeps one copy of the ledger entries that hosts have in common, which is most of them.
// It is safe for concurrent use. Nothing that it hands out may be changed in place.
type shelf struct {
	decoded sync.Map // plan.Entry by its JSON
	items   sync.Map // *item by itemKey
}

// An item is an entry with its object.
type item struct {
	object string
	entry  plan.Entry
}

type itemKey struct{ object, sum, print string }

func (s *shelf) decode(text json.RawMessage) (e plan.Entry, _ error) {
	if known, ok := s.decoded.Load(string(text)); ok {
		return known.(plan.Entry), nil
	}
	if err := json.Unmarshal(text, &e); err != nil {
		return e, err
	}
	s.decoded.Store(string(text), e)
	return e, nil
}

func (s *shelf) pack(entries map[string]plan.Entry) []*item {
	items := make([]*item, 0, len(entries))
	for object, e := range entries {
		own := &item{object, e}
		first, _ := s.items.LoadOrStore(itemKey{object, e.Sum, e.Print}, own)
		if shared := first.(*item); shared.entry.Equal(e) {
			own = shared
		}
		items = append(items, own)
	}
	return items
}

func unpack(items []*item) map[string]plan.Entry {
	entries := make(map[string]plan.Entry, len(items))
	for _, it := range items {
		entries[it.object] = it.entry
	}
	return entries
}

// shelved are the entries of a pass that waits for its turn.
type shelved struct{ planned, known, onRouter []*item }

// shelve makes a planned pass small, since every host's is kept until the rollout reaches it.
// Until unshelve, its plan and its books have no entries.
func (p *Pass) shelve(s *shelf) {
	if p.Plan == nil {
		return
	}
	p.shelved = &shelved{s.pack(p.Plan.Entries), s.pack(p.books.entries), s.pack(p.books.onRouter.entries)}
	p.Plan.Entries, p.books.entries, p.books.onRouter.entries = nil, nil, nil
	// A copy lacks the room that a list had to grow.
	p.Plan.Actions, p.Plan.Strays = slices.Clone(p.Plan.Actions), slices.Clone(p.Plan.Strays)
}

// unshelve does nothing to a pass that is not shelved.
func (p *Pass) unshelve() {
	if p.shelved == nil {
		return
	}
	p.Plan.Entries = unpack(p.shelved.planned)
	p.books.entries = unpack(p.shelved.known)
	p.books.onRouter.entries = unpack(p.shelved.onRouter)
	p.shelved = nil
}

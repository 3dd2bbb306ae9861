package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	objects "github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/older"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
)

// This file is for entries that the host's state keeps, because the router has no ledger, or cannot have one.

// readLocal completes the books of a router that has no ledger of the fleet's. The router has read only what its own
// ledgers name, so the state that is returned may be a new one.
func (f *Fleet) readLocal(
	ctx context.Context, p *Pass, router *Router, query transact.Query, now *transact.State, remembered *memory,
) (_ *transact.State, err error) {
	b := p.books
	var records []older.Record
	if remembered.Format == 0 && b.onRouter.entries == nil && len(b.taken) == 0 {
		if records, err = older.ReadRecords(ctx, p.state, p.Manifest); err != nil {
			return nil, err
		}
	}
	if records == nil {
		p.Status.Edited = nil
	}
	if b.local = b.local || records != nil; !b.local {
		return now, nil
	}
	wider := query.With(sortedKeys(b.entries)...).With(sortedKeys(remembered.Pending)...)
	for _, r := range records {
		wider = wider.With(r.Object)
	}
	if wider.Size() > query.Size() {
		if now, _, err = router.Read(ctx, wider, ""); err != nil {
			return nil, err
		}
	}
	b.entries = withWritten(b.entries, remembered.Pending, now)
	if records != nil {
		f.convert(p, records, now)
	}
	// What was first found in one kind of listing would all look changed in the other.
	if remembered.Typed != b.typed {
		maps.DeleteFunc(b.entries, func(object string, _ plan.Entry) bool { return isOf(objects.Found, object) })
	}
	for _, object := range sortedKeys(b.entries) {
		if scope := older.Hides(now, object); scope != "" && b.entries[object].Deletes() {
			return nil, fmt.Errorf("%s: the token lacks %s", b.entries[object].Resource, scope)
		}
	}
	return now, nil
}

func isOf(kind, object string) bool { return strings.HasPrefix(object, kind+" ") }

func (f *Fleet) convert(p *Pass, records []older.Record, now *transact.State) {
	c := older.Conversion{Manifest: p.Manifest, Router: now, Secrets: p.binding.Secrets, Edited: p.Status.Edited}
	entries, warnings := c.Entries(records)
	maps.DeleteFunc(entries, func(object string, _ plan.Entry) bool {
		_, taken := p.books.foreign[object]
		return taken
	})
	// If this very manifest was applied, then what differs was changed on the router.
	if s := p.Status; s.Manifest == p.Manifest.Digest && (s.Outcome == Applied || s.Outcome == Converged) {
		for _, r := range p.Manifest.Resources {
			if e, known := entries[r.Object]; known {
				e.Sum = f.planner.SumOf(r)
				entries[r.Object] = e
			}
		}
	}
	p.books.entries = entries
	for _, warning := range warnings {
		p.warn("%s", warning)
	}
}

// withWritten adds to some entries those of a write that may or may not have happened, as far as the router has
// their objects. An option that either names stays the fleet's to remove.
func withWritten(entries, pending map[string]plan.Entry, now *transact.State) map[string]plan.Entry {
	all := maps.Clone(entries)
	for object, e := range pending {
		if !older.Has(now, object) && older.Hides(now, object) == "" {
			continue
		}
		e.Anonymous = false // it was found by its name
		if was, known := entries[object]; known {
			e.Made, e.Sum, e.Secrets = e.Made || was.Made, was.Sum, was.Secrets
			e.Set = slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Set, e.Set))))
		}
		all[object] = e
	}
	return all
}

// planFor is Planner.Make, for a daemon of any age.
func (f *Fleet) planFor(router *Router, in plan.Input) (*plan.Plan, error) {
	if router.older == nil {
		return f.planner.Make(in)
	}
	if err := router.older.Admit(in.Manifest); err != nil {
		return nil, err
	}
	made, err := f.planner.Make(in)
	if err == nil {
		router.older.Adapt(made)
	}
	return made, err
}

// announce notes, before a write to a router that has no ledger, the entries that will be true after it. However
// the run ends, the next then knows what it has made.
func (x *execution) announce(ctx context.Context, entries map[string]plan.Entry) error {
	x.pending = entries
	return x.pass.rememberWith(ctx, x.pass.books.entries, entries)
}

// retract follows a failure on a router that has no ledger. Of what was announced, it keeps what the router has.
func (x *execution) retract(ctx context.Context, e ending) ending {
	if x.pending == nil {
		return e
	}
	ctx = context.WithoutCancel(ctx)
	entries, pending := x.pass.books.entries, maps.Clone(x.pending)
	switch {
	case !x.wrote || e.outcome == RolledBack && !x.unguarded:
		e.err = errors.Join(e.err, x.pass.remember(ctx, entries))
		return e
	case e.outcome == RolledBack:
		maps.DeleteFunc(pending, func(object string, _ plan.Entry) bool { return isOf(objects.SectionObject, object) })
		e.outcome = Partial
		e.err = fmt.Errorf("%w\nThe changes of uci were rolled back, and those that are not guarded stay", e.err)
	}
	// If the window may still be open, or the router does not answer, the next run finds out.
	now, _, err := x.link.Before.Read(ctx, transact.Query{}.With(sortedKeys(pending)...), "")
	if err == nil && now.Window == nil {
		entries, pending = withWritten(entries, pending, now), nil
	}
	e.err = errors.Join(e.err, x.pass.rememberWith(ctx, entries, pending))
	return e
}

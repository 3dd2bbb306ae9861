package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// importRecord has no hash, so the next plan compares it with its configuration.
func (w *walk) importRecord(t *Task, id string) (*state.Record, error) {
	typ, err := w.typeOf(w.calls, t)
	if err != nil {
		return nil, err
	}
	o, warnings, err := typ.Import(w.calls, id)
	w.warn(t.Addr, warnings...)
	if err != nil {
		return nil, fmt.Errorf("import: %w", err)
	}
	return w.recordOf(t, o, "")
}

// guessRecord returns nil if there is no such object.
func (w *walk) guessRecord(t *Task, guess cty.Value) (*state.Record, error) {
	typ, err := w.typeOf(w.calls, t)
	if err != nil {
		return nil, err
	}
	o, _, err := typ.Read(w.calls, plugin.Object{Value: guess})
	if err != nil || o.Value.IsNull() {
		return nil, err
	}
	return w.recordOf(t, o, "")
}

// Import stores a record for a declared resource that exists already.
func (e *Engine) Import(ctx context.Context, addr, id string) error {
	i := slices.IndexFunc(e.Spec.Tasks, func(t *Task) bool { return t.Addr == addr && t.Mode == Managed })
	if i < 0 {
		return fmt.Errorf("no resource %s is declared", addr)
	}
	records, err := e.settledRecords(ctx)
	if err != nil {
		return err
	}
	w, txn := e.newWalk(ctx), e.Origin.Begin("import")
	defer w.close()
	if err := w.prepare(ctx, records, e.Spec.Tasks[i].Instance); err != nil {
		return err
	}
	return e.State.Edit(ctx, txn, []string{addr}, func() error {
		if r, err := e.State.Record(ctx, addr); r != nil || err != nil {
			return cmp.Or(err, fmt.Errorf(`%s has a record already; "pravo state rm" forgets it`, addr))
		}
		r, err := w.importRecord(e.Spec.Tasks[i], id)
		if err != nil {
			return err
		}
		txn.Summary = "imported " + addr
		return e.State.Replace(w.calls, txn, "import", nil, r)
	})
}

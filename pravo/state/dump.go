package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Dump is a whole state as one document, for a backup or a move to another backend.
type Dump struct {
	Meta      Meta              `json:"meta"`
	Resources []*Record         `json:"resources"`
	Outputs   map[string]Output `json:"outputs"`
	Windows   []*Window         `json:"windows,omitempty"`
}

// Pull reads the whole state.
func (s *State) Pull(ctx context.Context) (*Dump, error) {
	records, recordsErr := s.Records(ctx)
	outputs, outputsErr := s.Outputs(ctx)
	windows, err := s.Windows(ctx)
	d := &Dump{Meta: s.Meta(), Resources: []*Record{}, Outputs: outputs, Windows: windows}
	for _, addr := range slices.Sorted(maps.Keys(records)) {
		d.Resources = append(d.Resources, records[addr])
	}
	return d, errors.Join(recordsErr, outputsErr, err)
}

// Push makes the state what a dump holds. Without force, it refuses to lose anything.
func (s *State) Push(ctx context.Context, t *Txn, d *Dump, force bool) error {
	pushed := map[string]*Record{}
	for _, r := range d.Resources {
		if r == nil || !r.whole() {
			return errors.New("the dump holds a record that is not whole")
		}
		pushed[r.Addr] = r
	}
	if d.Meta.Format < 1 || d.Meta.Format > Format {
		return fmt.Errorf("the dump has format %d, and this pravo reads 1 to %d", d.Meta.Format, Format)
	}
	if err := s.prepare(ctx, d.Meta.Lineage); err != nil {
		return err
	}
	was, err := s.Pull(ctx)
	if err != nil {
		return err
	}
	for _, r := range was.Resources {
		revision, _ := pushed[r.Addr].Stamp()
		if !force && (revision < r.Revision || d.Meta.Lineage != was.Meta.Lineage) {
			return fmt.Errorf("the dump is of another state, or older than this one at %s; --force overwrites it",
				r.Addr)
		}
		if revision == 0 {
			pushed[r.Addr] = nil
		}
	}
	addrs := slices.Collect(maps.Keys(pushed))
	return s.Edit(ctx, t, addrs, func() error { return s.overwrite(ctx, t, pushed, was, d) })
}

func (s *State) overwrite(ctx context.Context, t *Txn, pushed map[string]*Record, was, d *Dump) error {
	for addr, next := range pushed {
		now, err := s.Record(ctx, addr)
		if err == nil && (now != nil || next != nil) {
			err = s.Replace(ctx, t, "push", now, next)
		}
		if err != nil {
			return err
		}
	}
	for _, w := range d.Windows {
		if err := s.SaveWindow(ctx, w); err != nil {
			return err
		}
	}
	outputs := map[string]*Output{}
	for name := range was.Outputs {
		outputs[name] = nil
	}
	for name, o := range d.Outputs {
		outputs[name] = &o
	}
	return s.MergeOutputs(ctx, t, outputs)
}

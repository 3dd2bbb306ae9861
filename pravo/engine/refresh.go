package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// A Refresh says which records a plan compares with their objects.
type Refresh string

// The modes of refresh.
const (
	// RefreshAge reads the expired records of the tasks that are planned and of their
	// inputs, and those that have an age of their own.
	RefreshAge     Refresh = "age"
	RefreshExpired Refresh = "expired"
	RefreshAll     Refresh = "all"
	RefreshNone    Refresh = "false"
)

// A node is one address through all the walks of a plan.
type node struct {
	task *Task // nil if it is not declared
	// stored is the record in the state, which after a move has another address.
	stored   *state.Record
	imported bool

	mu sync.Mutex
	// record is as the plan has it, and may be nil.
	record *state.Record
	// read means compared in this plan.
	read bool
	// recorded is the value that a read found outdated.
	recorded cty.Value
	warnings []string
}

func (n *node) current() *state.Record {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.record
}

// Expired reports whether a record is older than its task allows. The task may be nil.
func (s *Spec) Expired(t *Task, r *state.Record, now time.Time) bool {
	age := s.Refresh
	if t != nil && t.Lifecycle.Refresh != nil {
		age = *t.Lifecycle.Refresh
	}
	return age == 0 || r.RefreshedAt.IsZero() || now.Sub(r.RefreshedAt) > time.Duration(age)
}

// due reports whether a record must be read. wanted is set for a task that is planned, and its inputs.
func (p *planner) due(t *Task, r *state.Record, wanted bool) bool {
	config, digest := p.processOf(t.Instance).settings()
	leftOut := p.Only != nil && !slices.Contains(p.Only, r.Addr)
	if p.Refresh == RefreshNone || leftOut || !config.IsWhollyKnown() {
		return false
	}
	lock := p.locks[r.Addr]
	writerDied := lock != nil && lock.Stale()
	reconfigured := r.ProviderConfig != digest && t.Instance.Task != nil
	if p.Refresh == RefreshAll || r.RefreshedAt.IsZero() || writerDied || reconfigured {
		return true
	}
	return p.Spec.Expired(t, r, p.now) && (wanted || p.Refresh == RefreshExpired || t.Lifecycle.Refresh != nil)
}

// refresh reads a record once, if it is due, and reports whether this call found drift.
func (p *planner) refresh(t *Task, n *node, wanted bool) (drifted bool, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.read || n.record == nil || n.record.Gone || t.Mode != Managed || !p.due(t, n.record, wanted) {
		return false, nil
	}
	typ, err := p.typeOf(p.calls, t)
	if err != nil {
		return false, err
	}
	was, err := p.objectOf(p.calls, t, n.record, n.record.Object)
	if err != nil {
		return false, err
	}
	now, warnings, err := typ.Read(p.calls, was)
	if err != nil {
		return false, err
	}
	next, err := p.afterRead(t, n.record, was, now)
	if drifted = !now.Value.RawEquals(was.Value); drifted {
		n.recorded = was.Value
	}
	n.record, n.read, n.warnings = next, true, warnings
	return drifted, err
}

// afterRead returns a copy of the record, marked if the object has changed. One that has gone keeps its attributes.
func (e *Engine) afterRead(t *Task, r *state.Record, was, now plugin.Object) (_ *state.Record, err error) {
	next := *r
	next.RefreshedAt = state.Now()
	if t.Instance.Task != nil {
		_, next.ProviderConfig = e.processOf(t.Instance).settings()
	}
	if !now.Value.RawEquals(was.Value) {
		next.Revision++
		next.DriftedAt = next.RefreshedAt
		next.Gone = now.Value.IsNull()
	}
	if !next.Gone {
		next.Object, err = storedObject(t, now)
	}
	return &next, err
}

// refreshInputs reads what a planned task is made from.
func (p *planner) refreshInputs(t *Task) error {
	for _, input := range inputs(t) {
		drifted, err := p.refresh(input, p.nodes[input.Addr], true)
		if err != nil {
			return fmt.Errorf("read its input %s: %w", input.Addr, err)
		}
		if drifted {
			p.again.Store(true)
		}
	}
	return nil
}

// storeReads leaves alone a record that is locked, or has been written since it was loaded.
func (p *planner) storeReads() error {
	g := graph.Graph[*node]{Deps: func(*node) []*node { return nil }}
	for addr, n := range p.nodes {
		if p.Dry || !n.read || n.stored == nil || n.stored.Addr != addr {
			continue
		}
		if lock := p.locks[addr]; lock == nil || lock.Stale() {
			g.Nodes = append(g.Nodes, n)
		}
	}
	_, err := g.Walk(p.calls, graph.Pace{Parallel: 32}, func(n *node) error {
		next := *n.record
		next.Dependencies = n.stored.Dependencies // moves are not stored yet
		err := p.State.SaveRefreshed(p.calls, &next)
		if err == nil {
			n.stored = &next
		} else if errors.Is(err, state.ErrConflict) {
			return nil
		}
		return err
	})
	return err
}

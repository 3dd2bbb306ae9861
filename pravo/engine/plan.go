package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// PlanOptions are those of one plan.
type PlanOptions struct {
	Refresh Refresh
	// Full skips nothing.
	Full    bool
	Destroy bool
	Replace []string
	// Only, unless nil, limits reads to these addresses.
	Only []string
	// Dry stores nothing, not even what the reads found.
	Dry bool
}

// A planner is one plan in the making.
type planner struct {
	*walk
	PlanOptions
	now time.Time
	// nodes has one for each recorded task, and for each record.
	nodes map[string]*node
	// locks are by address.
	locks map[string]*state.Lock
	// again is set when a read has outdated what a walk has used.
	again   atomic.Bool
	changes map[string]*Change // of this walk; under walk.mu
}

// Plan writes only what its reads find. Moves and imports wait for the apply.
func (e *Engine) Plan(ctx context.Context, options PlanOptions) (*Plan, error) {
	options.Refresh = cmp.Or(options.Refresh, RefreshAge)
	records, err := e.settledRecords(ctx)
	if err != nil {
		return nil, err
	}
	tasks := len(slices.DeleteFunc(slices.Clone(e.Spec.Tasks), func(t *Task) bool { return !t.counted() }))
	e.Log.Debug("state opened", "backend", e.State.Kind, "location", e.State.Location, "nodes", len(records))
	e.Log.Debug("plan", "refresh", options.Refresh, "full", options.Full, "destroy", options.Destroy, "tasks", tasks)
	p := &planner{walk: e.newWalk(ctx), PlanOptions: options, now: time.Now()}
	defer func() { p.close() }()
	if err := p.load(records); err != nil {
		return nil, err
	}
	e.Log.Debug("graph built", "tasks", tasks)
	err = p.pass(ctx)
	for err == nil && p.again.Swap(false) {
		p.close()
		p.walk = e.newWalk(ctx)
		err = p.pass(ctx)
	}
	if err == nil {
		err = p.planRemovals(ctx)
	}
	if err = errors.Join(err, p.storeReads()); err != nil {
		return nil, err
	}
	return p.assemble()
}

func (p *planner) load(records map[string]*state.Record) error {
	p.nodes, p.locks = map[string]*node{}, map[string]*state.Lock{}
	for addr, r := range records {
		p.nodes[addr] = &node{stored: r, record: r}
	}
	if err := p.stageMoves(); err != nil {
		return err
	}
	for _, t := range p.Spec.Tasks {
		if t.recorded() && p.nodes[t.Addr] == nil {
			p.nodes[t.Addr] = new(node)
		}
		if t.recorded() {
			p.nodes[t.Addr].task = t
		}
	}
	for _, addr := range p.Replace {
		if n := p.nodes[addr]; n == nil || n.task == nil || n.task.Mode != Managed {
			return fmt.Errorf("--replace %s: there is no such resource", addr)
		}
	}
	locks, err := p.State.Locks(p.calls)
	for _, l := range locks {
		p.locks[l.Addr] = l
	}
	return err
}

// pass plans the declared tasks. A destroy needs only their providers.
func (p *planner) pass(ctx context.Context) error {
	g := p.Spec.Graph()
	p.changes = map[string]*Change{}
	if p.Destroy {
		g = g.Only(slices.DeleteFunc(slices.Clone(g.Nodes), func(t *Task) bool { return t.Mode != Provider })...)
	}
	_, err := p.run(ctx, g, false, func(t *Task) error {
		if p.Destroy && t.recorded() {
			return p.standIn(t, p.nodes[t.Addr].record)
		}
		return p.logged(t, p.planTask)
	})
	return err
}

func (p *planner) planTask(t *Task) (*Change, error) {
	switch t.Mode {
	case Managed:
		return p.planResource(t)
	case Data:
		return p.planData(t)
	default:
		done, err := p.runUnrecorded(t)
		if !t.counted() {
			return nil, err
		}
		c := newChange(t, Invoke)
		if t.Mode == Ephemeral {
			c.Action = Open
		}
		c.Deferred = !done
		return c, err
	}
}

// logged keeps the change that plan makes, if any.
func (p *planner) logged(t *Task, plan func(*Task) (*Change, error)) error {
	began := time.Now()
	c, err := plan(t)
	if err != nil || c == nil {
		p.logTask(t, "plan", began, nil, err)
		return err
	}
	p.logTask(t, "plan", began, c, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changes[t.Addr] = c
	return nil
}

func (w *walk) logTask(t *Task, phase string, began time.Time, c *Change, err error) {
	if !w.Log.Enabled(w.calls, slog.LevelDebug) || err == nil && c == nil {
		return
	}
	outcome := "ok"
	if errors.Is(err, plugin.ErrNoAnswer) && phase == "apply" {
		outcome = "unsettled"
	} else if err != nil {
		outcome = "error"
	}
	line := []slog.Attr{slog.String("addr", t.Addr), slog.String("phase", phase), slog.String("outcome", outcome)}
	if c != nil {
		line = append(line, slog.String("action", string(c.Action)))
	}
	if c != nil && phase == "plan" {
		line = append(line, c.logFlags()...)
	}
	line = append(line, slog.Duration("took", time.Since(began).Round(time.Microsecond)))
	if c != nil && c.Reasons != nil {
		line = append(line, slog.String("why", strings.Join(c.Reasons, "; ")))
	}
	w.Log.LogAttrs(w.calls, slog.LevelDebug, "task", line...)
}

func (c *Change) logFlags() (flags []slog.Attr) {
	if c.Skipped {
		flags = append(flags, slog.Bool("skipped", true))
	}
	if c.Refreshed {
		flags = append(flags, slog.Bool("refreshed", true))
	}
	if c.unread {
		flags = append(flags, slog.Bool("unread", true))
	}
	return flags
}

func newChange(t *Task, action Action) *Change {
	return &Change{task: t, Subject: Subject{
		Addr:         t.Addr,
		Mode:         t.Mode,
		Type:         t.Type,
		Name:         t.Name,
		Action:       action,
		Provider:     t.Instance.Key,
		Dependencies: addrsOf(inputs(t)),
	}}
}

// planRemovals plans the records that are not declared, or in a destroy all.
func (p *planner) planRemovals(ctx context.Context) error {
	g := graph.Graph[*Task]{Deps: func(*Task) []*Task { return nil }}
	for _, addr := range slices.Sorted(maps.Keys(p.nodes)) {
		if n := p.nodes[addr]; n.record != nil && (n.task == nil || p.Destroy) {
			if p.Spec.Hides != nil && !p.Destroy {
				if err := p.Spec.Hides(addr); err != nil {
					return err
				}
			}
			g.Nodes = append(g.Nodes, &Task{Addr: addr})
		}
	}
	_, err := p.run(ctx, g, false, func(t *Task) error { return p.logged(t, p.planRemoval) })
	return err
}

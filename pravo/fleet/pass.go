package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/policy"
	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/uapi/client"
)

const (
	// observers is high, as an offline router holds one for as long as it takes to give up.
	observers = 64
	// planners bounds the provider processes of a plan.
	planners = 6
	// lookEvery bounds how often a look that finds nothing new is written down.
	lookEvery = time.Hour
)

// A Fleet is a repository with its routers and their states.
type Fleet struct {
	Repository *Repository
	Revision   Revision
	Bindings   map[string]*Binding
	// Provider runs without UAPI_ variables: no host may fall back on a default address.
	Provider  *plugin.Provider
	OpenState func(ctx context.Context, host string) (*state.State, error)
	Origin    state.Origin
	Log       *slog.Logger
	// HideOld, unless nil, is true of the hosts whose plans must not show the router's raw options.
	HideOld func(host string) bool
	// Progress, unless nil, is told of each step, from many goroutines.
	Progress func(Event)
	// Started, unless nil, is given each engine before it applies.
	Started func(*engine.Engine)
}

// WithoutDefaults returns the provider as a Fleet needs it.
func WithoutDefaults(p *plugin.Provider) *plugin.Provider {
	own := *p
	own.Env = slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return strings.HasPrefix(entry, "UAPI_") })
	return &own
}

func (f *Fleet) host() routers.Host { return routers.Host{Dir: f.Provider.Dir, Env: f.Provider.Env} }

// An Event is a host's step, or with an Outcome its end.
type Event struct {
	Host    string  `json:"host"`
	Step    string  `json:"step,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
}

func (f *Fleet) tell(e Event) {
	if f.Progress != nil {
		f.Progress(e)
	}
}

// A Pass is one host on its way from manifest to outcome.
type Pass struct {
	Report
	manifest *Manifest
	binding  *Binding
	state    *state.State
	status   *Status
	// engine and plan are nil if the seal has shown that there is nothing to do.
	engine *engine.Engine
	plan   *engine.Plan
}

func parallel(n, limit int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // none fails
}

// Plan resolves every host before it asks any router, and writes to none. A host's own failure is in its report.
func (f *Fleet) Plan(ctx context.Context, hosts []*Host) ([]*Pass, error) {
	manifests, err := f.Repository.Resolve(hosts...)
	if err != nil {
		return nil, err
	}
	passes, turns := make([]*Pass, len(hosts)), make(chan struct{}, planners)
	parallel(len(hosts), observers, func(i int) {
		m := manifests[i]
		p := &Pass{manifest: m, binding: f.Bindings[m.Host.Name], Report: Report{Host: m.Host.Name, Revision: f.Revision, Manifest: m.Digest, Actions: []Action{}}}
		if passes[i], p.Outcome = p, Unbound; p.binding == nil {
			return
		}
		f.tell(Event{Host: p.Host, Step: "observing"})
		if err := f.look(ctx, p, turns); err != nil {
			p.fail(cmp.Or(map[bool]Outcome{true: Offline}[p.Outcome == Offline], Failed), err)
			p.noteFailedLook(ctx)
		}
		f.tell(Event{Host: p.Host, Outcome: p.Outcome})
	})
	return passes, context.Cause(ctx)
}

func (p *Pass) fail(outcome Outcome, err error) {
	p.Outcome, p.Error = outcome, err.Error()
	for _, name := range p.manifest.secrets() {
		if value := p.binding.Secrets[name]; value != "" {
			p.Error = strings.ReplaceAll(p.Error, value, "(sensitive)")
		}
	}
}

// instructions is all but the router that decides a plan.
func (p *Pass) instructions(providerVersion string) (string, error) {
	if err := p.binding.Check(); err != nil {
		return "", err
	}
	var values []string
	for _, name := range p.manifest.secrets() {
		if values = append(values, p.binding.Secrets[name]); p.binding.Secrets[name] == "" {
			return "", fmt.Errorf("its binding has no secret %s", name)
		}
	}
	return fmt.Sprintln(p.Manifest, p.binding.Endpoint, providerVersion, p.state.Meta().Lineage, versionOf(p.binding.Token, values...)), nil
}

func (f *Fleet) connect(b *Binding) (*client.Client, error) {
	return f.host().Connect(b.config(f.Provider.Schemas.Provider), "")
}

// look observes the router, and plans unless it is byte for byte as when its plan was last empty.
func (f *Fleet) look(ctx context.Context, p *Pass, turns chan struct{}) (err error) {
	if p.state, err = f.OpenState(ctx, p.Host); err != nil {
		return err
	}
	if p.status, err = readStatus(ctx, p.state, p.Host); err != nil {
		return err
	}
	instructions, err := p.instructions(f.Provider.Version)
	if err != nil {
		return err
	}
	router, err := f.connect(p.binding)
	if err != nil {
		return err
	}
	defer router.Close()
	seen, err := observe(ctx, router, p.manifest.listings())
	if err != nil {
		if offline(err) {
			p.Outcome = Offline
		}
		return err
	}
	before := *p.status
	if p.Outcome, p.Actions, p.engine, p.plan = Converged, unchanged(p.manifest), nil, nil; seen.sum(instructions) != p.status.Seal {
		turns <- struct{}{}
		defer func() { <-turns }()
		if err := f.compare(ctx, p, router, seen, instructions); err != nil {
			return err
		}
	}
	p.count()
	return p.noteLook(ctx, before)
}

// compare plans, and seals what it has seen if the plan has nothing to write.
func (f *Fleet) compare(ctx context.Context, p *Pass, router *client.Client, seen observation, instructions string) error {
	p.status.Seal = ""
	salt, err := saltOf(ctx, router)
	if err != nil {
		return err
	}
	for settled := false; ; settled = true {
		left, leftErr := p.state.Windows(ctx)
		records, err := p.state.Records(ctx)
		if err = cmp.Or(leftErr, err); err != nil {
			return err
		}
		if err := f.planOnce(ctx, p, f.translate(p, seen, salt, records)); err != nil {
			return err
		}
		writes := slices.ContainsFunc(p.plan.Changes, func(c *engine.Change) bool { return c.Writes })
		if writes && (len(left) == 0 || settled) {
			return nil
		}
		again, err := observe(ctx, router, p.manifest.listings())
		if err != nil {
			return err
		}
		if len(left) == 0 && again.sum(instructions) == seen.sum(instructions) {
			p.status.Seal = seen.sum(instructions)
		}
		// Settling the window of a run that was killed has changed both router and records.
		if seen = again; len(left) == 0 || settled {
			return nil
		}
	}
}

func (f *Fleet) planOnce(ctx context.Context, p *Pass, x *translation) (err error) {
	var mu sync.Mutex
	p.engine = &engine.Engine{
		Spec: x.spec, State: p.state, Origin: f.Origin, Log: f.Log.With("host", p.Host),
		Undeclared: func(source string) (*engine.Instance, error) {
			return nil, fmt.Errorf("its state has a record of %s", source)
		},
		Report: func(e engine.Event) {
			mu.Lock()
			defer mu.Unlock()
			if e.Kind == "warning" && !slices.Contains(p.Warnings, e.Message) {
				p.Warnings = append(p.Warnings, e.Message)
			} else if e.Kind == "guard" || e.Phase == "start" {
				f.tell(Event{Host: p.Host, Step: cmp.Or(e.Message, e.Kind+" "+e.Addr)})
			}
		},
	}
	defer p.engine.Close()
	if p.plan, err = p.engine.Plan(ctx, engine.PlanOptions{Refresh: engine.RefreshAll, Dry: true}); err != nil {
		return err
	}
	p.Outcome, p.Guard = Converged, nil
	if p.Actions = x.actions(p.plan, f.HideOld != nil && f.HideOld(p.Host)); len(p.Changes()) > 0 {
		p.Outcome = Planned
	}
	if len(p.plan.Guards) > 0 && p.Outcome == Planned {
		p.Guard = &p.plan.Guards[0]
	}
	return nil
}

// noteLook writes only what is news.
func (p *Pass) noteLook(ctx context.Context, before Status) error {
	p.status.Drift, p.status.Unseen = p.changed(), ""
	if before.Seal == p.status.Seal && before.Unseen == "" && slices.Equal(before.Drift, p.status.Drift) && time.Since(before.CheckedAt) < lookEvery {
		return nil
	}
	p.status.CheckedAt = state.Now()
	return p.status.save(ctx, p.state, false)
}

func (p *Pass) noteFailedLook(ctx context.Context) {
	if p.status != nil && p.status.Unseen != p.Outcome && ctx.Err() == nil {
		p.status.Unseen = p.Outcome
		_ = p.status.save(ctx, p.state, false) // the pass has failed already
	}
}

// Judge returns the first violation. Each host that has changes is judged by itself.
func Judge(passes []*Pass, policies []*policy.Policy) error {
	for _, p := range passes {
		if p.Outcome != Planned || len(policies) == 0 {
			continue
		}
		document, err := json.Marshal(p.plan.Document(true))
		for _, rule := range policies {
			if err == nil {
				err = rule.Judge(document)
			}
		}
		if err != nil {
			return fmt.Errorf("host %s: %w", p.Host, err)
		}
	}
	return nil
}

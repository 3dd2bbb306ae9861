package routers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/wayin"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// A target is a uci package that a change writes to.
type target struct {
	pkg, scope string
	reloads    []string
}

// targetsOf is nil for a change to something other than uci.
func targetsOf(c *engine.Change) (targets []target) {
	if r := Resource(strings.TrimSuffix(c.Type, "_order")); r != nil {
		return []target{{r.Package, string(r.Scope()), r.Reloads}}
	}
	for _, v := range []engine.Value{c.Prior, c.Config} {
		if pkg := text(v.Value, "package"); c.Type == "uapi_uci_section" && pkg != "" && pkg != "uapi" {
			t := target{pkg, "raw:" + pkg, []string{pkg}}
			if same := resources.OfPackage(pkg); len(same) > 0 {
				t.reloads = same[0].Reloads
			}
			targets = append(targets, t)
		}
	}
	return targets
}

// serviceGrace lets a daemon that cannot use its new configuration die before it is looked at.
const serviceGrace = 3 * time.Second

// Preview implements engine.Guard.
func (g *guard) Preview(ctx context.Context, changes []*engine.Change) (engine.Preview, error) {
	p := engine.Preview{Packages: []string{}, Services: []string{}}
	var optional []string
	uncovered := g.uncovered(ctx, changes)
	for _, c := range changes {
		if c.Type == "uapi_uci_section" && !member(c.Config.Value, "package").IsKnown() {
			return p, fmt.Errorf("%s: its package must be known at the plan, so that it can be guarded", c.Addr)
		}
		targets := targetsOf(c)
		kind, isOther := others[c.Type]
		c.Last = removesPackage(c)
		covered := isOther && !uncovered[kind.scope] && !c.Last && !replacesPackage(c, changes)
		c.Unguarded = targets == nil && !covered
		if covered {
			p.Covers = append(p.Covers, kind.name)
			p.Services = append(p.Services, readersOf(c)...)
		}
		if c.Type == "uapi_service" {
			c.Grace = serviceGrace
		}
		for _, t := range targets {
			p.Packages = append(p.Packages, t.pkg)
			for _, service := range t.reloads {
				if name, ok := strings.CutSuffix(service, "?"); ok {
					optional = append(optional, name)
				} else {
					p.Services = append(p.Services, name)
				}
			}
		}
	}
	p.Services = append(p.Services, g.installed(ctx, optional)...)
	if err := g.judge(ctx, changes, &p); err != nil {
		p.Verdict, p.Reason = "unknown", err.Error()
	}
	// In JSON these two are lists even if they are empty.
	p.Packages = append([]string{}, sortedSet(p.Packages)...)
	p.Services = append([]string{}, sortedSet(p.Services)...)
	p.Covers = sortedSet(p.Covers)
	return p, nil
}

// judge gives the verdict, or returns why there is none. A dry run sees only uci, so its "safe" is not the last word.
func (g *guard) judge(ctx context.Context, changes []*engine.Change, p *engine.Preview) error {
	if len(p.Packages) > 0 {
		if err := g.foresee(ctx, changes, p); err != nil || p.Verdict != "safe" {
			return err
		}
	}
	if len(p.Packages)+len(p.Covers) == 0 {
		return nil
	}
	return g.unforeseeable(ctx, changes)
}

// installed returns those of the services that the router has, or all of them if it will not say.
func (g *guard) installed(ctx context.Context, services []string) []string {
	if services == nil {
		return nil
	}
	c, err := g.Connect(g.config)
	if err != nil {
		return services
	}
	defer c.Close()
	type script struct{ Name string }
	var scripts []script
	resp, err := c.Do(ctx, client.Request{Method: http.MethodGet, Path: "/services"})
	if err != nil || json.Unmarshal(resp.Body, &scripts) != nil {
		return services
	}
	return slices.DeleteFunc(services, func(name string) bool { return !slices.Contains(scripts, script{name}) })
}

// maxBatch is the most operations that the router takes at once.
const maxBatch = 50

type operation struct {
	Method string                     `json:"method"`
	Path   string                     `json:"path"`
	Body   map[string]json.RawMessage `json:"body,omitempty"`
}

// foresee asks the router for its verdict, with a dry run of the changes.
func (g *guard) foresee(ctx context.Context, changes []*engine.Change, p *engine.Preview) error {
	c, err := g.Connect(g.config)
	if err != nil {
		return err
	}
	defer c.Close()
	batch, err := rehearse(ctx, c, g.way(), changes)
	if err != nil {
		return err
	}
	if len(batch) == 0 {
		p.Verdict = "safe"
		return nil
	}
	body, err := json.Marshal(map[string][]operation{"operations": batch})
	if err != nil {
		return err
	}
	resp, err := c.Do(ctx, client.Request{Method: http.MethodPost, Path: "/batch?dry_run=1", Body: body})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return fmt.Errorf("the router refused a dry run: %s", refusal.Message)
	} else if err != nil {
		return err
	}
	var answer struct{ Verdict, Section, Reason string }
	err = json.Unmarshal(resp.Body, &answer)
	p.Verdict, p.Section, p.Reason = answer.Verdict, answer.Section, answer.Reason
	return err
}

// rehearse returns the operations that bear on the verdict, in the order of the apply.
func rehearse(
	ctx context.Context, c *client.Client, way wayin.Way, changes []*engine.Change,
) (batch []operation, _ error) {
	matters := func(c *engine.Change) bool {
		return slices.ContainsFunc(targetsOf(c), func(t target) bool { return way.NeedsPackage(t.pkg) })
	}
	// The router refuses to delete an interface unless the pools and queues that name it are mended too.
	deletesInterface := slices.ContainsFunc(changes, func(c *engine.Change) bool {
		return c.Type == "uapi_network_interface" && c.Action != engine.Update && Deletes(c.Prior.Value)
	})
	changes = slices.DeleteFunc(inApplyOrder(changes), func(c *engine.Change) bool {
		mayMend := deletesInterface && Resource(c.Type) != nil && c.Action != engine.Create
		return !matters(c) && !mayMend
	})
	for _, change := range changes {
		if len(changes) > maxBatch || len(batch) > maxBatch {
			break
		}
		more, err := operationsOf(ctx, c, change)
		if err != nil {
			return nil, fmt.Errorf("%s %w", change.Addr, err)
		}
		batch = append(batch, more...)
	}
	if len(changes) > maxBatch || len(batch) > maxBatch {
		return nil, fmt.Errorf("a dry run takes at most %d changes", maxBatch)
	}
	return batch, nil
}

func inApplyOrder(changes []*engine.Change) (ordered []*engine.Change) {
	waiting := map[string]*engine.Change{}
	for _, c := range changes {
		waiting[c.Addr] = c
	}
	var add func(addr string, deletes bool)
	add = func(addr string, deletes bool) {
		if c := waiting[addr]; c != nil && (c.Action == engine.Delete) == deletes {
			delete(waiting, addr)
			for _, dep := range c.Dependencies {
				add(dep, deletes)
			}
			ordered = append(ordered, c)
		}
	}
	for _, deletes := range []bool{false, true} {
		for _, c := range changes {
			add(c.Addr, deletes)
		}
	}
	return ordered
}

func operationsOf(ctx context.Context, router *client.Client, c *engine.Change) (all []operation, _ error) {
	r, prior := Resource(c.Type), c.Prior.Value
	switch {
	case r == nil:
		return nil, errors.New("cannot be part of a dry run")
	case c.Action != engine.Delete && !c.Secrets.IsWhollyKnown():
		return nil, errors.New("has values that are not known until the apply")
	case member(prior, "managed").RawEquals(cty.False):
		return nil, errors.New("is anonymous until the apply")
	}
	path := func(id string) string {
		if r.Singleton() {
			return "/" + r.Path
		}
		return "/" + r.Path + "/" + url.PathEscape(id)
	}
	if c.Action == engine.Update {
		body := bodyOf(r, prior, c.Secrets.Value)
		return []operation{{Method: http.MethodPatch, Path: path(c.Prior.ID()), Body: body}}, nil
	}
	id, deleted := text(c.Config.Value, "id"), ""
	if Deletes(prior) && r.Singleton() {
		all = append(all, operation{Method: http.MethodPatch, Path: path(""), Body: bodyOf(r, prior, cty.NilVal)})
	} else if Deletes(prior) {
		deleted = c.Prior.ID()
		all = append(all, operation{Method: http.MethodDelete, Path: path(deleted)})
	}
	if c.Action == engine.Delete {
		return all, nil
	}
	create := operation{Method: http.MethodPost, Path: "/" + r.Path, Body: bodyOf(r, cty.NilVal, c.Secrets.Value)}
	if r.Singleton() || id != "" && id != deleted && exists(ctx, router, path(id)) {
		create.Method, create.Path = http.MethodPatch, path(id)
	}
	return append(all, create), nil
}

// Deletes reports whether destroying a resource takes it off the router, or only releases it.
func Deletes(state cty.Value) bool {
	choice := text(state, "on_destroy")
	return choice == "delete" || choice == "" && text(state, "origin") == "created"
}

func exists(ctx context.Context, router *client.Client, path string) bool {
	_, err := router.Do(ctx, client.Request{Method: http.MethodGet, Path: path + "?view=stored"})
	return err == nil
}

// bodyOf is the configured fields, and null for those that are no longer configured.
func bodyOf(r *resources.Resource, prior, config cty.Value) map[string]json.RawMessage {
	body, objects := map[string]json.RawMessage{"id": nil}, map[string]map[string]json.RawMessage{}
	if id := member(config, "id"); !id.IsNull() {
		body["id"] = engine.Value{Value: id}.JSON()
	}
	for i := range r.Fields {
		f := &r.Fields[i]
		value := member(config, f.Name)
		if value.IsNull() && f.Secret {
			value = member(config, f.Name+"_wo")
		}
		if f.ReadOnly() || value.IsNull() && member(prior, f.Name).IsNull() {
			continue
		}
		data := engine.Value{Value: value}.JSON()
		digits := strings.Trim(string(data), `"`)
		numeric := digits != "" && strings.Trim(digits, "0123456789") == ""
		if f.Kind == resources.IntOrString && numeric {
			data = json.RawMessage(digits)
		}
		object, key := f.Member()
		if object == "" {
			body[key] = data
			continue
		}
		if objects[object] == nil {
			objects[object] = map[string]json.RawMessage{}
		}
		objects[object][key] = data
		body[object], _ = json.Marshal(objects[object]) //nolint:errchkjson // Its members are JSON.
	}
	if extra := extraOf(prior, config); len(extra) > 0 {
		body["extra"], _ = json.Marshal(extra) //nolint:errchkjson // Its members are JSON.
	}
	return body
}

// extraOf is the configured options of extra, and null for those that are no longer configured.
func extraOf(prior, config cty.Value) map[string]json.RawMessage {
	entries := func(of cty.Value, holders ...string) map[string]cty.Value {
		all := map[string]cty.Value{}
		for _, holder := range holders {
			if options := member(of, holder); !options.IsNull() {
				maps.Copy(all, options.AsValueMap())
			}
		}
		return all
	}
	extra := map[string]json.RawMessage{}
	for name := range entries(prior, "extra", "extra_lists", "extra_secrets_digest") {
		extra[name] = json.RawMessage("null")
	}
	for name, value := range entries(config, "extra", "extra_lists", "extra_secrets", "extra_secrets_wo") {
		extra[name] = engine.Value{Value: value}.JSON()
	}
	return extra
}

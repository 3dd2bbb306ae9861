package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// A process is an instance at run time. It starts when it is first needed.
type process struct {
	*Instance
	engine *Engine

	mu sync.Mutex
	// config is what it should have, and given what client was configured with.
	config, given cty.Value
	digest        string
	client        *plugin.Client
	err           error
}

func (e *Engine) processOf(i *Instance) *process {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.processes == nil {
		e.processes = map[*Instance]*process{}
	}
	if e.processes[i] == nil {
		e.processes[i] = &process{Instance: i, engine: e, config: i.Schemas.Provider.Unset()}
	}
	return e.processes[i]
}

// set gives the process its configuration for a walk. A secret is no part of the digest.
func (p *process) set(config cty.Value) {
	public, masked := config.AsValueMap(), p.Task.Masked()
	maps.DeleteFunc(public, func(name string, value cty.Value) bool {
		holdsSecret := slices.ContainsFunc(masked, func(path string) bool { return within(path, name) })
		return value.IsNull() || holdsSecret
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config, p.digest = config, hashOf(cty.ObjectVal(public))
}

func (p *process) settings() (config cty.Value, digest string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.config, p.digest
}

// hashOf is "" for a value with unknowns. A null attribute counts as absent, so that
// a provider can gain attributes.
func hashOf(v cty.Value) string {
	if !v.IsWhollyKnown() {
		return ""
	}
	set := v.AsValueMap()
	maps.DeleteFunc(set, func(_ string, value cty.Value) bool { return value.IsNull() })
	data, _ := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(set)}.MarshalJSON() // it is known
	return fmt.Sprintf("%x", sha256.Sum256(data))[:16]
}

// connect starts another process if the configuration has changed, since a provider is configured only once.
func (p *process) connect(ctx context.Context, configured bool) (*plugin.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if configured && p.given != cty.NilVal && !p.given.RawEquals(p.config) {
		p.client, p.given, p.err = nil, cty.NilVal, nil
	}
	if p.client == nil && p.err == nil {
		if p.client, p.err = p.Start(ctx); p.err != nil {
			return nil, p.err
		}
		p.engine.Log.Debug("provider started", "provider", p.Key, "version", p.Version, "path", p.Path)
		p.engine.mu.Lock()
		p.engine.clients = append(p.engine.clients, p.client)
		p.engine.mu.Unlock()
	}
	if configured && p.given == cty.NilVal && p.err == nil {
		warnings, err := p.client.Configure(ctx, p.Schemas.Provider, p.config)
		p.engine.warn(p.Key, warnings...)
		p.given = p.config
		if err != nil {
			p.err = &providerError{p.Key, err}
		}
	}
	return p.client, p.err
}

// A providerError is shared by all the tasks of an instance, and reported once.
type providerError struct {
	key string
	err error
}

func (e *providerError) Error() string { return fmt.Sprintf("provider %s: %v", e.key, e.err) }
func (e *providerError) Unwrap() error { return e.err }

// typeOf returns a task's type on its configured provider.
func (e *Engine) typeOf(ctx context.Context, t *Task) (plugin.Type, error) {
	client, err := e.processOf(t.Instance).connect(ctx, true)
	return plugin.Type{Client: client, Name: t.Type, Schema: t.Schema}, err
}

// instanceFor finds the provider of something that was stored.
func (e *Engine) instanceFor(source, key, addr string) (*Instance, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	stored := source + " " + key + " " + addr
	if i := e.orphans[stored]; i != nil {
		return i, nil
	}
	var found *Instance
	for _, t := range e.Spec.Tasks {
		if i := t.Instance; t.Mode == Provider && i.Source == source {
			if t.Addr == addr || i.Formerly == addr && addr != "" || found == nil && i.Key == key {
				found = i
			}
		}
	}
	var err error
	if found == nil {
		if found, err = e.Undeclared(source); err != nil {
			return nil, err
		}
		found.Key = key
	}
	if e.orphans == nil {
		e.orphans = map[string]*Instance{}
	}
	e.orphans[stored] = found
	return found, nil
}

// taskFor stands in for the task of a record that the spec does not declare.
func (e *Engine) taskFor(r *state.Record) (t *Task, err error) {
	t = &Task{Addr: r.Addr, Name: r.Name, Mode: Mode(r.Mode), Type: r.Type, Sensitive: r.Sensitive}
	if t.Instance, err = e.instanceFor(r.Provider, r.ProviderKey, r.ProviderAddr); err == nil {
		t.Schema, err = t.Instance.Schemas.Resources.Get(r.Type)
	}
	return t, err
}

// Decode returns a record's attributes if that needs no provider.
func Decode(t *Task, r *state.Record) (cty.Value, bool) {
	v, err := ctyjson.Unmarshal(r.Attributes, t.Schema.Type())
	return v, err == nil && r.Type == t.Type && r.SchemaVersion == t.Schema.Version
}

// objectOf returns a stored object in the form that the provider has now.
func (e *Engine) objectOf(ctx context.Context, t *Task, r *state.Record, o state.Object) (plugin.Object, error) {
	v, err := ctyjson.Unmarshal(o.Attributes, t.Schema.Type())
	otherProvider := r.ProviderVersion != t.Instance.Version && t.Mode == Managed
	switch {
	case o.SchemaVersion > t.Schema.Version:
		err = fmt.Errorf("its record was written by provider %s %s, which is newer; upgrade the provider",
			r.Provider, r.ProviderVersion)
	case err != nil || o.SchemaVersion < t.Schema.Version || otherProvider:
		var typ plugin.Type
		if typ, err = e.typeOf(ctx, t); err == nil {
			v, err = typ.Upgrade(ctx, o.SchemaVersion, o.Attributes)
		}
	}
	identity := plugin.Identity{Version: o.IdentityVersion, Value: o.Identity}
	return plugin.Object{Value: v, Private: o.Private, Identity: identity}, err
}

func storedObject(t *Task, o plugin.Object) (state.Object, error) {
	attributes, err := ctyjson.Marshal(o.Value, t.Schema.Type())
	return state.Object{
		SchemaVersion: t.Schema.Version, Attributes: attributes, Private: o.Private,
		Identity: o.Identity.Value, IdentityVersion: o.Identity.Version,
	}, err
}

// recordOf describes an object as just read or written. It has no revision yet.
func (e *Engine) recordOf(t *Task, o plugin.Object, configHash string) (r *state.Record, err error) {
	r = &state.Record{
		Addr:            t.Addr,
		Mode:            string(t.Mode),
		Type:            t.Type,
		Name:            t.Name,
		Sensitive:       t.Masked(),
		Dependencies:    addrsOf(inputs(t)),
		Provider:        t.Instance.Source,
		ProviderKey:     t.Instance.Key,
		ProviderVersion: t.Instance.Version,
		ConfigHash:      configHash,
		RefreshedAt:     state.Now(),
	}
	if t.Instance.Task != nil {
		r.ProviderAddr = t.Instance.Task.Addr
	}
	_, r.ProviderConfig = e.processOf(t.Instance).settings()
	r.Object, err = storedObject(t, o)
	return r, err
}

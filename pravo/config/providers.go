package config

import (
	"cmp"
	"fmt"
	"path"

	"cuelang.org/go/cue"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
)

// A Declaration is what a provider struct says of where its program is.
type Declaration struct {
	// Source is HOST/NAMESPACE/TYPE, and Version a constraint.
	Source, Version, Path, Protocol, Address string
}

func (d *Declaration) fields() map[string]*string {
	return map[string]*string{
		"$version":  &d.Version,
		"$path":     &d.Path,
		"$protocol": &d.Protocol,
		"$address":  &d.Address,
	}
}

// bindProviders makes an instance of each provider struct, and gives every other task its own.
func (r *Root) bindProviders() error {
	bySource, byType := map[string][]*task{}, map[string]int{}
	finder := r.newFinder(true)
	for _, t := range r.tasks {
		if t.Mode != engine.Provider {
			continue
		}
		if t.alias = finder.providerOf(t); t.alias == nil {
			bySource[t.source] = append(bySource[t.source], t)
			byType[path.Base(t.source)]++
		}
	}
	for _, t := range r.tasks {
		var err error
		if t.Mode == engine.Provider && t.alias == nil {
			err = r.instantiate(t, bySource[t.source], byType[path.Base(t.source)] > 1)
		} else if t.Mode == engine.Provider {
			err = r.checkAlias(t)
		}
		if err != nil {
			return err
		}
	}
	for _, t := range r.tasks {
		if t.alias != nil {
			continue
		}
		if t.Mode != engine.Provider && (t.Schema == nil || t.Mode == engine.Call) {
			if err := r.bind(t, bySource[t.source], finder); err != nil {
				return err
			}
		}
		r.Spec.Tasks = append(r.Spec.Tasks, t.Task)
		r.byTask[t.Task] = t
	}
	return nil
}

func (r *Root) instantiate(t *task, siblings []*task, several bool) error {
	d := Declaration{Source: t.source}
	for name, into := range d.fields() {
		if err := r.decodeStrictly(field(t.value, name), into); err != nil {
			return err
		}
	}
	for _, other := range siblings {
		version := textOf(other.value, "$version")
		if version != "" && d.Version != "" && version != d.Version {
			return r.errorAt(t.value, "%s and %s ask for different versions of %s", t.Addr, other.Addr, t.source)
		}
	}
	provider, err := r.Resolve(d)
	if err != nil {
		return err
	}
	t.Instance = &engine.Instance{Provider: provider, Key: path.Base(t.source), Task: t.Task, Formerly: t.formerly}
	t.Schema = provider.Schemas.Provider
	if several {
		t.Instance.Key += "." + t.Addr
	}
	return nil
}

func (t *task) original() *task {
	for range maxDepth {
		t = cmp.Or(t.alias, t)
	}
	return t
}

func (r *Root) checkAlias(t *task) error {
	for selector, member := range members(t.value) {
		theirs := t.alias.value.LookupPath(cue.MakePath(selector))
		if !theirs.Exists() || member.Validate(cue.Concrete(true)) == nil && !member.Equals(theirs) {
			return r.errorAt(member, "%s refers to provider %s, and so may not add %s to its configuration",
				t.Addr, t.alias.Addr, selector)
		}
	}
	return nil
}

func (r *Root) bind(t *task, candidates []*task, finder *finder) (err error) {
	var provider *task
	if len(candidates) == 1 { // there is no choice, and finding out is the larger part of the cost
		provider = candidates[0]
	} else if provider = finder.providerOf(t); provider == nil || provider.original().Instance == nil {
		return r.errorAt(t.value, "%s was not built through a provider: "+
			"write it as $p.#Resource.TYPE, where $p is a regular field", t.Addr)
	}
	t.Instance = provider.original().Instance
	schemas := t.Instance.Schemas
	if t.Mode != engine.Call {
		t.Deps = append(t.Deps, t.Instance.Task)
		catalogues := map[engine.Mode]*plugin.Catalogue{
			engine.Managed:   schemas.Resources,
			engine.Data:      schemas.Data,
			engine.Ephemeral: schemas.Ephemerals,
		}
		t.Schema, err = catalogues[t.Mode].Get(t.Type)
	} else if schemas.Functions[t.Type] == nil {
		err = fmt.Errorf("the provider has no function %s", t.Type)
	}
	if err != nil {
		return r.errorAt(t.value, `%s: %v; run "pravo gen"`, t.Addr, err)
	}
	return r.checkLifecycle(t)
}

// Setting decodes one of a provider struct's own fields, such as $guard, into a pointer.
func (r *Root) Setting(t *engine.Task, name string, into any) error {
	return r.decodeStrictly(field(r.byTask[t].value, name), into)
}

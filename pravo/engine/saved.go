package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/internal/atomicfile"
	"github.com/uapi/uapi/pravo/state"
)

// Save replaces a file with the plan, for its owner alone: it holds sensitive values.
func (p *Plan) Save(name string) error {
	saved := *p
	saved.Changes = slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return c.Skipped && !c.Writes })
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return atomicfile.Write(name, append(data, '\n'), 0o600)
}

// SaveProgress marks what an apply has done in the plan's file. Another process may have applied another part.
func (p *Plan) SaveProgress(name string) error {
	if theirs, err := LoadPlan(name); err == nil && theirs.Created.Equal(p.Created) {
		marked := theirs.byAddr()
		for i, c := range p.Changes {
			if other := marked[c.Addr]; other != nil && other.Applied && !c.Applied {
				p.Changes[i] = other
			}
		}
	}
	return p.Save(name)
}

// LoadPlan reads a saved plan.
func LoadPlan(name string) (*Plan, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var p Plan
	err = json.Unmarshal(data, &p)
	switch {
	case p.Format > PlanFormat:
		return nil, fmt.Errorf("%s has format %d, and this pravo reads up to %d; upgrade pravo",
			name, p.Format, PlanFormat)
	case err != nil || p.Format < 1 || p.Fingerprint == "" || slices.Contains(p.Changes, nil):
		return nil, fmt.Errorf(`%s is not a plan that "pravo plan --out" has saved`, name)
	}
	return &p, nil
}

// AddSkipped gives a saved plan back the tasks that it skipped, for policies to see.
func (p *Plan) AddSkipped(spec *Spec) {
	has := p.byAddr()
	for _, t := range spec.Tasks {
		if t.recorded() && has[t.Addr] == nil && !p.Destroy {
			c := newChange(t, NoOp)
			c.Skipped = true
			p.Changes = append(p.Changes, c)
		}
	}
}

func (p *Plan) byAddr() map[string]*Change {
	all := make(map[string]*Change, len(p.Changes))
	for _, c := range p.Changes {
		all[c.Addr] = c
	}
	return all
}

func (s *Spec) providerVersions() map[string]string {
	versions := map[string]string{}
	for _, t := range s.Tasks {
		if t.Mode == Provider {
			versions[t.Instance.Key] = t.Instance.Version
		}
	}
	return versions
}

func stale(reasons ...string) error {
	const shown = 10
	if len(reasons) > shown {
		reasons = append(reasons[:shown], fmt.Sprintf("and %d more", len(reasons)-shown))
	}
	return fmt.Errorf("%w:\n  %s", ErrStale, strings.Join(reasons, "\n  "))
}

// CheckSource refuses a plan that was made from another spec, or for another state.
func (e *Engine) CheckSource(p *Plan) error {
	var reasons []string
	if p.Fingerprint != e.Spec.Fingerprint {
		reasons = append(reasons, "the configuration has changed")
	}
	if p.Lineage != "" && p.Lineage != e.State.Meta().Lineage {
		reasons = append(reasons, "it was made for another state")
	}
	if !maps.Equal(p.Providers, e.Spec.providerVersions()) {
		reasons = append(reasons, "a provider's version has changed")
	}
	if reasons != nil {
		return stale(reasons...)
	}
	return nil
}

// checkRecords refuses changes whose records, or those that they read, have been written since.
func (p *Plan) checkRecords(changes []*Change, records map[string]*state.Record) error {
	var reasons []string
	vacated := map[string]bool{}
	for _, c := range changes {
		vacated[c.MovedFrom] = true
	}
	check := func(addr string, revision int, generation string) {
		if revision == 0 && vacated[addr] {
			return // this plan moves its record away first
		}
		nowRevision, nowGeneration := records[addr].Stamp()
		if nowRevision != revision || nowGeneration != generation {
			const reason = "%s has changed in the state (revision %d, planned at %d)"
			reasons = append(reasons, fmt.Sprintf(reason, addr, nowRevision, revision))
		}
	}
	all := p.byAddr()
	for _, c := range changes {
		check(c.storedAddr(), c.PriorRevision, c.PriorGeneration)
		if c.MovedFrom != "" {
			check(c.Addr, 0, "")
		}
		for _, addr := range c.Dependencies {
			if revision, read := p.Inputs[addr]; read {
				check(addr, revision, p.InputGenerations[addr])
			} else if dep := all[addr]; dep != nil && dep.MovedFrom == "" && c.Action != Delete {
				check(addr, dep.PriorRevision, dep.PriorGeneration)
			}
		}
	}
	if reasons != nil {
		return stale(slices.Compact(slices.Sorted(slices.Values(reasons)))...)
	}
	return nil
}

// selected returns the changes to apply now. only, unless nil, must be closed under dependencies.
func (p *Plan) selected(only []string) (changes []*Change, _ error) {
	all, wanted := p.byAddr(), map[string]bool{}
	for _, addr := range only {
		if all[addr] == nil {
			return nil, fmt.Errorf("the plan has no change for %s", addr)
		}
		wanted[addr] = true
	}
	for _, c := range p.Changes {
		if !c.unapplied() || only != nil && !wanted[c.Addr] {
			continue
		}
		needed := c.Dependencies
		if c.Action == Delete {
			needed = c.Dependents
		}
		for _, addr := range needed {
			other := all[addr]
			leftOut := only != nil && other != nil && !wanted[addr]
			if leftOut && other.unapplied() && (other.Shown() || other.Action == Read) {
				return nil, fmt.Errorf("%s needs %s to be applied first; add it to --only", c.Addr, addr)
			}
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (c *Change) unapplied() bool { return c.Writes && !c.Applied }

// fitted gives a value of a saved change the attributes that its provider has gained since, as null.
func (c *Change) fitted(v Value) cty.Value {
	if v.IsZero() || c.task == nil || c.task.Schema == nil {
		return v.Value
	}
	return widened(v.Value, c.task.Schema.Type())
}

// widened keeps an attribute that the type lacks, so that the provider refuses the value.
func widened(v cty.Value, typ cty.Type) cty.Value {
	switch {
	case !typ.IsObjectType() || !v.Type().IsObjectType() || v.Type().Equals(typ):
		return v
	case !v.IsKnown():
		return cty.UnknownVal(typ)
	case v.IsNull():
		return cty.NullVal(typ)
	}
	attributes := map[string]cty.Value{}
	for name, attributeType := range typ.AttributeTypes() {
		attributes[name] = cty.NullVal(attributeType)
	}
	for name, value := range v.AsValueMap() {
		attributes[name] = value
		if typ.HasAttribute(name) {
			attributes[name] = widened(value, typ.AttributeType(name))
		}
	}
	return cty.ObjectVal(attributes)
}

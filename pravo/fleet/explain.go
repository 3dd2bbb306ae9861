package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/internal/escape"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// A Resolved is a manifest as JSON.
type Resolved struct {
	Host string `json:"host"`
	Revision
	Manifest  string                      `json:"manifest"`
	Resources map[string]ResolvedResource `json:"resources"`
	Order     map[string][]string         `json:"order,omitempty"`
	Exclusive []string                    `json:"exclusive,omitempty"`
}

// A ResolvedResource has in From the layer of each field.
type ResolvedResource struct {
	Desired   map[string]json.RawMessage `json:"desired"`
	Requires  []string                   `json:"requires,omitempty"`
	RestartOn []string                   `json:"restartOn,omitempty"`
	ReloadOn  []string                   `json:"reloadOn,omitempty"`
	From      map[string]string          `json:"from"`
}

// Describe spells the manifest out.
func (m *Manifest) Describe(revision Revision) Resolved {
	all := Resolved{
		Host: m.Host.Name, Revision: revision, Manifest: m.Digest,
		Resources: map[string]ResolvedResource{}, Order: m.Order, Exclusive: m.core.Exclusive,
	}
	for _, r := range m.core.Resources {
		all.Resources[r.ID] = describeResource(r)
	}
	return all
}

func describeResource(r *resolve.Resource) ResolvedResource {
	d := ResolvedResource{
		Desired: map[string]json.RawMessage{}, From: map[string]string{},
		Requires: r.Related("requires"), RestartOn: r.Related("restartOn"), ReloadOn: r.Related("reloadOn"),
	}
	holders := map[string]map[string]json.RawMessage{}
	for path, s := range r.Fields {
		d.From[path] = r.LayerOf(path)
		holder, key, nested := strings.Cut(path, ".")
		if !nested {
			d.Desired[path] = json.RawMessage(s.Shown())
			continue
		}
		if holders[holder] == nil {
			holders[holder] = map[string]json.RawMessage{}
		}
		holders[holder][key] = json.RawMessage(s.Shown())
	}
	for holder, members := range holders {
		d.Desired[holder], _ = json.Marshal(members) //nolint:errchkjson // They are JSON.
	}
	return d
}

// An Explanation says where each value of a resource came from.
type Explanation struct {
	Host     string           `json:"host"`
	Resource string           `json:"resource"`
	Absent   bool             `json:"absent,omitempty"`
	Fields   []ExplainedField `json:"fields"`
	Layers   []ExplainedLayer `json:"layers"`
}

// An ExplainedField has the lower layers' values in Displaced, the highest first.
type ExplainedField struct {
	Field string `json:"field"`
	Statement
	Displaced []Statement `json:"displaced,omitempty"`
}

// A Statement is one layer's value for a field.
type Statement struct {
	Value json.RawMessage `json:"value"`
	Layer string          `json:"layer"`
	Position
	// Uses has what its placeholders stood for.
	Uses []Use `json:"uses,omitempty"`
}

// A Use is where the value of a placeholder came from.
type Use struct {
	// Name is such as labels.site, vars.vlan or each.mac.
	Name string `json:"name"`
	// Row is set for a column of a forEach.
	Row *Row `json:"row,omitempty"`
	// Statements are set for any other: the one that counts, and then those that it has displaced.
	Statements []Statement `json:"statements,omitempty"`
}

// A Row is one of a CSV file, as a spreadsheet numbers them, or without a File an item of a list.
type Row struct {
	File   string `json:"file,omitempty"`
	Number int    `json:"number"`
}

func (r Row) String() string { return model.RowNumber{CSV: r.File, N: r.Number}.String() }

// An ExplainedLayer is one that declares the resource, or with Absent drops it.
type ExplainedLayer struct {
	Name       string `json:"name"`
	Precedence int    `json:"precedence"`
	Matched    string `json:"matched"`
	Absent     bool   `json:"absent,omitempty"`
	Position
	// Row is the zero one unless a forEach has made the resource.
	Row Row `json:"row,omitzero"`
}

// Explain is also for a resource that a layer has dropped.
func (r *Repository) Explain(m *Manifest, id string) (Explanation, error) {
	host, resource := m.core.Host, m.core.ByID[id]
	e := Explanation{Host: host.Name, Resource: id, Absent: resource == nil, Fields: []ExplainedField{}}
	for _, d := range r.core.Declarations(host, id) {
		l := d.Layer
		e.Layers = append(e.Layers, ExplainedLayer{
			Name: l.Name, Precedence: l.Precedence, Matched: l.Why(host), Absent: d.Absent,
			Position: positionOf(d.At), Row: rowOf(d.At),
		})
	}
	if e.Layers == nil {
		suggestion := model.Suggest(id, slices.Collect(maps.Keys(m.core.ByID)))
		return e, fmt.Errorf("host %s has no %s", host.Name, escape.Line(id+suggestion))
	}
	if e.Absent {
		return e, nil
	}
	trace := tracer{host, r.core.Vars(host, new(model.Faults))}
	for _, path := range resource.Paths() {
		statements := trace.statements(resource.Fields[path], false)
		e.Fields = append(e.Fields, ExplainedField{path, statements[0], statements[1:]})
	}
	return e, nil
}

func rowOf(at model.Position) Row { return Row{at.Row.CSV, at.Row.N} }

// A tracer follows one host's values to where they were written.
type tracer struct {
	host *model.Host
	vars map[string]*resolve.Setting
}

// statements has the highest layer's first. They are masked if a secret has been made of them.
func (t tracer) statements(s *resolve.Setting, masked bool) (all []Statement) {
	for i, said := range slices.Backward(s.History) {
		shown := *said.Leaf
		if i == len(s.History)-1 {
			shown = *s.Leaf // an edit's result
		}
		shown.Masked = shown.Masked || masked
		value := json.RawMessage(shown.Shown())
		all = append(all, Statement{value, said.Layer.Name, positionOf(said.At), t.uses(&shown)})
	}
	return all
}

func (t tracer) uses(l *model.Leaf) (all []Use) {
	for _, name := range l.Placeholders {
		_, isColumn := model.ColumnOf(name)
		label, isLabel := strings.CutPrefix(name, model.LabelPrefix)
		switch {
		case isColumn:
			all = append(all, Use{Name: name, Row: new(rowOf(l.At))})
		case isLabel:
			value := model.Leaf{Form: model.Scalar, Text: t.host.Labels[label], Masked: l.Masked}
			said := Statement{json.RawMessage(value.Shown()), "host " + t.host.Name, positionOf(t.host.At), nil}
			all = append(all, Use{Name: name, Statements: []Statement{said}})
		case t.vars[name] != nil:
			all = append(all, Use{Name: name, Statements: t.statements(t.vars[name], l.Masked)})
		}
	}
	return all
}

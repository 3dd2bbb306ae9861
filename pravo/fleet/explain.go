package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Resolved is a manifest as JSON.
type Resolved struct {
	Host string `json:"host"`
	Revision
	Manifest  string                      `json:"manifest"`
	Resources map[string]ResolvedResource `json:"resources"`
	Order     map[string][]string         `json:"order,omitempty"`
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
	all := Resolved{Host: m.Host.Name, Revision: revision, Manifest: m.Digest, Resources: map[string]ResolvedResource{}, Order: m.Order}
	for _, r := range m.Resources {
		d := ResolvedResource{
			Desired: map[string]json.RawMessage{}, From: map[string]string{},
			Requires: r.related("requires"), RestartOn: r.related("restartOn"), ReloadOn: r.related("reloadOn"),
		}
		holders := map[string]map[string]json.RawMessage{}
		for path, s := range r.fields {
			d.From[path] = s.history[len(s.history)-1].layer.Name
			holder, key, nested := strings.Cut(path, ".")
			if !nested {
				d.Desired[path] = json.RawMessage(s.shown())
				continue
			}
			if holders[holder] == nil {
				holders[holder] = map[string]json.RawMessage{}
			}
			holders[holder][key] = json.RawMessage(s.shown())
			d.Desired[holder], _ = json.Marshal(holders[holder]) //nolint:errchkjson // Its members are JSON.
		}
		all.Resources[r.ID] = d
	}
	return all
}

func (r *Resource) related(relation string) (ids []string) {
	for _, e := range r.edges {
		if e.relation == relation {
			ids = append(ids, e.to)
		}
	}
	return ids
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
}

// An ExplainedLayer is one that declares the resource, or with Absent drops it.
type ExplainedLayer struct {
	Name       string `json:"name"`
	Precedence int    `json:"precedence"`
	Matched    string `json:"matched"`
	Absent     bool   `json:"absent,omitempty"`
	Position
}

// Explain is also for a resource that a layer has dropped.
func (r *Repository) Explain(m *Manifest, id string) (Explanation, error) {
	e := Explanation{Host: m.Host.Name, Resource: id, Absent: m.byID[id] == nil, Fields: []ExplainedField{}}
	for _, l := range r.Layers {
		for _, d := range l.resources {
			if l.selects(m.Host) && d.forHost(m.Host, new(faults)).id == id {
				e.Layers = append(e.Layers, ExplainedLayer{l.Name, l.Precedence, l.why(m.Host), d.absent, d.at})
			}
		}
	}
	if e.Layers == nil {
		return e, fmt.Errorf("host %s has no %s%s", m.Host.Name, id, suggest(id, slices.Collect(maps.Keys(m.byID))))
	}
	if e.Absent {
		return e, nil
	}
	for _, path := range m.byID[id].paths() {
		s := m.byID[id].fields[path]
		var statements []Statement
		for _, said := range slices.Backward(s.history) {
			statements = append(statements, Statement{json.RawMessage(said.shown()), said.layer.Name, said.at})
		}
		statements[0].Value = json.RawMessage(s.shown()) // an edit's result
		e.Fields = append(e.Fields, ExplainedField{path, statements[0], statements[1:]})
	}
	return e, nil
}

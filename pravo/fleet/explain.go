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
	host, resource := m.core.Host, m.core.ByID[id]
	e := Explanation{Host: host.Name, Resource: id, Absent: resource == nil, Fields: []ExplainedField{}}
	for _, l := range r.core.Layers {
		for _, d := range l.Resources {
			if l.Selects(host) && d.ForHost(host, new(model.Faults)).ID == id {
				e.Layers = append(e.Layers, ExplainedLayer{l.Name, l.Precedence, l.Why(host), d.Absent, Position(d.At)})
			}
		}
	}
	if e.Layers == nil {
		suggestion := model.Suggest(id, slices.Collect(maps.Keys(m.core.ByID)))
		return e, fmt.Errorf("host %s has no %s", host.Name, escape.Line(id+suggestion))
	}
	if e.Absent {
		return e, nil
	}
	for _, path := range resource.Paths() {
		s := resource.Fields[path]
		var statements []Statement
		for _, said := range slices.Backward(s.History) {
			value := json.RawMessage(said.Shown())
			statements = append(statements, Statement{value, said.Layer.Name, Position(said.At)})
		}
		statements[0].Value = json.RawMessage(s.Shown()) // an edit's result
		e.Fields = append(e.Fields, ExplainedField{path, statements[0], statements[1:]})
	}
	return e, nil
}

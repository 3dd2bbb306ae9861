package engine

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// A Document is a plan as programs and policies read it. It holds sensitive values.
type Document struct {
	Format      int                       `json:"format"`
	Created     time.Time                 `json:"created"`
	Actor       string                    `json:"actor,omitempty"`
	Reason      string                    `json:"reason,omitempty"`
	GitRevision string                    `json:"git_revision,omitempty"`
	Destroy     bool                      `json:"destroy,omitempty"`
	Hints       []string                  `json:"hints,omitempty"`
	Providers   map[string]string         `json:"providers,omitempty"`
	Outputs     map[string]DocumentOutput `json:"outputs"`
	Summary     Summary                   `json:"summary"`
	Stats       Stats                     `json:"stats"`
	Changes     []DocumentChange          `json:"changes"`
	Guards      []Preview                 `json:"guards,omitempty"`
}

// A DocumentChange spells an unknown value as {"$unknown": true}.
type DocumentChange struct {
	Subject
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// A DocumentOutput is an OutputChange.
type DocumentOutput struct {
	Action    Action          `json:"action"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// Document describes the plan, with or without its skipped tasks.
func (p *Plan) Document(skipped bool) Document {
	d := Document{
		Format:      PlanFormat,
		Created:     p.Created,
		Actor:       p.Actor,
		Reason:      p.Reason,
		GitRevision: p.GitRevision,
		Destroy:     p.Destroy,
		Hints:       p.Hints,
		Providers:   p.Providers,
		Outputs:     map[string]DocumentOutput{},
		Summary:     p.Summary(),
		Stats:       p.Stats,
		Changes:     []DocumentChange{},
		Guards:      p.Guards,
	}
	for name, o := range p.Outputs {
		d.Outputs[name] = DocumentOutput{o.Action, o.Value.JSON(), o.Sensitive}
	}
	for _, c := range p.Changes {
		if c.Skipped && !skipped && !c.Shown() {
			continue
		}
		entry := DocumentChange{Subject: c.Subject}
		if c.Action.Acts() && c.Action != Create {
			entry.Before = c.Prior.JSON()
		}
		if c.Action.Acts() && c.Action != Delete || c.Action == Read && !c.Deferred {
			entry.After = c.Planned.JSON()
		}
		d.Changes = append(d.Changes, entry)
	}
	return d
}

// JSON is the value as a Document has it, or nil if it is absent.
func (v Value) JSON() json.RawMessage {
	switch {
	case v.IsZero():
		return nil
	case !v.IsKnown():
		return json.RawMessage(`{"$unknown":true}`)
	case v.IsWhollyKnown():
		data, _ := ctyjson.SimpleJSONValue{Value: v.Value}.MarshalJSON() // it is known
		return data
	}
	keyed := v.Type().IsObjectType() || v.Type().IsMapType()
	var parts [][]byte
	for key, element := range v.Elements() {
		part := Value{element}.JSON()
		if keyed {
			part = slices.Concat(Value{key}.JSON(), []byte(":"), part)
		}
		parts = append(parts, part)
	}
	if keyed {
		return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
	}
	return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
}

// ID returns an object's id attribute, if it has one that is known.
func (v Value) ID() string {
	if v.IsZero() || v.IsNull() || !v.Type().IsObjectType() || !v.Type().HasAttribute("id") {
		return ""
	}
	if id := v.GetAttr("id"); id.Type() == cty.String && id.IsKnown() && !id.IsNull() {
		return id.AsString()
	}
	return ""
}

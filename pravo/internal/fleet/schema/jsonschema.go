package schema

import (
	"encoding/json"
	"strings"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/resources"
)

// An editor types YAML's values itself, where pravo reads them as written. So text may look like a number here, and
// a number may stand in quotes. No field is required, as another layer may give it.

// A Schema is a JSON Schema of draft 7, which editors know best.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int64             `json:"minimum,omitempty"`
	Maximum     *int64             `json:"maximum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Patterns    map[string]*Schema `json:"patternProperties,omitempty"`
	Others      *bool              `json:"additionalProperties,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	AllOf       []*Schema          `json:"allOf,omitempty"`
	If          *Schema            `json:"if,omitempty"`
	Then        *Schema            `json:"then,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// Of returns the schema of a document that has one of some types.
func Of(types ...Type) *Schema {
	root := &Schema{
		Dialect: "http://json-schema.org/draft-07/schema#", Description: "A document of a pravo fleet.",
		Type: []string{"object", "null"}, Required: []string{"datum", "type", "name"}, Definitions: shared(),
	}
	var names []string
	for _, t := range types {
		names = append(names, t.Name)
		root.Definitions[t.Name] = t.schema()
		root.AllOf = append(root.AllOf, &Schema{
			If: &Schema{
				Type: []string{"object"}, Required: []string{"type"},
				Properties: map[string]*Schema{"type": oneOf(t.Name)},
			},
			Then: ref(t.Name),
		})
	}
	root.Properties = map[string]*Schema{"datum": oneOf(model.Version), "type": oneOf(names...), "name": text()}
	return root
}

func (t Type) schema() *Schema {
	document := object(map[string]*Schema{"datum": {}, "type": {Description: t.Doc}, "name": {}})
	document.Patterns["^x-"] = &Schema{Description: "Passed over, so that it can hold anchors."}
	for _, m := range t.Members {
		keys := strings.Split(m.Path, ".")
		holder := document
		for _, key := range keys[:len(keys)-1] {
			if holder.Properties[key] == nil {
				holder.Properties[key] = object(map[string]*Schema{})
				if keys[0] == "desired" {
					holder.Properties[key].Type = []string{"object", "null"}
				}
			}
			holder = holder.Properties[key]
		}
		value := m.described()
		if key := keys[len(keys)-1]; key == anyKey {
			holder.Patterns[".*"] = value
		} else {
			holder.Properties[key] = value
		}
	}
	return document
}

func (m Member) described() *Schema {
	s := *m.schema
	if s.Ref != "" {
		s = *anyOf(m.schema) // what stands beside a reference is ignored
	}
	s.Description = strings.TrimSpace(m.Doc + " Takes " + m.Takes + ".")
	return &s
}

var textTypes = []string{"string", "number", "boolean"}

// shared has names in lower case, which no type has.
func shared() map[string]*Schema {
	texts := listOf(text())
	secret := object(map[string]*Schema{"secret": text()})
	secret.Required = []string{"secret"}
	encoded := object(map[string]*Schema{"base64": texts})
	encoded.Required = []string{"base64"}
	return map[string]*Schema{
		"text":        {Type: textTypes},
		"placeholder": matching(`\{\{`),
		"secret":      secret,
		"base64":      encoded,
		"edit":        object(map[string]*Schema{"append": texts, "remove": texts}),
	}
}

func valueOf(f *model.Field) *Schema {
	single := singleOf(f.Rules)
	value := anyOf(single, null())
	if f.Form == model.List {
		value.AnyOf = append(value.AnyOf, &Schema{Type: []string{"array"}, Items: single}, ref("edit"))
	}
	if f.Form == model.List || f.Form == model.Scalar {
		value.AnyOf = append(value.AnyOf, ref("base64"))
	}
	if f.TakesSecret {
		value.AnyOf = append(value.AnyOf, ref("secret"))
	}
	return value
}

// singleOf is for a value, or for an item of a list. It leaves the syntax of free text to the model.
func singleOf(rules *resources.Field) *Schema {
	var choices []*Schema
	switch rules.Kind {
	case resources.Bool:
		choices = append(choices, flag())
	case resources.Int, resources.IntOrString:
		choices = append(choices, integer(new(rules.Bounds())))
	default:
	}
	if len(rules.Enum) > 0 {
		choices = append(choices, oneOf(rules.Enum...))
	}
	switch {
	case choices == nil || rules.Format != nil && rules.Format.Pattern == "":
		choices = append(choices, text())
	case rules.Format != nil:
		choices = append(choices, &Schema{Type: textTypes, Pattern: rules.Format.Pattern}, ref("placeholder"))
	default:
		choices = append(choices, ref("placeholder"))
	}
	if len(choices) == 1 {
		return choices[0]
	}
	return anyOf(choices...)
}

func option() *Schema {
	return anyOf(listOf(text()), null(), ref("edit"), ref("base64"), ref("secret"))
}

func ref(name string) *Schema { return &Schema{Ref: "#/definitions/" + name} }

func text() *Schema { return ref("text") }

func null() *Schema { return &Schema{Type: []string{"null"}} }

func anyOf(choices ...*Schema) *Schema { return &Schema{AnyOf: choices} }

func matching(pattern string) *Schema { return &Schema{Type: []string{"string"}, Pattern: pattern} }

// listOf takes a single value for a list of one.
func listOf(item *Schema) *Schema { return anyOf(&Schema{Type: []string{"array"}, Items: item}, item) }

func object(properties map[string]*Schema) *Schema {
	return &Schema{Type: []string{"object"}, Properties: properties, Patterns: map[string]*Schema{}, Others: new(false)}
}

func flag() *Schema {
	const words = `^([Tt]rue|TRUE|false|False|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`
	return &Schema{Type: []string{"boolean", "string"}, Pattern: words}
}

// integer takes nil for no bounds.
func integer(bounds *resources.Range) *Schema {
	s := &Schema{Type: []string{"integer", "string"}, Pattern: `^(0|-?[1-9][0-9]*)$`}
	if bounds != nil {
		s.Minimum, s.Maximum = &bounds.Min, &bounds.Max
	}
	return s
}

func oneOf(values ...string) *Schema {
	s := new(Schema)
	for _, value := range values {
		s.Enum = append(s.Enum, json.RawMessage(model.Quote(value)))
		// Without quotes, it is a number or a flag to the editor.
		if value != "null" && json.Valid([]byte(value)) {
			s.Enum = append(s.Enum, json.RawMessage(value))
		}
	}
	return s
}

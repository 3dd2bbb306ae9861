package openapi

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/uapi/uapi/resources"
)

// A Schema is the part of JSON Schema that the API needs.
type Schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Type        Types              `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []*string          `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int64             `json:"minimum,omitempty"`
	Maximum     *int64             `json:"maximum,omitempty"`
	MaxLength   int64              `json:"maxLength,omitempty"`
	MaxItems    int                `json:"maxItems,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	ReadOnly    bool               `json:"readOnly,omitempty"`
	WriteOnly   bool               `json:"writeOnly,omitempty"`
	ClearOnOmit bool               `json:"x-uapi-clear-on-omit,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitempty"`
}

// Types is one JSON type, or a choice.
type Types []string

// MarshalJSON spells one type as a string.
func (t Types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

func typed(name string) *Schema { return &Schema{Type: Types{name}} }

func arrayOf(items *Schema) *Schema { return &Schema{Type: Types{"array"}, Items: items} }

func object() *Schema { return &Schema{Type: Types{"object"}, Properties: map[string]*Schema{}} }

func (s *Schema) set(name string, member *Schema, required bool) {
	s.Properties[name] = member
	if required {
		s.Required = append(s.Required, name)
	}
}

func (s *Schema) orNull() *Schema {
	s.Type = append(s.Type, "null")
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	if s.AnyOf != nil {
		s.AnyOf[0].Enum = append(s.AnyOf[0].Enum, nil)
	}
	return s
}

// ofType describes what package json makes of a Go type.
func ofType(t, within reflect.Type) *Schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	case kind == reflect.Pointer:
		return ofType(t.Elem(), within).orNull()
	case kind == reflect.Slice:
		return arrayOf(ofType(t.Elem(), within))
	case kind == reflect.Map || t == within:
		return typed("object")
	case kind == reflect.String:
		return typed("string")
	case kind == reflect.Bool:
		return typed("boolean")
	case kind != reflect.Struct:
		return typed("integer")
	}
	s := object()
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			s.set(name, ofType(f.Type, t), options == "")
		}
	}
	s.Additional = new(false)
	return s
}

// A Use is one of the ways in which fields travel.
type Use int

// The uses.
const (
	// Response has no enums or bounds: a read shows whatever is stored.
	Response Use = iota
	Request
	Patch
	// Both is the one schema that API v2 has for all three.
	Both
)

// OfFields describes an object of catalogue fields.
func OfFields(fields []resources.Field, use Use) *Schema {
	s := object()
	for i := range fields {
		f := &fields[i]
		group, key := f.Member()
		required := use == Request && f.Required && !f.Secret || use == Response
		holder := s
		if group != "" {
			if s.Properties[group] == nil {
				s.set(group, object(), required)
			}
			holder = s.Properties[group]
		}
		if f.Secret {
			present := &Schema{
				Type:        Types{"boolean"},
				ReadOnly:    use == Both,
				Description: "Whether `" + key + "` is set.",
			}
			holder.set("has_"+key, present, use == Response && f.Protos == nil)
		}
		if !f.Secret || use != Response {
			holder.set(key, ofField(f, use), required && f.Protos == nil)
		}
	}
	return s
}

// typesOf returns those of a field's value, or for a list those of an item.
func typesOf(kind resources.Kind) Types {
	switch kind {
	case resources.Int:
		return Types{"integer"}
	case resources.Bool:
		return Types{"boolean"}
	case resources.IntOrString:
		return Types{"integer", "string"}
	default:
		return Types{"string"}
	}
}

func ofField(f *resources.Field, use Use) *Schema {
	s := &Schema{Type: typesOf(f.Kind)}
	if use == Request || use == Patch {
		constrain(s, f)
	}
	if f.Kind == resources.List {
		s = arrayOf(s)
		s.MaxItems = f.MaxItems
	}
	s.Description = f.Doc
	s.Default = DefaultOf(f)
	s.WriteOnly = f.Secret
	s.ReadOnly = f.ReadOnly() && use == Both
	clearable := f.Default == "" && !f.Required && !f.Secret && !f.Sticky && !f.ReadOnly()
	s.ClearOnOmit = clearable && use != Response && use != Patch
	if use == Response && f.Default != "" || use == Request && f.Required && !f.Secret {
		return s
	}
	return s.orNull()
}

func constrain(s *Schema, f *resources.Field) {
	switch bounds := f.Bounds(); {
	case f.Kind == resources.Int || f.Kind == resources.IntOrString:
		s.Minimum, s.Maximum = &bounds.Min, &bounds.Max
	case f.Range != nil:
		s.MaxLength = bounds.Max
	}
	var enum []*string
	for i := range f.Enum {
		enum = append(enum, &f.Enum[i])
	}
	switch {
	case f.Format == nil:
		s.Enum = enum
	case enum == nil:
		s.Pattern = f.Format.Pattern
	default:
		s.AnyOf = []*Schema{{Enum: enum}, {Pattern: f.Format.Pattern, Description: f.Format.Noun}}
	}
}

// DefaultOf returns what an unset field reads as, or nil for null.
func DefaultOf(f *resources.Field) json.RawMessage {
	switch {
	case f.Default == "":
		return nil
	case f.Kind == resources.Bool:
		return strconv.AppendBool(nil, f.Default == "1")
	case f.Kind == resources.List:
		return append(strconv.AppendQuote([]byte("["), f.Default), ']')
	case f.Kind != resources.String && strings.Trim(f.Default, "-0123456789") == "":
		return json.RawMessage(f.Default)
	default:
		return strconv.AppendQuote(nil, f.Default)
	}
}

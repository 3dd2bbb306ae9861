//go:build compat

package compat

import (
	"encoding/json"
	"testing"
)

// These are what "tofu providers schema" prints.
type (
	providerSchemas struct {
		Provider    providerSchema
		Resources   map[string]providerSchema `json:"resource_schemas"`
		DataSources map[string]providerSchema `json:"data_source_schemas"`
		Ephemerals  map[string]providerSchema `json:"ephemeral_resource_schemas"`
	}
	providerSchema struct{ Block providerObject }
	providerObject struct {
		Attributes map[string]providerAttribute
		Nesting    string `json:"nesting_mode"`
	}
	providerAttribute struct {
		Type                                    json.RawMessage
		Nested                                  *providerObject `json:"nested_type"`
		Required, Optional, Computed, Sensitive bool
		WriteOnly                               bool `json:"write_only"`
	}
)

func TestProviderSchema(t *testing.T) {
	compare(t, func(t *testing.T, b build) facts {
		w := newWorld(t, b, b)
		w.configureTofu("")
		all := decode[struct {
			Providers map[string]providerSchemas `json:"provider_schemas"`
		}](t, w.run(0, "tofu providers schema -json"))
		for address, schemas := range all.Providers {
			offerObject(w.facts, "provider "+address, schemas.Provider.Block)
			kinds := map[string]map[string]providerSchema{
				"resource": schemas.Resources, "data": schemas.DataSources, "ephemeral": schemas.Ephemerals,
			}
			for kind, types := range kinds {
				for name, schema := range types {
					offerObject(w.facts, kind+" "+name, schema.Block)
				}
			}
		}
		return w.facts
	})
}

func offerObject(f facts, path string, object providerObject) {
	exists := f.offer("%s is an object %s", path, object.Nesting)
	for name, attribute := range object.Attributes {
		name = path + "." + name
		// An output that shows an attribute fails once that is sensitive, so this may not change either way.
		f.offer("%s has the type %s, sensitive %t, write-only %t", name, attribute.Type, attribute.Sensitive, attribute.WriteOnly)
		if attribute.Required || attribute.Optional {
			f.offer("%s can be set", name)
		}
		if attribute.Computed {
			f.offer("%s is computed", name)
		}
		if attribute.Required {
			f.demands[name] = exists
		}
		if attribute.Nested != nil {
			offerObject(f, name, *attribute.Nested)
		}
	}
}

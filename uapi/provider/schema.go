package provider

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// stateVersion is that of every resource's stored attributes.
const stateVersion = 0

// resourceAttributes returns those in the holder that prefix names, or for "" the outermost.
func resourceAttributes(all []attribute, prefix string) map[string]schema.Attribute {
	declared := map[string]schema.Attribute{}
	for _, a := range all {
		name, inside := strings.CutPrefix(a.name, prefix)
		holder, _, nested := strings.Cut(name, ".")
		switch {
		case inside && !nested:
			declared[name] = a.forResource()
		case inside && declared[holder] == nil:
			needed := slices.ContainsFunc(all, func(a attribute) bool {
				return strings.HasPrefix(a.name, holder+".") && a.is(required)
			})
			declared[holder] = schema.SingleNestedAttribute{
				Required:   needed,
				Optional:   !needed,
				Attributes: resourceAttributes(all, holder+"."),
			}
		}
	}
	return declared
}

// forResource serves data sources and ephemeral resources too, whose attributes have the same interface.
func (a attribute) forResource() schema.Attribute {
	switch {
	case a.typ.Is(tftypes.Bool):
		return schema.BoolAttribute{
			Description: a.doc,
			Required:    a.is(required),
			Optional:    a.is(optional),
			Computed:    a.is(computed),
		}
	case a.typ.Is(tftypes.Number):
		return schema.Int64Attribute{
			Description: a.doc,
			Required:    a.is(required),
			Optional:    a.is(optional),
			Computed:    a.is(computed),
		}
	case a.typ.Is(tftypes.List{}):
		return schema.ListAttribute{
			Description: a.doc,
			Required:    a.is(required),
			Optional:    a.is(optional),
			Computed:    a.is(computed),
			Sensitive:   a.is(sensitive),
			WriteOnly:   a.is(writeOnly),
			ElementType: elementOf(a.typ),
		}
	case a.typ.Is(tftypes.Map{}):
		return schema.MapAttribute{
			Description: a.doc,
			Required:    a.is(required),
			Optional:    a.is(optional),
			Computed:    a.is(computed),
			Sensitive:   a.is(sensitive),
			WriteOnly:   a.is(writeOnly),
			ElementType: elementOf(a.typ),
		}
	default:
		return schema.StringAttribute{
			Description: a.doc,
			Required:    a.is(required),
			Optional:    a.is(optional),
			Computed:    a.is(computed),
			Sensitive:   a.is(sensitive),
			WriteOnly:   a.is(writeOnly),
		}
	}
}

func elementOf(collection tftypes.Type) attr.Type {
	if collection.Equal(listMap) {
		return types.ListType{ElemType: types.StringType}
	}
	return types.StringType
}

// dataAttributes makes the keys required, and the rest computed.
func dataAttributes(all []attribute, keys []string, prefix string) map[string]dataschema.Attribute {
	declared := map[string]dataschema.Attribute{}
	for _, a := range all {
		name, inside := strings.CutPrefix(a.name, prefix)
		holder, _, nested := strings.Cut(name, ".")
		switch {
		case !inside || a.is(hidden|local):
		case nested && declared[holder] == nil:
			declared[holder] = dataschema.SingleNestedAttribute{
				Computed:   true,
				Attributes: dataAttributes(all, nil, holder+"."),
			}
		case !nested:
			a.traits = computed
			if slices.Contains(keys, name) {
				a.traits = required
			}
			declared[name] = a.forResource()
		}
	}
	return declared
}

package plugin

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/uapi/uapi/pravo/plugin/internal/tfplugin6"
)

// Schemas asks the provider to describe itself.
func (c *Client) Schemas(ctx context.Context) (*Schemas, error) {
	var resp pb.GetProviderSchema_Response
	if _, err := c.call(ctx, "GetProviderSchema", &pb.GetProviderSchema_Request{}, &resp); err != nil {
		return nil, err
	}
	var d describer
	s := &Schemas{
		Provider:     d.schema(resp.GetProvider()),
		Resources:    d.catalogue(resp.GetResourceSchemas()),
		Data:         d.catalogue(resp.GetDataSourceSchemas()),
		Ephemerals:   d.catalogue(resp.GetEphemeralResourceSchemas()),
		Functions:    map[string]*Function{},
		PlansDestroy: resp.GetServerCapabilities().GetPlanDestroy(),
		Unprompted:   resp.GetServerCapabilities().GetGetProviderSchemaOptional(),
	}
	for name, f := range resp.GetFunctions() {
		s.Functions[name] = d.function(f)
	}
	return s, d.err
}

// A describer translates the protocol's schemas, and keeps what goes wrong.
type describer struct{ err error }

func (d *describer) typ(data []byte) *cty.Type {
	typ := cty.DynamicPseudoType
	d.err = errors.Join(d.err, typ.UnmarshalJSON(data))
	return &typ
}

func (d *describer) catalogue(schemas map[string]*pb.Schema) *Catalogue {
	c := &Catalogue{encoded: map[string]json.RawMessage{}}
	for name, s := range schemas {
		data, err := json.Marshal(d.schema(s))
		c.encoded[name], d.err = data, errors.Join(d.err, err)
	}
	return c
}

func (d *describer) schema(from *pb.Schema) *Schema {
	s := d.block(from.GetBlock())
	s.Version = from.GetVersion()
	return s
}

func (d *describer) block(from *pb.Schema_Block) *Schema {
	s := d.object(from.GetAttributes())
	s.Doc = from.GetDescription()
	for _, b := range from.GetBlockTypes() {
		s.Attributes[b.GetTypeName()] = &Attribute{
			Nested: d.block(b.GetBlock()), Nesting: nestingOf(int32(b.GetNesting())), Block: true, Optional: true,
			Doc: b.GetBlock().GetDescription(), Deprecated: b.GetBlock().GetDeprecated(),
		}
	}
	return s
}

func nestingOf(mode int32) Nesting {
	return map[int32]Nesting{1: Single, 2: List, 3: Set, 4: Map, 5: Group}[mode]
}

func (d *describer) object(attributes []*pb.Schema_Attribute) *Schema {
	s := &Schema{Attributes: map[string]*Attribute{}}
	for _, from := range attributes {
		a := &Attribute{
			Doc:        from.GetDescription(),
			Required:   from.GetRequired(),
			Optional:   from.GetOptional(),
			Computed:   from.GetComputed(),
			Sensitive:  from.GetSensitive(),
			WriteOnly:  from.GetWriteOnly() || writeOnlyIn5(from),
			Deprecated: from.GetDeprecated(),
		}
		if nested := from.GetNestedType(); nested != nil {
			a.Nested, a.Nesting = d.object(nested.GetAttributes()), nestingOf(int32(nested.GetNesting()))
		} else {
			a.Plain = d.typ(from.GetType())
		}
		s.Attributes[from.GetName()] = a
	}
	return s
}

// writeOnlyIn5 reads the one field that we use and that protocol 5 numbers differently.
// Its number is a message's in protocol 6, so it is kept among the unknown fields.
func writeOnlyIn5(a *pb.Schema_Attribute) bool {
	for rest := a.ProtoReflect().GetUnknown(); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if number == 10 && kind == protowire.VarintType {
			return rest[size-1] == 1
		}
		rest = rest[size:]
	}
	return false
}

func (d *describer) function(from *pb.Function) *Function {
	f := &Function{
		Result:   *d.typ(from.GetReturn().GetType()),
		Doc:      from.GetSummary(),
		Variadic: from.GetVariadicParameter() != nil,
	}
	for _, p := range from.GetParameters() {
		f.Parameters = append(f.Parameters, *d.typ(p.GetType()))
	}
	if f.Variadic {
		f.Parameters = append(f.Parameters, *d.typ(from.GetVariadicParameter().GetType()))
	}
	return f
}

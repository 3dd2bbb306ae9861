package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// A source is a data source.
type source struct {
	name   string
	schema func() schema.Schema
	// look returns nil if the router has no such thing.
	look   func(x *exchange, config values, typ tftypes.Type) (values, error)
	router *router
}

func sourceOf(s *served) source {
	attributes := slices.Concat(s.allAttributes, s.reported)
	find := s.find
	if r, ok := s.kind.(reporter); ok {
		find = r.report
	}
	return source{
		name: s.name,
		schema: func() schema.Schema {
			return schema.Schema{Description: s.doc, Attributes: dataAttributes(attributes, s.keys, "")}
		},
		look: func(x *exchange, config values, _ tftypes.Type) (values, error) {
			found, err := find(x, config)
			if found != nil { // Terraform insists on the keys as they were given
				maps.DeleteFunc(config, func(name string, _ tftypes.Value) bool { return !config.has(name) })
				maps.Copy(found, config)
			}
			return found, err
		},
	}
}

func (s *source) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = s.name
}

func (s *source) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = s.schema()
}

func (s *source) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	s.router, _ = req.ProviderData.(*router)
}

func (s *source) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := flatten(req.Config.Raw)
	found, err := s.look(s.router.newExchange(ctx, &resp.Diagnostics), config, req.Config.Raw.Type())
	if err != nil || found == nil {
		resp.Diagnostics.AddError("Cannot read "+s.name, explain(orMissing(err, config)))
		return
	}
	resp.State.Raw = found.object(req.Config.Raw.Type())
}

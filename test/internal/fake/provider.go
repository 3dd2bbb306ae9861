// Package fake is a Terraform provider for pravo's tests. Its objects are files, and
// it can be told to wait, fail or crash. It notes what it does in calls.log.
package fake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	leaseschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Serve speaks protocol 5 or 6. With debug, it waits to be attached to.
func Serve(protocol int, debug bool) error {
	const address = "registry.opentofu.org/acme/fake"
	options := providerserver.ServeOpts{Address: address, ProtocolVersion: protocol, Debug: debug}
	newProvider := func() provider.Provider { return &fake{protocol: protocol} }
	return providerserver.Serve(context.Background(), newProvider, options)
}

func note(format string, args ...any) {
	if log, err := os.OpenFile("calls.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		fmt.Fprintf(log, format+"\n", args...)
		log.Close()
	}
}

type fake struct {
	protocol int
	dir      string
}

func (*fake) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "fake"
}

func (*fake) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"dir":   schema.StringAttribute{Optional: true},
		"token": schema.StringAttribute{Optional: true, Sensitive: true},
	}
}

func (f *fake) Configure(ctx context.Context, req provider.ConfigureRequest, _ *provider.ConfigureResponse) {
	var dir, token types.String
	req.Config.GetAttribute(ctx, path.Root("dir"), &dir)
	req.Config.GetAttribute(ctx, path.Root("token"), &token)
	f.dir = cmp.Or(dir.ValueString(), "things")
	note("configure %s %s", f.dir, token.ValueString())
	_ = os.WriteFile("provider.pid", fmt.Append(nil, os.Getpid()), 0o644)
}

func (f *fake) Resources(context.Context) []func() resource.Resource {
	all := []func() resource.Resource{func() resource.Resource { return things{f} }}
	// Protocol 5 has no nested attributes.
	if f.protocol != 5 {
		all = append(all, func() resource.Resource { return quirks{} })
	}
	return all
}

func (f *fake) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return files{} }}
}

func (*fake) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return leases{} }}
}

func (*fake) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return upper{} }}
}

type files struct{}

func (files) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "fake_file"
}

func (files) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]dataschema.Attribute{
		"path": dataschema.StringAttribute{Required: true},
		"text": dataschema.StringAttribute{Computed: true},
	}
}

func (files) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var name string
	req.Config.GetAttribute(ctx, path.Root("path"), &name)
	data, err := os.ReadFile(name)
	if err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("path"), "Cannot read", err.Error())
	}
	resp.State.SetAttribute(ctx, path.Root("text"), strings.TrimSpace(string(data)))
}

type leases struct{}

func (leases) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = "fake_lease"
}

func (leases) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema.Attributes = map[string]leaseschema.Attribute{"token": leaseschema.StringAttribute{Computed: true}}
}

func (leases) Open(ctx context.Context, _ ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	note("open")
	resp.Result.SetAttribute(ctx, path.Root("token"), "leased-token")
	resp.RenewAt = time.Now()
}

func (leases) Renew(context.Context, ephemeral.RenewRequest, *ephemeral.RenewResponse) {
	_ = os.WriteFile("renewed", nil, 0o644)
}

func (leases) Close(context.Context, ephemeral.CloseRequest, *ephemeral.CloseResponse) { note("close") }

type upper struct{}

func (upper) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "upper"
}

func (upper) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Parameters: []function.Parameter{function.StringParameter{Name: "text"}},
		Return:     function.StringReturn{},
	}
}

func (upper) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	resp.Error = function.ConcatFuncErrors(req.Arguments.Get(ctx, &text), resp.Result.Set(ctx, strings.ToUpper(text)))
}

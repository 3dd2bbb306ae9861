package fake

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// A quirk uses the corners of the protocol. It exists only in the state, has an identity, and is
// replaced when its write-only password changes. While one of these files exists:
//
//	unready    a create returns the object along with an error
//	lie        a write returns another value than the planned one
//	misplan    a plan has another value than the configured one
//	careless   an update leaves the identity as it was sent
type quirk struct {
	Name     types.String `tfsdk:"name"`
	Value    types.String `tfsdk:"value"`
	Password types.String `tfsdk:"password"`
	Limits   types.Object `tfsdk:"limits"`
}

type quirks struct{}

func (quirks) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fake_quirk"
}

func (quirks) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	replacing := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	limits := map[string]schema.Attribute{"rate": schema.StringAttribute{Optional: true}}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"name":     schema.StringAttribute{Required: true, PlanModifiers: replacing},
		"value":    schema.StringAttribute{Optional: true},
		"password": schema.StringAttribute{Optional: true, WriteOnly: true},
		"limits":   schema.SingleNestedAttribute{Optional: true, Computed: true, Attributes: limits},
	}
}

func (quirks) IdentitySchema(
	_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse,
) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true},
	}
}

// passwordMark is how the private data remembers a password. It must be JSON.
func passwordMark(password types.String) []byte {
	return fmt.Appendf(nil, "%q", password.ValueString())
}

func (quirks) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, "planned", []byte("true"))...)
		return
	}
	if exists("misplan") {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("value"), "misplanned")...)
	}
	var config quirk
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	mark, _ := req.Private.GetKey(ctx, "password")
	switch {
	case req.State.Raw.IsNull() && mark != nil:
		note("plan %s with private data", config.Name.ValueString())
	case !req.State.Raw.IsNull() && string(mark) != string(passwordMark(config.Password)):
		resp.RequiresReplace.Append(path.Root("password"))
	}
}

// made is what a write returns for a plan.
func (q quirk) made() quirk {
	if q.Limits.IsUnknown() {
		q.Limits = types.ObjectNull(map[string]attr.Type{"rate": types.StringType})
	}
	if exists("lie") {
		q.Value = types.StringValue("a lie")
	}
	return q
}

func (quirks) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var planned, config quirk
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	note("create %s", planned.Name.ValueString())
	resp.Diagnostics.Append(resp.State.Set(ctx, planned.made())...)
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), planned.Name)...)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, "password", passwordMark(config.Password))...)
	if exists("unready") {
		resp.Diagnostics.AddError("Never ready", planned.Name.ValueString())
	}
}

func (quirks) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var planned quirk
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	note("update %s", planned.Name.ValueString())
	resp.Diagnostics.Append(resp.State.Set(ctx, planned.made())...)
	if !exists("careless") {
		resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), planned.Name)...)
	}
}

func (quirks) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var prior quirk
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), prior.Name)...)
}

func (quirks) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var prior quirk
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	if planned, _ := req.Private.GetKey(ctx, "planned"); planned != nil {
		note("delete %s as planned", prior.Name.ValueString())
	} else {
		note("delete %s", prior.Name.ValueString())
	}
}

package fake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// A thing is the file DIR/NAME, which holds its value. A write to it waits while the
// file NAME.hold exists, fails while NAME.fail does, and crashes while NAME.crash does.
type thing struct {
	Name     types.String `tfsdk:"name"`
	Value    types.String `tfsdk:"value"`
	Secret   types.String `tfsdk:"secret"`
	SecretWO types.String `tfsdk:"secret_wo"`
	List     types.List   `tfsdk:"list"`
	Tags     types.Map    `tfsdk:"tags"`
	ID       types.String `tfsdk:"id"`
	Result   types.String `tfsdk:"result"`
	Words    types.List   `tfsdk:"words"`
	Rules    []rule       `tfsdk:"rule"`
}

type rule struct {
	Port types.Int64 `tfsdk:"port"`
	Next types.Int64 `tfsdk:"next"`
}

type things struct{ *fake }

func (things) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fake_thing"
}

func (things) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	replacing := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	lasting := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"name":      schema.StringAttribute{Required: true, PlanModifiers: replacing},
		"value":     schema.StringAttribute{Optional: true},
		"secret":    schema.StringAttribute{Optional: true, Sensitive: true},
		"secret_wo": schema.StringAttribute{Optional: true, WriteOnly: true},
		"list":      schema.ListAttribute{Optional: true, ElementType: types.StringType},
		"tags":      schema.MapAttribute{Optional: true, ElementType: types.StringType},
		"id":        schema.StringAttribute{Computed: true, PlanModifiers: lasting},
		"result":    schema.StringAttribute{Computed: true},
		"words":     schema.ListAttribute{Computed: true, ElementType: types.StringType},
	}
	rule := schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
		"port": schema.Int64Attribute{Required: true},
		"next": schema.Int64Attribute{Computed: true},
	}}
	resp.Schema.Blocks = map[string]schema.Block{"rule": schema.ListNestedBlock{NestedObject: rule}}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// obey reports whether the write may go ahead.
func obey(ctx context.Context, verb string, t thing, diags *diag.Diagnostics) bool {
	name := t.Name.ValueString()
	note("%s", strings.TrimSpace(verb+" "+name+" "+t.SecretWO.ValueString()))
	for exists(name+".hold") && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if exists(name + ".crash") {
		panic("told to crash")
	}
	if exists(name+".fail") || ctx.Err() != nil {
		diags.AddError("Told to fail", name)
	}
	return !diags.HasError()
}

func (t *thing) derive(ctx context.Context) {
	t.ID = types.StringValue("id-" + t.Name.ValueString())
	t.Result = types.StringValue("r:" + t.Value.ValueString())
	t.SecretWO = types.StringNull()
	words := append([]string{}, strings.Fields(t.Value.ValueString())...)
	t.Words, _ = types.ListValueFrom(ctx, types.StringType, words)
	t.Rules = append([]rule{}, t.Rules...)
	for i, r := range t.Rules {
		t.Rules[i].Next = types.Int64Value(r.Port.ValueInt64() + 1)
	}
}

func (s things) write(
	ctx context.Context, verb string, config tfsdk.Config, state *tfsdk.State, diags *diag.Diagnostics,
) {
	var t thing
	diags.Append(config.Get(ctx, &t)...)
	if !obey(ctx, verb, t, diags) {
		return
	}
	file := filepath.Join(s.dir, t.Name.ValueString())
	content := []byte(t.Value.ValueString() + "\n")
	if err := errors.Join(os.MkdirAll(s.dir, 0o755), os.WriteFile(file, content, 0o644)); err != nil {
		diags.AddError("Cannot write", err.Error())
	}
	t.derive(ctx)
	diags.Append(state.Set(ctx, t)...)
}

func (s things) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	s.write(ctx, "create", req.Config, &resp.State, &resp.Diagnostics)
}

func (s things) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	s.write(ctx, "update", req.Config, &resp.State, &resp.Diagnostics)
}

func (s things) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var t thing
	resp.Diagnostics.Append(req.State.Get(ctx, &t)...)
	note("read %s", t.Name.ValueString())
	data, err := os.ReadFile(filepath.Join(s.dir, t.Name.ValueString()))
	if errors.Is(err, fs.ErrNotExist) {
		resp.State.RemoveResource(ctx)
		return
	}
	if text := strings.TrimSuffix(string(data), "\n"); text != t.Value.ValueString() {
		t.Value = types.StringValue(text)
	}
	t.derive(ctx)
	resp.Diagnostics.Append(resp.State.Set(ctx, t)...)
}

func (s things) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var t thing
	resp.Diagnostics.Append(req.State.Get(ctx, &t)...)
	if obey(ctx, "delete", t, &resp.Diagnostics) {
		os.Remove(filepath.Join(s.dir, t.Name.ValueString()))
	}
}

func (things) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
}

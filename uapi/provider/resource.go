package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// A managed is a kind as a Terraform resource.
type managed struct {
	*served
	router *router // nil while the provider's own configuration is unknown
}

// served is what the resource and the data source of a kind share.
type served struct {
	kind
	description
	allAttributes []attribute
}

func serve(k kind) *served {
	d := k.describe()
	return &served{k, d, d.all()}
}

func (m *managed) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = m.name
}

func (m *managed) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:     stateVersion,
		Description: m.doc,
		Attributes:  resourceAttributes(m.allAttributes, ""),
	}
	if m.removedForGood {
		resp.Schema.Description += " Removing or replacing one is not guarded: a rollback does not bring it back."
	}
}

func (m *managed) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	m.router, _ = req.ProviderData.(*router)
}

func (m *managed) ValidateConfig(
	_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	config := flatten(req.Config.Raw)
	for _, a := range m.allAttributes {
		m.reportFaults(&resp.Diagnostics, config, a.check(config))
	}
	for _, s := range m.secrets {
		m.reportFaults(&resp.Diagnostics, config, s.validate(config))
	}
	if v, ok := m.kind.(validator); ok && !resp.Diagnostics.HasError() {
		m.reportFaults(&resp.Diagnostics, config, v.validate(config))
	}
}

// ModifyPlan makes the whole plan from the configuration and the state. It asks the router nothing.
func (m *managed) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	c := change{prior: flatten(req.State.Raw), config: flatten(req.Config.Raw)}
	if req.Plan.Raw.IsNull() {
		m.warnOfDestroy(&resp.Diagnostics, c.prior)
		resp.Diagnostics.Append(storePrivate(ctx, resp.Private, values{destroying: flag(true)})...)
		return
	}
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, destroying, nil)...) // a destroy that failed has left it
	planned, due := m.proposal(c)
	for _, a := range m.allAttributes {
		// An anonymous section can still be given any name.
		named := a.name != "id" || !c.anonymous()
		if c.prior != nil && a.is(replacing) && named && !same(c.prior[a.name], planned[a.name]) {
			resp.RequiresReplace.Append(path.Root(a.name))
		}
	}
	if len(resp.RequiresReplace) > 0 {
		m.warnOfDestroy(&resp.Diagnostics, c.prior)
	} else if due && unwanted(c.config) {
		m.warnOfRemoval(&resp.Diagnostics)
	}
	resp.Plan.Raw = planned.object(req.Plan.Raw.Type())
}

func (m *managed) proposal(c change) (planned values, due bool) {
	planned = maps.Clone(c.config)
	due = m.due(c)
	for _, a := range m.allAttributes {
		switch {
		case a.is(writeOnly):
			delete(planned, a.name)
		case !a.is(computed) || c.config.has(a.name):
		case c.prior == nil || due && !a.is(stable):
			planned[a.name] = unknown(a.typ)
		default:
			planned[a.name] = c.prior[a.name]
		}
	}
	for _, s := range m.secrets {
		s.plan(c, planned)
	}
	if p, ok := m.kind.(planner); ok && due {
		p.plan(c, planned)
	} else if c.anonymous() {
		planned["id"] = c.prior["id"]
	}
	return planned, due
}

func (m *managed) warnOfDestroy(diags *diag.Diagnostics, prior values) {
	switch {
	case m.deletes(prior):
		m.warnOfRemoval(diags)
	case !m.permanent && !prior.has("on_destroy"):
		diags.AddWarning("It stays on the router", fmt.Sprintf(
			"%s %s was %s, so a destroy only releases it. To delete it, first apply on_destroy = \"delete\".",
			m.name, prior.text("id"), strings.ReplaceAll(prior.text("origin"), "_", " ")))
	}
}

func (m *managed) warnOfRemoval(diags *diag.Diagnostics) {
	if m.removedForGood && m.router != nil && m.router.window != "" {
		diags.AddWarning("Not guarded", "A rollback of the confirm window does not undo the removal of a "+m.name+".")
	}
}

// warnIfUnguarded passes on the router's word, which no plan can know.
func (m *managed) warnIfUnguarded(x *exchange) {
	if x.unguarded {
		x.diags.AddWarning("Not guarded",
			"The router says that a rollback of its open confirm window will not undo this change to a "+m.name+".")
	}
}

func (m *managed) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	c := m.changeToApply(req.Plan.Raw, req.Config.Raw)
	claim := m.router.claimOn(m.description, c.planned)
	defer claim.Unlock()
	if state := m.apply(ctx, &resp.Diagnostics, c); state != nil {
		claim.made = true
		resp.State.Raw = state.object(req.Plan.Raw.Type())
	}
}

func (m *managed) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	c := m.changeToApply(req.Plan.Raw, req.Config.Raw)
	c.prior = loadPrivate(ctx, req.Private, flatten(req.State.Raw))
	state := m.apply(ctx, &resp.Diagnostics, c)
	if state == nil {
		state = c.prior // with its new name, if it got as far as an adoption
	}
	resp.State.Raw = state.object(req.Plan.Raw.Type())
	resp.Diagnostics.Append(storePrivate(ctx, resp.Private, c.prior)...)
}

// changeToApply takes what it can from the plan, because the configuration comes without ignore_changes.
func (m *managed) changeToApply(plan, config tftypes.Value) change {
	c := change{planned: flatten(plan), config: flatten(plan)}
	configured := flatten(config)
	for _, a := range m.allAttributes {
		if a.is(writeOnly | computed) {
			c.config[a.name] = configured[a.name]
		}
	}
	return c
}

// apply returns the plan with its unknowns filled in, or nil after an error.
func (m *managed) apply(ctx context.Context, diags *diag.Diagnostics, c change) values {
	if c.planned["write_id"].IsKnown() {
		return c.planned
	}
	var results values
	err := m.router.patiently(ctx, func() (err error) {
		x := m.router.newExchange(ctx, diags)
		defer m.warnIfUnguarded(x)
		results, err = m.write(x, c)
		return err
	})
	if err != nil {
		m.reportError(diags, "Cannot write", c.config, err)
		return nil
	}
	results["write_id"] = text(strings.ToLower(rand.Text()[:12]))
	state := maps.Clone(c.planned)
	for name, value := range state {
		if !value.IsKnown() {
			state[name] = results[name]
		}
	}
	return state
}

func (m *managed) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if m.router == nil {
		return
	}
	prior := loadPrivate(ctx, req.Private, flatten(req.State.Raw))
	state, err := m.read(m.router.newExchange(ctx, &resp.Diagnostics), prior)
	switch {
	case err != nil:
		m.reportError(&resp.Diagnostics, "Cannot read", nil, err)
	case state == nil:
		resp.State.RemoveResource(ctx)
	default:
		resp.State.Raw = state.object(req.State.Raw.Type())
		resp.Diagnostics.Append(storePrivate(ctx, resp.Private, state)...)
	}
}

func (m *managed) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	prior := loadPrivate(ctx, req.Private, flatten(req.State.Raw))
	if !m.deletes(prior) {
		return
	}
	err := m.router.patiently(ctx, func() error {
		claim := m.router.claimOn(m.description, prior)
		defer claim.Unlock()
		if claim.made {
			return nil
		}
		x := m.router.newExchange(ctx, &resp.Diagnostics)
		defer m.warnIfUnguarded(x)
		return m.remove(x, prior)
	})
	if err != nil && !isNotFound(err) {
		m.reportError(&resp.Diagnostics, "Cannot delete", nil, withAdviceOnOrder(err))
	}
}

// ImportState only reads. An anonymous section is adopted by the next apply.
func (m *managed) ImportState(
	ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse,
) {
	parts := strings.SplitN(req.ID, ".", len(m.keys))
	if len(parts) < len(m.keys) || slices.Contains(parts, "") {
		form := strings.ToUpper(strings.Join(m.keys, "."))
		resp.Diagnostics.AddError("Cannot import "+m.name, "The id must be "+form+".")
		return
	}
	keys := values{}
	for i, key := range m.keys {
		keys[key] = text(parts[i])
	}
	if m.keys == nil {
		keys["id"] = text(req.ID)
	}
	state, err := m.find(m.router.newExchange(ctx, &resp.Diagnostics), keys)
	if err != nil || state == nil {
		m.reportError(&resp.Diagnostics, "Cannot import", nil, orMissing(err, keys))
		return
	}
	state["origin"] = text(imported)
	resp.State.Raw = state.object(resp.State.Schema.Type().TerraformType(ctx))
	resp.Diagnostics.Append(storePrivate(ctx, resp.Private, state)...)
}

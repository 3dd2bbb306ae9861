package provider

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// A token is minted for one run of Terraform, and revoked at its end.
type token struct {
	served
	router *router
}

// tokenLife ends a token whose run was killed before it could revoke it.
const tokenLife = 3600

func newToken() ephemeral.EphemeralResource {
	t := &token{served: served{description: description{name: "uapi_token"}}}
	for i, field := range resources.TokenForm.Fields {
		if field.Name != "renewable" { // nothing rotates the token of one run
			t.allAttributes = append(t.allAttributes, attributeOf(&resources.TokenForm.Fields[i]))
		}
	}
	t.allAttributes[0].doc = "Name of the token. Unset, one is made up."
	t.allAttributes = append(t.allAttributes,
		output("id", tftypes.String, "Its name."),
		output("token", tftypes.String, "The bearer.").with(sensitive),
	)
	return t
}

func (t *token) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = t.name
}

func (t *token) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "A token for one run, no wider than the provider's. " +
			"Without `expires_in_seconds` it lasts an hour at most.",
		Attributes: map[string]schema.Attribute{},
	}
	for _, a := range t.allAttributes {
		resp.Schema.Attributes[a.name] = a.forResource()
	}
}

func (t *token) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	t.router, _ = req.ProviderData.(*router)
}

func (t *token) ValidateConfig(
	_ context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse,
) {
	config := flatten(req.Config.Raw)
	for _, a := range t.allAttributes {
		t.reportFaults(&resp.Diagnostics, config, a.check(config))
	}
}

func (t *token) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config := flatten(req.Config.Raw)
	x := t.router.newExchange(ctx, &resp.Diagnostics)
	body := document{"name": toJSON(text("run_" + strings.ToLower(rand.Text())))}
	// A minter that expires sooner cannot give an hour, and its own expiry is inherited.
	if me, _ := x.get(whoamiPath); me.text("expires_at") == "" {
		body["expires_in_seconds"] = strconv.AppendInt(nil, tokenLife, 10)
	}
	for _, a := range t.allAttributes {
		if config.has(a.name) {
			body[a.name] = toJSON(config[a.name])
		}
	}
	minted, err := x.do(request{method: http.MethodPost, path: "/tokens", body: body})
	if err != nil {
		t.reportError(&resp.Diagnostics, "Cannot mint", config, err)
		return
	}
	config["id"] = text(minted.text("name"))
	config["token"] = text(minted.text("bearer"))
	resp.Result.Raw = config.object(req.Config.Raw.Type())
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, "name", minted["name"])...)
}

func (t *token) Close(ctx context.Context, req ephemeral.CloseRequest, resp *ephemeral.CloseResponse) {
	var name string
	data, _ := req.Private.GetKey(ctx, "name")
	err := json.Unmarshal(data, &name)
	if err == nil {
		// Without the window's token: a rollback must not keep it from being revoked.
		_, err = t.router.client.Do(ctx, client.Request{Method: http.MethodDelete, Path: under("/tokens", name)})
	}
	if err != nil && !isNotFound(err) {
		t.reportError(&resp.Diagnostics, "Cannot revoke", nil, err)
	}
}

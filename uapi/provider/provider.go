// Package provider is the Terraform provider. Its resources follow from the catalogue.
//
// resource.go speaks the plugin protocol for every kind of object, and each kind
// speaks the API. The package must not know the daemon's insides.
package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/internal/tokenlife"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/uapi/client"
)

// Address is the provider's source address.
const Address = "pravo.dev/builtin/uapi"

const whoamiPath = "/auth/whoami"

type uapi struct {
	getenv func(string) string
	kinds  []*served
}

// New returns the provider. It reads its defaults with getenv.
func New(getenv func(string) string) provider.Provider {
	p := &uapi{getenv: getenv}
	for _, k := range kinds() {
		p.kinds = append(p.kinds, serve(k))
	}
	return p
}

func (*uapi) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "uapi"
	resp.Version = release.Version
}

func (*uapi) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Manages an OpenWrt router that runs uapi.",
		Attributes: map[string]schema.Attribute{
			"endpoint": schema.StringAttribute{
				Optional:    true,
				Description: "URL of the API, such as https://192.168.1.1:8443. Or UAPI_ENDPOINT.",
			},
			"token": schema.StringAttribute{
				Optional:    true,
				Sensitive:   true,
				Description: "What `uapi token create` prints. Or UAPI_TOKEN.",
			},
			"fingerprint": schema.StringAttribute{
				Optional:    true,
				Description: "What `uapi fingerprint` prints. Or UAPI_FINGERPRINT.",
			},
			"ca_cert": schema.StringAttribute{
				Optional:    true,
				Description: "The CA to trust, as PEM or the path of a PEM file. Or UAPI_CA_CERT.",
			},
			"insecure": schema.BoolAttribute{
				Optional:    true,
				Description: "Accept any certificate. Or UAPI_INSECURE.",
			},
			"via": schema.StringAttribute{
				Optional:    true,
				Sensitive:   true,
				Description: "The way to the API: `direct`, `ssh://USER@HOST`, or what `pravo hub via` prints. Or UAPI_VIA.",
			},
		},
	}
}

// Configure asks the router who we are, so that wrong settings are reported once, not for every resource.
func (p *uapi) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	r, err := p.connect(flatten(req.Config.Raw))
	var life tokenlife.Life
	if err == nil {
		life, err = r.checkConnection(ctx)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot use the router", explain(err))
		return
	}
	if warning := life.Warning(); warning != "" {
		resp.Diagnostics.AddWarning("The token needs attention", "The router says that "+warning+".")
	}
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData = r, r, r
}

func (p *uapi) connect(settings values) (*router, error) {
	given := client.Settings{
		Endpoint:    settings.text("endpoint"),
		Token:       settings.text("token"),
		Fingerprint: settings.text("fingerprint"),
		CACert:      settings.text("ca_cert"),
		Via:         settings.text("via"),
	}
	if settings.has("insecure") {
		given.Insecure = new(settings.is("insecure"))
	}
	config, err := given.Config(p.getenv)
	if err != nil {
		return nil, err
	}
	c, err := client.New(config)
	return &router{client: c, window: p.getenv("UAPI_CONFIRM_TOKEN"), listings: map[string]*listing{}}, err
}

func (r *router) checkConnection(ctx context.Context) (life tokenlife.Life, _ error) {
	resp, err := r.client.Do(ctx, client.Request{Method: http.MethodGet, Path: whoamiPath})
	refusal, refused := errors.AsType[*client.Error](err)
	_, noWay := errors.AsType[*via.Error](err)
	switch {
	case refused && refusal.Status == http.StatusNotFound, err == nil && !isWhoami(resp.Body):
		return life, errors.New("the endpoint does not lead to uapi; " +
			"it should look like https://192.168.1.1:8443/api/v3")
	case err == nil:
		return tokenlife.Read(resp.Header), nil
	case refused || noWay || errors.Is(err, client.ErrWrongCertificate):
		return life, err
	default:
		return life, fmt.Errorf("%w\n\nCheck endpoint or UAPI_ENDPOINT, and that uapi runs on the router", err)
	}
}

func isWhoami(body []byte) bool {
	var me document
	return json.Unmarshal(body, &me) == nil && me["token_id"] != nil
}

func (p *uapi) Resources(context.Context) (all []func() resource.Resource) {
	for _, k := range p.kinds {
		all = append(all, func() resource.Resource { return &managed{served: k} })
	}
	return all
}

func (p *uapi) DataSources(context.Context) (all []func() datasource.DataSource) {
	sources := liveSources()
	for _, k := range p.kinds {
		sources = append(sources, sourceOf(k))
	}
	for _, s := range sources {
		all = append(all, func() datasource.DataSource { return new(s) })
	}
	return all
}

func (*uapi) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{newToken}
}

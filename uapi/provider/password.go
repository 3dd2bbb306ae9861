package provider

import (
	"maps"
	"net/http"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

type password struct{}

const passwordPath = "/system/password"

func (password) secret() secret {
	return secret{formField(resources.PasswordForm, "password").with(sensitive)}
}

func (p password) describe() description {
	return description{
		name:      "uapi_system_password",
		doc:       "A user's password. A destroy leaves it as it is.",
		keys:      []string{"user"},
		permanent: true,
		secrets:   []secret{p.secret()},
		attributes: []attribute{
			formField(resources.PasswordForm, "user").with(replacing),
			output("has_password", tftypes.Bool, "Whether the user has one."),
		},
	}
}

func (p password) find(x *exchange, keys values) (values, error) { return p.read(x, keys) }

func (p password) read(x *exchange, prior values) (values, error) {
	d, err := x.get(under(passwordPath, prior.text("user")))
	if d == nil {
		return nil, err
	}
	state := maps.Clone(prior)
	state["id"] = prior["user"]
	state["has_password"] = flag(d.text("digest") != "")
	p.secret().refresh(state, d.text("digest"))
	return state, nil
}

func (p password) write(x *exchange, c change) (values, error) {
	body := document{"user": toJSON(c.config["user"]), "password": toJSON(p.secret().given(c.config))}
	if _, err := x.do(request{method: http.MethodPost, path: passwordPath, body: body}); err != nil {
		return nil, err
	}
	d, err := x.get(under(passwordPath, c.config.text("user")))
	digest := d.text("digest")
	return values{"id": c.config["user"], "has_password": flag(digest != ""), p.secret().digest(): text(digest)}, err
}

func (password) remove(*exchange, values) error { return nil }

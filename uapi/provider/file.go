package provider

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

type file struct{}

// content is no secret to plans, but has the same write-only twin.
func (file) content() secret { return secret{formField(resources.FileForm, "content")} }

func (f file) describe() description {
	return description{
		name:    "uapi_file",
		doc:     "A file outside /etc/config. What the configuration leaves out stays as it is.",
		keys:    []string{"path"},
		secrets: []secret{f.content()},
		attributes: []attribute{
			input("path", tftypes.String, required|replacing, "Absolute path. Missing directories are made."),
			formField(resources.FileForm, "content_base64").with(hidden),
			formField(resources.FileForm, "mode"),
			formField(resources.FileForm, "owner"),
			formField(resources.FileForm, "group"),
			formField(resources.FileForm, "service").with(local),
			output("size", tftypes.Number, "Bytes."),
		},
		// The resource has none: a plain sum of a secret would let a plan's reader test guesses.
		reported: []attribute{output("sha256", tftypes.String, "Sum of the content.")},
	}
}

func (f file) validate(config values) (faults resources.Invalid) {
	if name := config.text("path"); config.known("path") && (!path.IsAbs(name) || path.Clean(name) != name) {
		faults.Add("path", resources.InvalidFormat, "must be absolute, without . or .. or a slash at its end")
	}
	if config.known("content_base64") && (config.known("content") || config.known("content_wo")) {
		faults.Add("content_base64", resources.Conflict, "cannot be set together with content")
	}
	return faults
}

func (file) path(v values) string {
	return "/files/" + escapePath(strings.TrimPrefix(v.text("path"), "/"))
}

func (f file) find(x *exchange, keys values) (values, error) {
	d, err := x.get(f.path(keys))
	if d == nil {
		return nil, err
	}
	state := f.stateFrom(keys, d)
	for _, name := range []string{"mode", "owner", "group"} {
		state[name] = text(d.text(name))
	}
	return state, nil
}

func (f file) report(x *exchange, keys values) (values, error) {
	d, err := x.get(f.path(keys))
	if d == nil {
		return nil, err
	}
	state := values{"id": keys["path"]}
	for _, a := range slices.Concat(f.describe().attributes, f.describe().reported) {
		state[a.name] = d.value(a.name, a.typ)
	}
	state["path"] = keys["path"]
	return state, nil
}

func (f file) read(x *exchange, prior values) (values, error) {
	d, err := x.get(f.path(prior))
	if client.Code(err) == "conflict" {
		return nil, nil // something else is in its way, which the write will report
	}
	if d == nil {
		return nil, err
	}
	return f.stateFrom(prior, d), nil
}

func (f file) stateFrom(prior values, d document) values {
	state := maps.Clone(prior)
	state["id"] = prior["path"]
	state["size"] = d.value("size", tftypes.Number)
	f.content().refresh(state, d.text("digest"))
	data, _ := base64.StdEncoding.DecodeString(prior.text("content_base64"))
	if fmt.Sprintf("%x", sha256.Sum256(data)) != d.text("sha256") {
		delete(state, "content_base64")
	}
	// The configuration may spell these otherwise than the router does, and that is no drift.
	otherSpellings := map[string]string{
		"mode":  strings.TrimPrefix(d.text("mode"), "0"),
		"owner": d.text("uid"),
		"group": d.text("gid"),
	}
	for name, other := range otherSpellings {
		if prior.has(name) && prior.text(name) != other {
			state[name] = text(d.text(name))
		}
	}
	return state
}

func (f file) write(x *exchange, c change) (values, error) {
	origin := created
	if c.prior == nil {
		d, err := x.get(f.path(c.config))
		if err != nil {
			return nil, err
		}
		if d != nil {
			origin = takenOver
		}
	}
	body := document{}
	if f.content().due(c) {
		body["content"] = toJSON(f.content().given(c.config))
	}
	for _, name := range []string{"content_base64", "mode", "owner", "group"} {
		body[name] = toJSON(c.config[name])
	}
	if c.config.has("service") { // an older daemon refuses even a null
		body["service"] = toJSON(c.config["service"])
	}
	d, err := x.do(request{method: http.MethodPut, path: f.path(c.config), body: body})
	if err != nil {
		return nil, err
	}
	results := f.stateFrom(c.config, d)
	results["origin"] = text(origin)
	results[f.content().digest()] = text(d.text("digest"))
	return results, nil
}

func (f file) remove(x *exchange, prior values) error {
	if prior.has("service") {
		query := "?service=" + url.QueryEscape(prior.text("service"))
		_, err := x.do(request{method: http.MethodDelete, path: f.path(prior) + query})
		// A service that has been removed has nothing to reload, and must not keep its file on the router.
		if client.Code(err) != "init_script_missing" {
			return err
		}
	}
	_, err := x.do(request{method: http.MethodDelete, path: f.path(prior)})
	return err
}

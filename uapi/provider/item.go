package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/resources"
)

// An item is something outside uci that can be added and removed, but not changed.
// Its id follows from its configuration.
type item struct {
	name, doc, collection string
	form                  *resources.Form
	outputs               []attribute
	// key is the attribute that an import or a data source gives the id in.
	key  string
	idOf func(config values) string
	// differs, unless nil, is for a field that the router does not give back.
	differs func(config values, d document) bool
}

func packageKind() item {
	return item{
		name:       "uapi_package",
		doc:        "An installed package.",
		collection: "/packages/installed",
		form:       resources.PackageForm,
		key:        "name",
		idOf:       func(config values) string { return config.text("name") },
		outputs:    []attribute{output("version", tftypes.String, "The installed version.")},
	}
}

func feedKind() item {
	return item{
		name:       "uapi_package_feed",
		doc:        "A feed of packages.",
		collection: "/packages/feeds",
		form:       resources.FeedForm,
		key:        "name",
		idOf:       func(config values) string { return config.text("name") },
		outputs:    []attribute{output("filename", tftypes.String, "The file that names it.")},
	}
}

func keyKind() item {
	parse := func(config values) sshkeys.Key {
		k, _ := sshkeys.ParseKey(config.text("key")) // the form has checked it
		return k
	}
	return item{
		name:       "uapi_authorized_key",
		doc:        "An SSH key that may log in as root.",
		collection: "/system/authorized_keys",
		form:       resources.KeyForm,
		key:        "id",
		idOf:       func(config values) string { return parse(config).ID() },
		differs: func(config values, d document) bool {
			k := parse(config)
			return k.Comment != d.text("comment") || k.OptionsSum() != d.text("options_sha256")
		},
		outputs: []attribute{
			output("type", tftypes.String, "The key's algorithm."),
			output("comment", tftypes.String, "The text after the key."),
			output("restricted", tftypes.Bool, "Whether options such as `command=` stand before it."),
		},
	}
}

func cronKind() item {
	return item{
		name:       "uapi_cron_job",
		doc:        "A job in root's crontab.",
		collection: "/system/cron_jobs",
		form:       resources.CronForm,
		key:        "id",
		idOf: func(config values) string {
			return crontab.Job{Schedule: config.text("schedule"), Command: config.text("command")}.ID()
		},
	}
}

func (it item) fields() (all []attribute) {
	for i := range it.form.Fields {
		a := attributeOf(&it.form.Fields[i])
		if it.differs != nil {
			a = a.with(hidden)
		}
		all = append(all, a)
	}
	return all
}

func (it item) describe() description {
	id := output("id", tftypes.String, "What the router calls it.").with(stable | replacing)
	return description{
		name:       it.name,
		doc:        it.doc,
		keys:       []string{it.key},
		attributes: slices.Concat(it.fields(), it.outputs, []attribute{id}),
	}
}

// body is nil until every field is known.
func (it item) body(config values) document {
	body := document{}
	for _, a := range it.fields() {
		if !config.known(a.name) {
			return nil
		}
		body[a.name] = toJSON(config[a.name])
	}
	return body
}

func (it item) validate(config values) resources.Invalid {
	if body := it.body(config); body != nil {
		_, err := it.form.Decode(body.encode(), false)
		return faultsOf(err)
	}
	return nil
}

func (it item) plan(c change, planned values) {
	if it.body(c.config) != nil || c.config.known(it.key) {
		planned["id"] = text(it.idOf(c.config))
	} else {
		planned["id"] = unknown(tftypes.String)
	}
}

func (it item) find(x *exchange, keys values) (values, error) {
	return it.read(x, values{"id": keys[it.key]})
}

func (it item) read(x *exchange, prior values) (values, error) {
	d, err := x.get(under(it.collection, prior.text("id")))
	if d == nil {
		return nil, err
	}
	return it.stateFrom(prior, d), nil
}

func (it item) stateFrom(prior values, d document) values {
	state := maps.Clone(prior)
	for _, a := range it.describe().attributes {
		if !a.is(hidden) {
			state[a.name] = d.value(a.name, a.typ)
		} else if it.differs(prior, d) {
			delete(state, a.name)
		}
	}
	return state
}

// write replaces an item that has the same id, but differs otherwise.
func (it item) write(x *exchange, c change) (values, error) {
	path := under(it.collection, it.idOf(c.config))
	origin := created
	d, err := x.get(path)
	if d != nil {
		origin = takenOver
		if found := it.stateFrom(c.config, d); it.mustReplace(c, found) {
			d = nil
			err = it.remove(x, found)
		}
	}
	if d == nil && (err == nil || isNotFound(err)) {
		d, err = it.add(x, c.config, path)
	}
	if err != nil {
		return nil, err
	}
	results := it.stateFrom(c.config, d)
	results["origin"] = text(origin)
	return results, nil
}

// mustReplace reports whether the configuration differs from the item that the router has, or from the state.
func (it item) mustReplace(c change, found values) bool {
	return slices.ContainsFunc(it.fields(), func(a attribute) bool {
		return !same(found[a.name], c.config[a.name]) || c.prior.has(a.name) && c.changes(a.name)
	})
}

func (it item) add(x *exchange, config values, path string) (document, error) {
	added, err := x.do(request{method: http.MethodPost, path: it.collection, body: it.body(config)})
	if err != nil && !x.repeated {
		return nil, err
	}
	if status := added.text("update_status"); status != "" && status != "ok" {
		x.diags.AddWarning("The feed could not be fetched", status)
	}
	d, readErr := x.get(path)
	if d == nil {
		unlisted := fmt.Errorf("the router took %s, but does not list it; a package must be given by its own name",
			it.idOf(config))
		return nil, cmp.Or(err, readErr, unlisted)
	}
	return d, nil
}

func (it item) remove(x *exchange, prior values) error {
	_, err := x.do(request{method: http.MethodDelete, path: under(it.collection, prior.text("id"))})
	return err
}

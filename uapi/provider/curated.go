package provider

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

// curated is a resource of the catalogue.
type curated struct {
	section
	resource *resources.Resource
}

// extraOptions are managed one by one, as later fields are: those that the configuration never had are left alone.
var extraOptions = optionMaps{
	plain:   "extra",
	lists:   "extra_lists",
	secrets: secret{input("extra_secrets", stringMap, sensitive, "Options of `extra` that plans must not show.")},
}

// report gives what the daemon goes by: defaults, and live state. It shows every field, and extra.
func (k curated) report(x *exchange, keys values) (values, error) {
	path := k.path(keys, keys.text("id"))
	asStored, err := x.get(stored(path))
	if asStored == nil {
		return nil, err
	}
	d, err := x.get(path)
	if d == nil {
		return nil, err
	}
	state := k.stateFrom(keys, d, true)
	for i := range k.resource.Fields {
		if f := &k.resource.Fields[i]; !f.Secret {
			state.refresh(f.Name, d.value(f.Name, attributeTypes[f.Kind]))
		}
	}
	extraOptions.refresh(state, asStored.object("extra"), asStored.object("extra_digests"),
		func(string) bool { return true })
	state["etag"] = text(strings.Trim(x.header.Get("ETag"), `"`))
	state["runtime"] = text(string(d["runtime"]))
	return state, nil
}

func (k curated) validate(config values) resources.Invalid {
	proto := config.text("proto")
	takenBy := func(f *resources.Field) bool { return f.Protos == nil || slices.Contains(f.Protos, proto) }
	faults := extraOptions.validate(config, func(option string) string {
		for i := range k.resource.Fields {
			if f := &k.resource.Fields[i]; f.StoredAs() == option && takenBy(f) && !f.ReadOnly() {
				return "has an attribute of its own: " + f.Name
			}
		}
		return ""
	})
	if !config.known("proto") {
		return faults
	}
	for i := range k.resource.Fields {
		f := &k.resource.Fields[i]
		if given := config.known(f.Name) || config.known(f.Name+"_wo"); given && !takenBy(f) {
			faults.Add(f.Name, resources.Conflict, "is not used by proto %s, only by %s",
				proto, strings.Join(f.Protos, ", "))
		}
	}
	return faults
}

type curatedShape struct{ *resources.Resource }

func (r curatedShape) describe() description {
	d := description{name: r.TypeName(), doc: r.Doc, attributes: sectionAttributes(r.Singleton())}
	d.reported = []attribute{output("runtime", tftypes.String, "Live state, as JSON.")}
	if !r.Singleton() {
		d.keys = []string{"id"}
	}
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Secret {
			d.secrets = append(d.secrets, secretOf(f))
			present := output("has_"+f.Name, tftypes.Bool, "Whether the router has a `"+f.Name+"`.")
			d.attributes = append(d.attributes, present)
		} else if r.Singleton() && f.Required { // the section that is taken over may have it
			d.attributes = append(d.attributes, attributeOf(f).asOptional())
		} else {
			d.attributes = append(d.attributes, attributeOf(f))
		}
	}
	d.attributes = append(d.attributes,
		input(extraOptions.plain, stringMap, optional,
			"uci options that have no attribute. Changing them takes the scopes of a raw write."),
		input(extraOptions.lists, listMap, optional, "Options of `extra` with a list of values."))
	d.secrets = append(d.secrets, extraOptions.secrets)
	return d
}

func secretOf(f *resources.Field) secret { return secret{attributeOf(f).with(sensitive)} }

func (r curatedShape) collection(values) string          { return "/" + r.Path }
func (r curatedShape) singleton() bool                   { return r.Singleton() }
func (r curatedShape) matchesType(values, document) bool { return true }

func (r curatedShape) newID(config values, ulid string) string {
	return r.NewID(config.text("proto"), ulid)
}

// content leaves out the later fields, so that a sum in a state still holds after an upgrade.
func (r curatedShape) content(d document) document {
	content := document{"managed": d["managed"]}
	nested := map[string][]string{}
	for i := range r.Fields {
		f := &r.Fields[i]
		switch object, key := f.Member(); {
		case f.LaterFor(d.text("proto")):
		case object != "":
			nested[object] = append(nested[object], `"`+key+`":`+string(d.member(f.Name)))
		case f.Secret:
			content["has_"+key] = d["has_"+key]
		default:
			content[key] = d[key]
		}
	}
	for object, members := range nested {
		content[object] = []byte("{" + strings.Join(members, ",") + "}")
	}
	return content
}

func (r curatedShape) refresh(state values, d document, whole bool) {
	removed := state.texts(removedOptions)
	for i := range r.Fields {
		f := &r.Fields[i]
		// A configuration may be older than a later field, so its silence on one says nothing.
		known := !f.LaterFor(d.text("proto")) && !r.givenByName(f, state)
		switch wasRemoved := slices.Contains(removed, f.Name); {
		case f.Secret:
			refreshSecret(state, d, f, wasRemoved || known && state.text("origin") == created)
		case whole && known || wasRemoved && !r.givenByName(f, state) || state.has(f.Name) || f.ReadOnly():
			refreshField(state, d, f)
		}
	}
	extraOptions.refresh(state, d.object("extra"), d.object("extra_digests"), func(option string) bool {
		return slices.Contains(removed, "extra."+option)
	})
}

// givenByName reports whether the state holds an integer field's option under its name, as table_name does for table.
func (r curatedShape) givenByName(f *resources.Field, state values) bool {
	return f.Kind == resources.Int && slices.ContainsFunc(r.Fields, func(twin resources.Field) bool {
		return twin.NameOf() == f.Name && state.has(twin.Name)
	})
}

// refreshSecret takes a secret that is not managed for drift if it is unwanted.
func refreshSecret(state values, d document, f *resources.Field, unwanted bool) {
	s := secretOf(f)
	state["has_"+f.Name] = flag(d.is("has_" + f.Name))
	if unwanted && !state.has(s.digest()) && state.is("has_"+f.Name) {
		state[s.digest()] = text(drifted) // someone has added it
	}
	s.refresh(state, d.text(s.digest()))
}

func refreshField(state values, d document, f *resources.Field) {
	found := d.value(f.Name, attributeTypes[f.Kind])
	switch {
	case f.Kind != resources.String:
	case found.IsNull() && f.Implies(state.text(f.Name)):
		return
	case f.Implies(d.text(f.Name)):
		// It differs from every configuration, so the next apply mends it.
		found = text(d.text(f.Name) + ", stored in a form that the router rejects")
	}
	state.refresh(f.Name, found)
}

func (r curatedShape) edits(c change) (body document, cleared []string) {
	body = document{}
	for i := range r.Fields {
		f := &r.Fields[i]
		switch {
		case f.ReadOnly(), f.Secret && !secretOf(f).due(c):
		case f.Secret && secretOf(f).given(c.config).IsNull():
			cleared = append(cleared, f.Name)
		case f.Secret:
			body.set(f.Name, toJSON(secretOf(f).given(c.config)))
		case c.changes(f.Name):
			body.set(f.Name, attributeOf(f).encode(c.config[f.Name]))
		}
	}
	if extra := extraOptions.edits(c); len(extra) > 0 {
		body["extra"] = extra.encode()
	}
	return body, cleared
}

func (r curatedShape) dropped(c change) (names []string) {
	for i := range r.Fields {
		f := &r.Fields[i]
		s := secretOf(f)
		wasSet := c.prior.has(f.Name) || c.prior.has(s.digest())
		if !f.ReadOnly() && wasSet && s.given(c.config).IsNull() {
			names = append(names, f.Name)
		}
	}
	for _, option := range extraOptions.dropped(c) {
		names = append(names, "extra."+option)
	}
	return names
}

func (r curatedShape) results(c change, d document) values {
	results := values{}
	r.refresh(results, d, false)
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Secret {
			results[secretOf(f).digest()] = text(d.text(secretOf(f).digest()))
		}
	}
	results[extraOptions.secrets.digest()] = extraOptions.digests(c, d.object("extra_digests"))
	return results
}

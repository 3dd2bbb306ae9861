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

// report gives what the daemon goes by: defaults, and live state.
func (k curated) report(x *exchange, keys values) (values, error) {
	d, err := x.get(k.path(keys, keys.text("id")))
	if d == nil {
		return nil, err
	}
	state := k.stateFrom(keys, d, true)
	state["etag"] = text(strings.Trim(x.header.Get("ETag"), `"`))
	state["runtime"] = text(string(d["runtime"]))
	return state, nil
}

func (k curated) validate(config values) (faults resources.Invalid) {
	if !config.known("proto") {
		return nil
	}
	proto := config.text("proto")
	for i := range k.resource.Fields {
		f := &k.resource.Fields[i]
		given := config.known(f.Name) || config.known(f.Name+"_wo")
		if given && f.Protos != nil && !slices.Contains(f.Protos, proto) {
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
		} else {
			d.attributes = append(d.attributes, attributeOf(f))
		}
	}
	return d
}

func secretOf(f *resources.Field) secret { return secret{attributeOf(f).with(sensitive)} }

func (r curatedShape) collection(values) string          { return "/" + r.Path }
func (r curatedShape) singleton() bool                   { return r.Singleton() }
func (r curatedShape) matchesType(values, document) bool { return true }

func (r curatedShape) newID(config values, ulid string) string {
	return r.NewID(config.text("proto"), ulid)
}

func (r curatedShape) refresh(state values, d document, whole bool) {
	for i := range r.Fields {
		f := &r.Fields[i]
		a := attributeOf(f)
		removed := slices.Contains(state.texts(removedOptions), f.Name)
		switch {
		case f.Secret:
			s := secretOf(f)
			state["has_"+f.Name] = flag(d.is("has_" + f.Name))
			if (state.text("origin") == created || removed) && !state.has(s.digest()) && state.is("has_"+f.Name) {
				state[s.digest()] = text(drifted) // someone has added it
			}
			s.refresh(state, d.text(s.digest()))
		case whole || removed || state.has(f.Name) || a.is(computed):
			state.refresh(f.Name, d.value(f.Name, a.typ))
		}
	}
}

func (r curatedShape) edits(c change) (body document, cleared []string) {
	body = document{}
	for i := range r.Fields {
		f := &r.Fields[i]
		a := attributeOf(f)
		s := secretOf(f)
		switch {
		case f.Secret && !s.due(c), a.is(computed):
		case f.Secret && s.given(c.config).IsNull():
			cleared = append(cleared, f.Name)
		case f.Secret:
			body.set(f.Name, toJSON(s.given(c.config)))
		case c.changes(f.Name):
			body.set(f.Name, a.encode(c.config[f.Name]))
		}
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
	return names
}

func (r curatedShape) results(_ change, d document) values {
	results := values{}
	r.refresh(results, d, false)
	for _, s := range r.describe().secrets {
		results[s.digest()] = text(d.text(s.digest()))
	}
	return results
}

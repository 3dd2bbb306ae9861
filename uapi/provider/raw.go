package provider

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// rawShape is any uci section, with its options as text.
type rawShape struct{}

func secretOptions() secret {
	return secret{attribute{name: "secret_options", typ: stringMap, traits: sensitive, doc: "Options that plans must not show."}}
}

func (rawShape) describe() description {
	attributes := sectionAttributes(false)
	attributes[0].field = nil // uci allows more names than the catalogue does
	return description{
		name: "uapi_uci_section", keys: []string{"package", "id"}, secrets: []secret{secretOptions()},
		doc: "Any uci section, for what has no resource of its own. The router does not check its options.",
		attributes: append(attributes,
			attribute{name: "package", typ: tftypes.String, traits: required | replacing, doc: "The file in /etc/config, which must exist."},
			attribute{name: "type", typ: tftypes.String, traits: required | replacing, doc: "Type of the section."},
			attribute{name: "options", typ: stringMap, traits: optional, doc: "Options with one value."},
			attribute{name: "lists", typ: listMap, traits: optional, doc: "Options with a list of values."},
		),
	}
}

// raw adds to a section what only uapi_uci_section needs.
type raw struct{ section }

func (raw) validate(config values) (faults resources.Invalid) {
	for name, valid := range map[string]func(string) bool{"package": uci.ValidPackage, "type": uci.ValidType, "id": uci.ValidName} {
		if config.known(name) && !valid(config.text(name)) {
			faults.Add(name, resources.InvalidFormat, "is not a name that uci allows")
		}
	}
	seen := map[string]bool{}
	for _, holder := range []string{"options", "lists", "secret_options", "secret_options_wo"} {
		for name, value := range config.entries(holder) {
			switch {
			case !uci.ValidName(name) || resources.Raw(config.text("package")).Hides(name):
				faults.Add(holder, resources.InvalidFormat, "has %q, which cannot be the name of an option", name)
			case seen[name]:
				faults.Add(holder, resources.Conflict, "has %s, which is set twice", name)
			case value.IsFullyKnown() && (empty(value) || strings.HasPrefix(string(toJSON(value)), `[""`)):
				faults.Add(holder, resources.Required, "has %s, which is empty or begins with an empty item; uci cannot store that", name)
			}
			seen[name] = true
		}
	}
	return faults
}

func (rawShape) collection(v values) string { return under("/raw", v.text("package")) }
func (rawShape) singleton() bool            { return false }

func (rawShape) newID(_ values, ulid string) string { return "u_" + ulid }

func (rawShape) holds(v values, d document) bool { return d.text(".type") == v.text("type") }

func (rawShape) refresh(state values, d document, whole bool) {
	state["type"] = text(d.text(".type"))
	pkg, digests := resources.Raw(state.text("package")), d.object(".digests")
	options, lists, secrets := state.entries("options"), state.entries("lists"), state.entries(secretOptions().digest())
	for name := range secrets {
		if secrets.text(name) != digests.text(name) {
			secrets[name] = text(drifted)
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(digests)), slices.Collect(maps.Keys(options)), slices.Collect(maps.Keys(lists))) {
		declared := options.has(name) || lists.has(name)
		watched := whole || slices.Contains(state.texts(removedOptions), name)
		if d.text(name) == resources.Mask || !declared && (!watched || secrets.has(name) || pkg.IsSecret(d.text(".type"), name, string(d[name]))) {
			continue // no secret gets into the state by itself
		}
		delete(options, name)
		delete(lists, name)
		if list := d.value(name, stringList); !list.IsNull() {
			lists[name] = list
		} else if d[name] != nil {
			options[name] = text(d.text(name))
		}
	}
	state.refresh("options", tftypes.NewValue(stringMap, map[string]tftypes.Value(options)))
	state.refresh("lists", tftypes.NewValue(listMap, map[string]tftypes.Value(lists)))
	state.refresh(secretOptions().digest(), tftypes.NewValue(stringMap, map[string]tftypes.Value(secrets)))
}

func (rawShape) edits(c change) (body document, cleared []string) {
	body = document{".type": toJSON(c.config["type"])}
	s := secretOptions()
	was, now := c.prior.entries("options"), c.config.entries("options")
	maps.Copy(was, c.prior.entries("lists"))
	maps.Copy(now, c.config.entries("lists"))
	if s.due(c) {
		for name := range c.prior.entries(s.digest()) {
			was[name] = unknown(tftypes.String)
		}
		maps.Copy(now, as[map[string]tftypes.Value](s.given(c.config)))
	}
	for name := range was {
		if !now.has(name) {
			body[name] = json.RawMessage(`""`)
		}
	}
	for name, value := range now {
		if string(toJSON(value)) != string(toJSON(was[name])) {
			body[name] = toJSON(value)
		}
	}
	return body, nil
}

func (r rawShape) dropped(c change) (names []string) {
	body, _ := r.edits(c)
	for name, value := range body {
		if string(value) == `""` && !c.prior.entries(secretOptions().digest()).has(name) {
			names = append(names, name)
		}
	}
	return names
}

func (rawShape) results(c change, d document) values {
	s, digests := secretOptions(), map[string]tftypes.Value{}
	for name := range as[map[string]tftypes.Value](s.given(c.config)) {
		digests[name] = text(d.object(".digests").text(name))
	}
	return values{s.digest(): tftypes.NewValue(stringMap, digests)}
}

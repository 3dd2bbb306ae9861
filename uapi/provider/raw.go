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
	return secret{input("secret_options", stringMap, sensitive, "Options that plans must not show.")}
}

func (rawShape) describe() description {
	attributes := sectionAttributes(false)
	attributes[0].field = nil // uci allows more names than the catalogue does
	return description{
		name:    "uapi_uci_section",
		doc:     "Any uci section, for what has no resource of its own. The router does not check its options.",
		keys:    []string{"package", "id"},
		secrets: []secret{secretOptions()},
		attributes: append(attributes,
			input("package", tftypes.String, required|replacing, "The file in /etc/config, which must exist."),
			input("type", tftypes.String, required|replacing, "Type of the section."),
			input("options", stringMap, optional, "Options with one value."),
			input("lists", listMap, optional, "Options with a list of values."),
		),
	}
}

// raw adds to a section what only uapi_uci_section needs.
type raw struct{ section }

func (raw) validate(config values) (faults resources.Invalid) {
	checks := map[string]func(string) bool{"package": uci.ValidPackage, "type": uci.ValidType, "id": uci.ValidName}
	for name, valid := range checks {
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
				faults.Add(holder, resources.Required,
					"has %s, which is empty or begins with an empty item; uci cannot store that", name)
			}
			seen[name] = true
		}
	}
	return faults
}

func (rawShape) collection(v values) string { return under("/raw", v.text("package")) }
func (rawShape) singleton() bool            { return false }

func (rawShape) newID(_ values, ulid string) string { return "u_" + ulid }

func (rawShape) matchesType(v values, d document) bool { return d.text(".type") == v.text("type") }

func (rawShape) refresh(state values, d document, whole bool) {
	state["type"] = text(d.text(".type"))
	pkg := resources.Raw(state.text("package"))
	digests := d.object(".digests")
	options := state.entries("options")
	lists := state.entries("lists")
	secrets := state.entries(secretOptions().digest())
	for name := range secrets {
		if secrets.text(name) != digests.text(name) {
			secrets[name] = text(drifted)
		}
	}
	names := slices.Collect(maps.Keys(digests))
	names = slices.AppendSeq(names, maps.Keys(options))
	names = slices.AppendSeq(names, maps.Keys(lists))
	for _, name := range names {
		if d.text(name) == resources.Mask {
			continue
		}
		if declared := options.has(name) || lists.has(name); !declared {
			watched := whole || slices.Contains(state.texts(removedOptions), name)
			// No secret gets into the state by itself.
			if !watched || secrets.has(name) || pkg.IsSecret(d.text(".type"), name, string(d[name])) {
				continue
			}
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
	s := secretOptions()
	digests := map[string]tftypes.Value{}
	for name := range as[map[string]tftypes.Value](s.given(c.config)) {
		digests[name] = text(d.object(".digests").text(name))
	}
	return values{s.digest(): tftypes.NewValue(stringMap, digests)}
}

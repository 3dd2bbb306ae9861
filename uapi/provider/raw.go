package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// rawShape is any uci section, with its options as text.
type rawShape struct{}

var rawOptions = optionMaps{
	plain:   "options",
	lists:   "lists",
	secrets: secret{input("secret_options", stringMap, sensitive, "Options that plans must not show.")},
}

func (rawShape) describe() description {
	attributes := sectionAttributes(false)
	attributes[0].field = nil // uci allows more names than the catalogue does
	return description{
		name:    "uapi_uci_section",
		doc:     "Any uci section, for what has no resource of its own. The router does not check its options.",
		keys:    []string{"package", "id"},
		secrets: []secret{rawOptions.secrets},
		attributes: append(attributes,
			input("package", tftypes.String, required|replacing, "The file in /etc/config, which must exist."),
			input("type", tftypes.String, required|replacing, "Type of the section."),
			input(rawOptions.plain, stringMap, optional, "Options with one value."),
			input(rawOptions.lists, listMap, optional, "Options with a list of values."),
		),
	}
}

// raw adds to a section what only uapi_uci_section needs.
type raw struct{ section }

func (raw) validate(config values) resources.Invalid {
	faults := rawOptions.validate(config, func(option string) string {
		if resources.Raw(config.text("package")).Hides(option) {
			return "cannot be the name of an option"
		}
		return ""
	})
	checks := map[string]func(string) bool{"package": uci.ValidPackage, "type": uci.ValidType, "id": uci.ValidName}
	for name, valid := range checks {
		if config.known(name) && !valid(config.text(name)) {
			faults.Add(name, resources.InvalidFormat, "is not a name that uci allows")
		}
	}
	return faults
}

func (rawShape) collection(v values) string { return under("/raw", v.text("package")) }
func (rawShape) singleton() bool            { return false }

func (rawShape) newID(_ values, ulid string) string { return "u_" + ulid }

func (rawShape) matchesType(v values, d document) bool { return d.text(".type") == v.text("type") }

// content takes each option by its keyed digest, as it may be a secret.
func (rawShape) content(d document) document {
	return document{".type": d[".type"], ".digests": d[".digests"]}
}

func (rawShape) refresh(state values, d document, whole bool) {
	state["type"] = text(d.text(".type"))
	pkg := resources.Raw(state.text("package"))
	rawOptions.refresh(state, d, d.object(".digests"), func(option string) bool {
		watched := whole || slices.Contains(state.texts(removedOptions), option)
		return watched && !pkg.IsSecret(d.text(".type"), option, string(d[option]))
	})
}

func (rawShape) edits(c change) (body document, cleared []string) {
	body = rawOptions.edits(c)
	body[".type"] = toJSON(c.config["type"])
	return body, nil
}

func (rawShape) dropped(c change) []string { return rawOptions.dropped(c) }

func (rawShape) results(c change, d document) values {
	return values{rawOptions.secrets.digest(): rawOptions.digests(c, d.object(".digests"))}
}

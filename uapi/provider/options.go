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

// optionMaps are the attributes that hold uci options by name, as text: all of a raw section's, or the extra
// of a modelled one. There are three, because the values of a map have one type.
type optionMaps struct {
	plain, lists string
	secrets      secret
}

// removal is the value that removes an option.
const removal = `""`

// validate asks refuse what is wrong with an option's name, if anything.
func (m optionMaps) validate(config values, refuse func(option string) string) (faults resources.Invalid) {
	seen := map[string]bool{}
	for _, holder := range []string{m.plain, m.lists, m.secrets.name, m.secrets.writeOnly()} {
		for name, value := range config.entries(holder) {
			switch {
			case !uci.ValidName(name):
				faults.Add(holder, resources.InvalidFormat, "has %q, which cannot be the name of an option", name)
			case refuse(name) != "":
				faults.Add(holder, resources.InvalidFormat, "has %q, which %s", name, refuse(name))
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

// refresh brings the options in state up to date, and adds those that watched asks for. No secret gets into the
// state by itself, so watched must say no to them.
func (m optionMaps) refresh(state values, found, digests document, watched func(option string) bool) {
	plain := state.entries(m.plain)
	lists := state.entries(m.lists)
	secrets := state.entries(m.secrets.digest())
	for name := range secrets {
		if secrets.text(name) != digests.text(name) {
			secrets[name] = text(drifted)
		}
	}
	names := slices.Collect(maps.Keys(digests))
	names = slices.AppendSeq(names, maps.Keys(plain))
	names = slices.AppendSeq(names, maps.Keys(lists))
	for _, name := range names {
		declared := plain.has(name) || lists.has(name)
		if found.text(name) == resources.Mask || !declared && (secrets.has(name) || !watched(name)) {
			continue
		}
		delete(plain, name)
		delete(lists, name)
		if list := found.value(name, stringList); !list.IsNull() {
			lists[name] = list
		} else if found[name] != nil {
			plain[name] = text(found.text(name))
		}
	}
	state.refresh(m.plain, tftypes.NewValue(stringMap, map[string]tftypes.Value(plain)))
	state.refresh(m.lists, tftypes.NewValue(listMap, map[string]tftypes.Value(lists)))
	state.refresh(m.secrets.digest(), tftypes.NewValue(stringMap, map[string]tftypes.Value(secrets)))
}

// edits returns the options to send.
func (m optionMaps) edits(c change) document {
	was, now := c.prior.entries(m.plain), c.config.entries(m.plain)
	maps.Copy(was, c.prior.entries(m.lists))
	maps.Copy(now, c.config.entries(m.lists))
	if m.secrets.due(c) {
		for name := range c.prior.entries(m.secrets.digest()) {
			was[name] = unknown(tftypes.String)
		}
		maps.Copy(now, as[map[string]tftypes.Value](m.secrets.given(c.config)))
	}
	edits := document{}
	for name := range was {
		if !now.has(name) {
			edits[name] = json.RawMessage(removal)
		}
	}
	for name, value := range now {
		if string(toJSON(value)) != string(toJSON(was[name])) {
			edits[name] = toJSON(value)
		}
	}
	return edits
}

// dropped names the options that the configuration no longer has, secrets aside.
func (m optionMaps) dropped(c change) (names []string) {
	for name, value := range m.edits(c) {
		if string(value) == removal && !c.prior.entries(m.secrets.digest()).has(name) {
			names = append(names, name)
		}
	}
	return names
}

// digests picks those of the configured secrets.
func (m optionMaps) digests(c change, all document) tftypes.Value {
	digests := map[string]tftypes.Value{}
	for name := range as[map[string]tftypes.Value](m.secrets.given(c.config)) {
		digests[name] = text(all.text(name))
	}
	return tftypes.NewValue(stringMap, digests)
}

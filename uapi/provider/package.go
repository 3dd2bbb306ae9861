package provider

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// An installable is a package, which can also be kept off the router.
type installable struct{ item }

func (p installable) describe() description {
	d := p.item.describe()
	installed := input("installed", tftypes.Bool, optional|hidden, "False removes the package, and keeps it off.")
	d.attributes = append(d.attributes, installed)
	d.removedForGood = true
	return d
}

func unwanted(v values) bool { return v.has("installed") && !v.is("installed") }

func (p installable) read(x *exchange, prior values) (values, error) {
	state, err := p.item.read(x, prior)
	switch {
	case err != nil || !unwanted(prior):
		return state, err
	case state == nil:
		state = maps.Clone(prior)
		delete(state, "version")
	default:
		state["installed"] = flag(true)
	}
	return state, nil
}

func (p installable) write(x *exchange, c change) (values, error) {
	if !unwanted(c.config) {
		return p.item.write(x, c)
	}
	err := p.remove(x, values{"id": c.config["name"]})
	if isNotFound(err) {
		err = nil
	}
	return values{"id": c.config["name"], "origin": text(takenOver)}, err
}

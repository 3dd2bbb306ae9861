package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

// A kind is one type of object on the router. It knows the API, and nothing of the plugin protocol.
type kind interface {
	describe() description
	// find returns all that can be read of the object with these keys, or nil.
	find(x *exchange, keys values) (values, error)
	// read returns prior as the router has it now, or nil if the object is gone.
	read(x *exchange, prior values) (values, error)
	// write creates or updates, and returns the computed attributes.
	write(x *exchange, c change) (values, error)
	remove(x *exchange, prior values) error
}

// What some kinds do besides.
type (
	// A validator finds the faults that no one attribute shows.
	validator interface {
		validate(config values) resources.Invalid
	}
	// A planner amends a plan in which a write is due.
	planner interface {
		plan(c change, planned values)
	}
	// A reporter has more to tell a data source than find does.
	reporter interface {
		report(x *exchange, keys values) (values, error)
	}
)

type description struct {
	name, doc  string
	attributes []attribute
	// secrets add attributes of their own.
	secrets []secret
	// reported are those that only the data source has.
	reported []attribute
	// keys are the attributes that name an object. An import id joins them with dots.
	keys []string
	// removedForGood means that a rollback does not undo its removal.
	removedForGood bool
	// permanent means that a destroy only ever forgets it.
	permanent bool
}

// How an object came to be managed.
const (
	created   = "created"
	imported  = "imported"
	takenOver = "taken_over"
)

// all returns the kind's attributes, and those that every kind has.
func (d description) all() []attribute {
	all := slices.Clone(d.attributes)
	for _, s := range d.secrets {
		all = append(all, s.attributes()...)
	}
	if !slices.ContainsFunc(all, func(a attribute) bool { return a.name == "id" }) {
		all = append(all, output("id", tftypes.String, "What the router calls it.").with(stable))
	}
	writeID := output("write_id", tftypes.String,
		"Changes with every write, even one that repairs drift. For a service's `restart_on`.")
	all = append(all, writeID.with(hidden))
	if d.permanent {
		return all
	}
	origin := output("origin", tftypes.String,
		"`created`, `imported`, or `taken_over` if it was there before the first apply.")
	onDestroy := attributeOf(&resources.Field{
		Name: "on_destroy",
		Enum: []string{"delete", "keep"},
		Doc:  "What a destroy does on the router. By default it deletes only what was `created`.",
	})
	return append(all, origin.with(stable|hidden), onDestroy.with(local))
}

// A change is a create or an update.
type change struct {
	// prior is nil for a create.
	prior  values
	config values
	// planned is nil until the apply.
	planned values
}

func (c change) changes(name string) bool { return !same(c.prior[name], c.config[name]) }

// due reports whether anything must be sent to the router.
func (d description) due(c change) bool {
	lazy := c.anonymous() && c.config.is("lazy_adoption")
	if c.prior == nil || c.anonymous() && !lazy {
		return true
	}
	if slices.ContainsFunc(d.secrets, func(s secret) bool { return s.due(c) }) {
		return true
	}
	return slices.ContainsFunc(d.attributes, func(a attribute) bool {
		if a.is(local) || lazy && a.name == "id" {
			return false
		}
		configurable := !a.is(computed) || c.config.has(a.name)
		return configurable && c.changes(a.name)
	})
}

func (c change) anonymous() bool { return c.prior.has("managed") && !c.prior.is("managed") }

func (d description) deletes(prior values) bool {
	return prior.text("on_destroy") == "delete" || !prior.has("on_destroy") && prior.text("origin") == created
}

// kinds returns every type of resource. Each has a data source too.
func kinds() []kind {
	all := []kind{
		raw{section{rawShape{}}},
		installable{packageKind()},
		feedKind(),
		keyKind(),
		cronKind(),
		file{},
		service{},
		password{},
	}
	for _, r := range resources.All() {
		all = append(all, curated{section{curatedShape{r}}, r})
		if r.Ordered {
			all = append(all, order{r})
		}
	}
	return all
}

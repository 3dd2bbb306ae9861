// Package resources is the catalogue of resources, and the mapping between each one's JSON and its uci section.
// The declarations themselves are in internal/catalogue; this package reads, checks and writes by them.
//
// It is pure. It must not know files, locks, services or HTTP: configuration is
// handed in, and a write hands back the package as it should become.
package resources

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
	"github.com/uapi/uapi/scopes"
)

// A Resource is one kind of uci section. The catalogue's are shared, and must
// not be changed.
type Resource struct {
	// Path is the route: "firewall/rules".
	Path          string
	Package, Type string
	// Prefix begins the generated ids of a collection. A resource without one is a
	// singleton: the first section of its type.
	Prefix string
	// Reloads names init scripts, with a "?" after those reloaded only while they run.
	Reloads []string
	// Ordered means that the daemon goes by the order of the sections.
	Ordered bool
	// Later means that the first release did not have the resource.
	Later  bool
	Doc    string
	Fields []Field

	decl *catalogue.Resource
	// unshown are the fields that API v2 keeps only for the rules to read.
	unshown []Field
	// lenient is API v2: what it cannot store is dropped, not refused, and an unset list reads [].
	lenient bool
	// adapt turns the members that only API v2 has into fields.
	adapt func(*draft, body)
}

var undeclaredResource catalogue.Resource

// declared has the resource's rules. One that an outside program has made gets the zero value.
func (r *Resource) declared() *catalogue.Resource { return cmp.Or(r.decl, &undeclaredResource) }

// NeedsRawScopes reports whether a write takes the scopes of a raw one, as the sections name what runs as root.
func (r *Resource) NeedsRawScopes() bool { return r.declared().Root }

// Singleton reports whether the resource is one section, not a collection.
func (r *Resource) Singleton() bool { return r.Prefix == "" }

// Scope is the path that a token needs for the resource.
func (r *Resource) Scope() scopes.Path { return scopes.Path(strings.ReplaceAll(r.Path, "/", ":")) }

// TypeName is the resource's name in Terraform and pravo: "uapi_firewall_rule".
func (r *Resource) TypeName() string {
	name := "uapi_" + strings.ReplaceAll(r.Path, "/", "_")
	if r.Singleton() {
		return name
	}
	for _, ending := range [...][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"s6", "6"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(name, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return name
}

// Holds reports whether sections of a type belong to the resource.
func (r *Resource) Holds(typ string) bool {
	if prefix, variable := strings.CutSuffix(r.Type, "*"); variable {
		return len(typ) > len(prefix) && strings.HasPrefix(typ, prefix)
	}
	return typ == r.Type
}

// Sections returns the resource's sections in file order.
func (r *Resource) Sections(p *uci.Package) []*uci.Section {
	var found []*uci.Section
	for _, s := range p.Sections() {
		if r.Holds(s.Type) {
			found = append(found, s)
		}
	}
	return found
}

// Find returns the section with an id or at a position such as "@zone[1]", or
// nil. A singleton ignores id.
func (r *Resource) Find(p *uci.Package, id string) *uci.Section {
	if r.Singleton() {
		return p.First(r.Type)
	}
	if s := p.Section(id); s != nil && r.Holds(s.Type) {
		return s
	}
	return nil
}

func (r *Resource) field(name string) *Field {
	for i := range r.Fields {
		if r.Fields[i].Name == name {
			return &r.Fields[i]
		}
	}
	return nil
}

// known returns a field that a rule names.
func (r *Resource) known(name string) *Field {
	if f := r.field(name); f != nil {
		return f
	}
	at := slices.IndexFunc(r.unshown, func(f Field) bool { return f.Name == name })
	if at < 0 {
		panic("a rule of " + r.Path + " names " + name + ", which is no field")
	}
	return &r.unshown[at]
}

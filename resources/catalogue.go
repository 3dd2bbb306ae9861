package resources

import (
	"slices"

	"github.com/uapi/uapi/resources/internal/catalogue"
	"github.com/uapi/uapi/scopes"
)

var published = publishAll(catalogue.All())

// All returns the catalogue.
func All() []*Resource { return slices.Clone(published) }

// OfPackage returns the resources stored in a uci package.
func OfPackage(pkg string) []*Resource {
	return slices.DeleteFunc(All(), func(r *Resource) bool { return r.Package != pkg })
}

// lookUp returns the resource with a path, or nil.
func lookUp(path string) *Resource {
	if i := slices.IndexFunc(published, func(r *Resource) bool { return r.Path == path }); i >= 0 {
		return published[i]
	}
	return nil
}

// Bystander reports whether a package has no say in who can connect to the API.
func Bystander(pkg string) bool { return catalogue.Bystanders.Has(pkg) }

// ScopeTree returns every scope path that a token can usefully hold, in order.
// Any package may also follow "raw".
func ScopeTree() []scopes.Path {
	var tree []scopes.Path
	for _, path := range catalogue.OtherScopes.List() {
		tree = append(tree, scopes.Path(path))
	}
	for _, r := range All() {
		tree = append(tree, r.Scope())
	}
	for _, path := range tree {
		domain, _ := path.Split()
		tree = append(tree, scopes.Path(domain))
	}
	return slices.Compact(slices.Sorted(slices.Values(tree)))
}

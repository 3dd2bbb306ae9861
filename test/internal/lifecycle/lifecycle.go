// Package lifecycle has, for each resource of the catalogue, the bodies that create and change one.
package lifecycle

import (
	"cmp"
	"maps"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/rig"
)

// A Lifecycle is what one resource is sent, and what uci must then hold. A
// singleton has no create.
type Lifecycle struct {
	Create, Created string
	Patch, Patched  string
	// ID is for a section that cannot have any id that a test likes. One that has it must make way.
	ID string
	// Needs is text that the sandbox lacks, by the path of the file to add it to.
	Needs map[string]string
}

// All is keyed by the resource's path.
var All = join(firewall, network, wireless, dhcp, services, packages)

func join(domains ...map[string]Lifecycle) map[string]Lifecycle {
	all := map[string]Lifecycle{}
	for _, domain := range domains {
		maps.Copy(all, domain)
	}
	return all
}

// IDOf returns the id to create a section with, which is the usual one unless the resource insists on another.
func IDOf(r *resources.Resource, usual string) string { return cmp.Or(All[r.Path].ID, usual) }

// Prepare gives a router what every lifecycle needs.
func Prepare(r *rig.Router) *rig.Router {
	for _, resource := range resources.All() {
		for path, text := range All[resource.Path].Needs {
			if r.Exists(path) {
				text = r.Read(path) + "\n" + text
			}
			r.Write(path, text)
		}
	}
	return r
}

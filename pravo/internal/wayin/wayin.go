// Package wayin says what a way to a router's API depends on, so that a plan does not
// call a change safe that the router's verdict has not seen. It judges nothing itself.
package wayin

import (
	"slices"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/resources"
)

// A Way is what one via needs of the router.
type Way struct {
	// Login is set if it needs an SSH key to stay authorized.
	Login bool

	services, packages []string
}

// Of takes a malformed via for the direct way. Whoever dials it reports the fault.
func Of(text string) Way {
	// A tunnel that was made by hand has no via, and still needs dropbear.
	w := Way{services: []string{"firewall", "network", "uapi"}, packages: []string{"dropbear"}}
	switch way, _ := via.Parse(text); way.(type) {
	case nil:
	case via.SSH:
		w.Login = true
		w.services = append(w.services, "dropbear", "sshd")
	default:
		// The router may know its hub by a name.
		w.services = append(w.services, "dnsmasq", "unbound")
		w.packages = append(w.packages, "dhcp", "unbound", "unbound_ext", "unbound_srv")
	}
	return w
}

// NeedsService reports whether the API is reached through a service.
func (w Way) NeedsService(name string) bool { return slices.Contains(w.services, name) }

// NeedsPackage reports whether a change to a uci package bears on the verdict.
func (w Way) NeedsPackage(name string) bool {
	return !resources.Bystander(name) || slices.Contains(w.packages, name)
}

package resources

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/scopes"
)

// All returns the catalogue. Each domain's file lists its own resources.
func All() []*Resource {
	return slices.Concat(firewall, network, wireless, dhcp, system,
		dropbear, uhttpd, unbound, sqm, snmpd, monitoring, mwan3, usteer, openvpn)
}

// OfPackage returns the resources stored in a uci package.
func OfPackage(pkg string) []*Resource {
	return slices.DeleteFunc(All(), func(r *Resource) bool { return r.Package != pkg })
}

// Bystander reports whether a package has no say in who can connect to the API.
func Bystander(pkg string) bool {
	return slices.Contains(words("dhcp dropbear lldpd luci prometheus-node-exporter-lua snmpd system uhttpd unbound unbound_ext unbound_srv vnstat"), pkg)
}

// ScopeTree returns every scope path that a token can usefully hold, in order.
// Any package may also follow "raw".
func ScopeTree() []scopes.Path {
	// Routes that are not uci sections.
	tree := []scopes.Path{
		"*", "raw", "files", "services", "dhcp:leases", "dhcp:leases6", "network:wireguard_kernel_peers",
		"system:password", "system:authorized_keys", "system:cron_jobs", "packages:installed", "packages:feeds",
		"uapi:tokens", "uapi:metrics", "uapi:diagnostics", "uapi:confirm", "vnstat:interfaces",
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

// IsSecret reports whether an option holds a secret: a write-only field, or one
// that the catalogue does not model and whose name says so.
func IsSecret(pkg, typ, option string) bool {
	for _, r := range OfPackage(pkg) {
		for i := range r.Fields {
			if f := &r.Fields[i]; r.Holds(typ) && f.StoredAs() == option {
				return f.Secret
			}
		}
	}
	name := strings.TrimRight(strings.ToLower(option), "0123456789")
	last := name[strings.LastIndexByte(name, '_')+1:]
	if strings.HasSuffix(name, "key") {
		return !strings.Contains(name, "pub") && last != "rekey"
	}
	return slices.Contains(words("psk pass pwd pin pincode puk pukcode hash salt"), last) || strings.HasSuffix(name, "token") ||
		slices.ContainsFunc(words("password passwd passphrase secret credential"), func(word string) bool { return strings.Contains(name, word) })
}

// Secrets returns the secret values in a package, for keeping them out of messages.
func Secrets(pkg string, p *uci.Package) []string {
	var values []string
	for _, s := range p.Sections() {
		for _, o := range s.Options {
			if IsSecret(pkg, s.Type, o.Name) {
				values = append(values, o.Values...)
			}
		}
	}
	return values
}

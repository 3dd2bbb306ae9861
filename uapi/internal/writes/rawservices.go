package writes

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/confirm"
)

// RawServices returns what a raw write to a section type reloads: what OpenWrt's
// conventions say of its package, and the conditional services of the catalogue.
func (q *Queue) RawServices(pkg resources.Raw, typ string, catalogue []*resources.Resource) []openwrt.Service {
	all := slices.DeleteFunc(slices.Clone(catalogue), func(r *resources.Resource) bool {
		return r.Package != string(pkg)
	})
	var ofPackage []string
	founders := confirm.Founders(all)
	for _, r := range founders {
		ofPackage = append(ofPackage, r.Reloads...)
	}
	own := ofPackage
	for _, r := range all {
		if r.Holds(typ) {
			own = r.Reloads
		}
	}
	// Before its package had resources, a file that had outlived its program could be written.
	if len(founders) > 0 && founders[0].Later && !q.root.Installed(openwrt.Service(own[0])) {
		own = nil
	}
	usual := q.usualServices(string(pkg))
	var names []string
	for _, name := range usual {
		if slices.Contains(ofPackage, name+"?") {
			name += "?"
		}
		names = append(names, name)
	}
	for _, name := range own {
		if len(usual) == 0 || strings.HasSuffix(name, "?") {
			names = append(names, name)
		}
	}
	return openwrt.Reloads{}.With(openwrt.Reloads{Services: Services(names)}).Services
}

func (q *Queue) usualServices(pkg string) []string {
	var names []string
	if track, err := q.configs.Read("ucitrack"); err == nil {
		entry := track.First(pkg)
		names = strings.Fields(entry.Get("init"))
		for affected := range strings.FieldsSeq(entry.Get("affects")) {
			if other := track.First(affected); other != nil {
				names = append(names, strings.Fields(other.Get("init"))...)
			} else {
				names = append(names, affected)
			}
		}
	}
	installed := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			return !openwrt.Service(name).Valid() || !q.root.Installed(openwrt.Service(name))
		})
	}
	if names = installed(names...); len(names) > 0 {
		return names
	}
	switch pkg {
	case "network", "wireless":
		return []string{"network"}
	case "firewall":
		return []string{"firewall"}
	case "dhcp":
		return []string{"dnsmasq"}
	default:
		return installed(pkg)
	}
}

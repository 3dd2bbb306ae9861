package api

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/lockout"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// submit runs a write, and notes for its answer whether it touched the caller's own way in.
func (s *Server) submit(req *request, w writes.Write) (writes.Outcome, error) {
	if !slices.Contains(w.Packages, "network") {
		return s.queue.Submit(w)
	}
	// Ask now: the write may take the route away.
	own := req.way()
	var old, next *uci.Package
	stage := w.Stage
	w.Stage = func(staging *writes.Staging) error {
		old, _ = staging.Config("network") // it is one of the write's own
		err := stage(staging)
		next, _ = staging.Config("network")
		return err
	}
	outcome, err := s.queue.Submit(w)
	if err == nil && own.route.Device != "" {
		req.pathWarnings = pathWarnings(old, next, own)
	}
	return outcome, err
}

// pathWarnings are in the original uapi's words.
func pathWarnings(old, next *uci.Package, w *way) (warnings []string) {
	device := w.route.Device
	own := lockout.InterfacesOn(old, device)
	bridge, _, _ := strings.Cut(device, ".")
	for _, c := range uci.Diff(old, next) {
		s := c.Section()
		fields := addressingFields(c.Options(), w.via != "" && w.route.Default)
		named := deviceNamedBy(s)
		switch {
		case slices.Contains(own, c.Old) && c.New == nil:
			warnings = append(warnings, "interface="+s.Name+" changed=removed")
		case slices.Contains(own, c.Old) && fields != nil:
			warnings = append(warnings, "interface="+s.Name+" changed="+strings.Join(fields, ","))
		case (c.Old == nil || c.New == nil) && (named == device || named == bridge):
			warnings = append(warnings, "device="+named)
		}
	}
	return slices.Compact(warnings)
}

// addressingFields returns the API's names for those of the options that can take an interface's address away.
// With routed, it adds those that can take its default route away.
func addressingFields(options []string, routed bool) (fields []string) {
	for _, known := range []struct{ option, field string }{
		{"disabled", "disabled"},
		{"proto", "proto"},
		{"ipaddr", "ipaddrs"},
		{"netmask", "netmask"},
	} {
		if slices.Contains(options, known.option) {
			fields = append(fields, known.field)
		}
	}
	for _, option := range []string{"gateway", "ip6gw", "defaultroute"} {
		if routed && slices.Contains(options, option) {
			fields = append(fields, option)
		}
	}
	return fields
}

// deviceNamedBy returns the device that a section configures, or "".
func deviceNamedBy(s *uci.Section) string {
	switch s.Type {
	case "device":
		return s.Get("name")
	case "bridge-vlan":
		return s.Get("device")
	default:
		return ""
	}
}

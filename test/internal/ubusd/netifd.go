package ubusd

import (
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/test/internal/rig"
)

// WithNetifd stands in for netifd, as it was seen to answer on OpenWrt. Every interface
// of the file as last loaded is up, unless it is disabled, its device is eth9, or
// /sandbox/NAME.pending exists.
func WithNetifd(r *rig.Router) *Bus {
	r.Write("/sandbox/network.loaded", r.File("network"))
	r.Write("/sandbox/network.hook", "#!/bin/sh\n"+
		`cp "$1/etc/config/network" "$1/sandbox/network.next" && mv "$1/sandbox/network.next" "$1/sandbox/network.loaded"`+"\n")
	b := On(r, nil)
	b.Answer("network.interface dump", func() Blob {
		loaded, _ := uci.Parse(r.Read("/sandbox/network.loaded"))
		var all []Blob
		for _, iface := range loaded.OfType("interface") {
			state := True("up")
			switch {
			case iface.Get("disabled") == "1":
				continue
			case iface.Get("device") == "eth9":
				state = Array("errors", Table("", Text("code", "NO_DEVICE")))
			case r.Exists("/sandbox/" + iface.Name + ".pending"):
				state = True("pending")
			}
			addresses := Array("ipv4-address", Table("", Text("address", iface.Get("ipaddr"))))
			all = append(all, Table("", Text("interface", iface.Name), state, addresses))
		}
		return Array("interface", all...)
	})
	return b
}

// BreakWAN is a step for Router.Guard that gives the WAN a device that does not exist.
const BreakWAN = `patch /network/interfaces/wan {"device":"eth9"}`

package api

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const unusualZone = `
config zone 'odd'
	option name 'odd'
	option masq 'enabled'
	option vendor_knob '7'
	list vendor_list 'a'
	option vendor_password 'hunter22'
`

func TestExtraShowsWhatNoFieldDoes(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("firewall", unusualZone)
	const zone = "/firewall/zones/odd"
	read := r.Get(zone + "?view=stored").OK().Body
	check.Contains(t, read,
		`"extra": { "masq": "enabled", "vendor_knob": "7", "vendor_list": [ "a" ], "vendor_password": "********" }`)
	check.Lacks(t, read, "hunter22")
	check.Lacks(t, r.Get(zone).Body+r.V2().Get(zone+"?view=stored").Body, "vendor")

	// A token without raw scopes can send it back, and change the rest.
	narrow := r.Token("narrow", "firewall:rw")
	narrow.Call("PUT", zone+"?view=stored", read).OK().Has("X-Reload-Status", "no_reload")
	narrow.Call("PUT", zone, `{"name":"odd","mtu_fix":true}`).OK()
	for _, body := range []string{`{"extra":{"vendor_knob":"8"}}`, `{"extra":{"vendor_knob":null}}`, `{"extra":null}`} {
		refusal := narrow.Call("PATCH", zone, body).Refused(403, "insufficient_scope")
		check.Equal(t, "missing", refusal.MissingScopes, []string{"raw:firewall:rw"})
	}

	r.Call("PATCH", zone, `{"extra":{"input":"ACCEPT","a b":"1","other_key":"********","deep":{}}}`).
		Invalid("extra.a b:invalid_format", "extra.deep:invalid_type", "extra.input:conflict", "extra.other_key:invalid_format")
	r.Call("PATCH", zone, `{"extra":{"vendor_knob":null,"added":["it's","two"]}}`).OK()
	check.Equal(t, "patched", r.Options("firewall", "odd"), []string{
		"name=odd", "masq=enabled", "vendor_list=[a]", "vendor_password=hunter22", "mtu_fix=1", "added=[it's,two]",
	})
	r.Call("PUT", zone, `{"name":"odd","masq":true,"extra":{"vendor_password":"********"}}`).OK()
	check.Equal(t, "replaced", r.Options("firewall", "odd"), []string{"name=odd", "masq=1", "vendor_password=hunter22"})
}

func TestWhatRunsAsRootNeedsRawScopes(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/firewall.user", "#!/bin/sh\n")
	narrow := r.Token("narrow", "firewall:rw", "dhcp:rw")
	for _, write := range [][3]string{
		{"POST", "/firewall/includes", `{"path":"/etc/firewall.user","fw4_compatible":true}`},
		{"PATCH", "/dhcp/dnsmasq", `{"dhcpscript":"/etc/firewall.user"}`},
	} {
		narrow.Call(write[0], write[1], write[2]).Refused(403, "insufficient_scope")
		r.Call(write[0], write[1], write[2]).OK()
	}
	narrow.Call("PATCH", "/dhcp/dnsmasq", narrow.Get("/dhcp/dnsmasq").OK().Body).OK()
	narrow.Get("/firewall/includes").OK()
}

func TestLaterResourcesTakeNoGuardAway(t *testing.T) {
	r := rig.Started(t)
	scopes := []string{"uapi:confirm:rw"}
	for _, name := range []string{"zones", "rules", "redirects", "nat", "forwardings", "ipsets", "defaults"} {
		scopes = append(scopes, "firewall:"+name+":rw")
	}
	listed := r.Token("listed", scopes...)
	listed.Rollback(listed.Arm(`"resources":["firewall"]`)).OK()

	r.Write("/etc/config/ddns", "config ddns 'global'\n")
	carved := r.Token("carved", "*:rw", "ddns:ro")
	token := carved.Arm(`"resources":["*"]`)
	check.Lacks(t, carved.Get("/confirm/"+token).Body, `"ddns"`)
	carved.Ack(token).OK()
	check.Contains(t, r.Get("/confirm/"+r.Arm(`"resources":["*"]`)).Body, `"ddns"`)
}

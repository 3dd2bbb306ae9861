package api

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestRawWritesAnySection(t *testing.T) {
	r := rig.Started(t)
	c := documented(r.Caller)
	r.Write("/etc/config/adblock", "# kept\nconfig adblock 'global'\n\toption old '1'\n")
	r.Write("/etc/init.d/adblock", r.Read("/sandbox/init"))
	before := r.Files()

	made := c.Call("POST", "/raw/adblock", `{".type":"source","id":"s","on":true,"n":7,"urls":["a b","it's"]}`).OK()
	check.Contains(t, made.Body, `"reloaded": true, "reload_services": [ "adblock" ]`)
	check.Equal(t, "options", r.Options("adblock", "s"), []string{"n=7", "on=1", "urls=[a b,it's]"})
	c.Call("POST", "/raw/adblock", `{".type":"source","id":"s"}`).Refused(409, "conflict")
	c.Call("PATCH", "/raw/adblock/s", `{"n":null,"urls":[]}`).OK()
	check.Equal(t, "options", r.Options("adblock", "s"), []string{"on=1"})
	c.Call("PUT", "/raw/adblock/s", `{"other":"x"}`).OK()
	check.Equal(t, "options", r.Options("adblock", "s"), []string{"other=x"})
	check.Equal(t, "sections", c.Get("/raw/adblock").IDs(), []string{"global", "s"})
	c.Call("DELETE", "/raw/adblock/s", "").Want(204)

	c.Call("POST", "/raw/adblock", `{".type":"a'b","id":"x y","bad-name":1,"deep":{},"list":[[]]}`).
		Invalid(".type:invalid_format", "id:invalid_format", "bad-name:invalid_format", "deep:invalid_type", "list[0]:invalid_type")
	r.Get("/raw/..%2Fshadow").Refused(404, "not_found")
	r.WantFiles(before)
}

func TestRawShowsSecretsOnlyToWriters(t *testing.T) {
	r := rig.Started(t)
	const ap = "/raw/wireless/default_radio0"
	r.Call("PATCH", ap, `{"auth_secret":"placeholder","apikey":"placeholder","credentials":["placeholder"],"url":"https://me:placeholder@a.example/"}`).OK()
	check.Contains(t, r.Get(ap).OK().Body, `"key": "placeholder`)
	for _, reader := range []*rig.Caller{r.Token("reader", "*:ro"), r.Token("carved", "*:rw", "wireless:interfaces:ro")} {
		check.Lacks(t, reader.Get("/raw/wireless").OK().Body+reader.Get(ap).OK().Body, "placeholder")
	}
	before := r.Files()
	masked := r.Token("another", "*:ro").Get(ap).Body
	check.Contains(t, masked, `"key": "********"`)
	r.Call("PUT", ap, masked).OK()
	r.Call("POST", "/raw/wireless", `{".type":"wifi-iface","key":"********"}`).Invalid("key:invalid_format")
	r.WantFiles(before)
	check.Lacks(t, r.Get("/raw/uapi").OK().Body, r.Parsed("uapi").Section("admin").Get("hash"))
}

func TestRawAndBatchWritesObeyWindows(t *testing.T) {
	r := rig.Started(t)
	before, other := r.Files(), r.Token("other", "*:rw")
	const raw, operations = `{".type":"rule","id":"r","target":"DROP"}`, `{"operations":[
		{"method":"POST","path":"/firewall/rules","body":{"target":"DROP"}},
		{"method":"POST","path":"/network/routes","body":{"target":"10.9.0.0/16","interface":"lan"}}]}`
	token := r.Arm(`"resources":["firewall","network"],"reload":"deferred"`)
	other.Call("POST", "/raw/firewall", raw).Refused(423, "locked")
	other.Call("POST", "/batch", operations).Refused(423, "locked")
	r.Call("POST", "/raw/firewall", raw).OK().Has("X-Confirm-Token", token)
	r.Call("POST", "/batch", operations).Want(207).Has("X-Confirm-Token", token).Has("X-Reload-Status", "deferred")
	r.WantReloads()
	r.Rollback(token).OK()
	r.WantFiles(before)
	r.Call("POST", "/raw/firewall", raw, "X-Confirm-Token", token).Want(409)
	r.Call("POST", "/batch", operations, "X-Confirm-Token", token).Want(409)
	r.WantFiles(before)
}

func TestOrderCanBeSet(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/firewall", "config zone\n\toption name 'wan'\n\n# about a\nconfig rule 'a'\n\toption target 'DROP'\n\nconfig rule 'b'\n\toption target 'DROP'\n")
	for _, step := range [][4]string{
		{"POST", "/firewall/rules?before=a", rig.Rule("c"), "c a b"},
		{"POST", "/raw/firewall?after=c", `{".type":"rule","id":"d","target":"DROP"}`, "c d a b"},
		{"PATCH", "/firewall/rules/a?after=b", "", "c d b a"},
		{"PUT", "/firewall/rules/b?before=c", `{"target":"ACCEPT"}`, "b c d a"},
		{"PATCH", "/raw/firewall/a?before=d", `{}`, "b c a d"},
	} {
		r.Call(step[0], step[1], step[2]).OK()
		check.Equal(t, "order after "+step[1], strings.Join(r.Get("/firewall/rules").IDs(), " "), step[3])
	}
	check.Equal(t, "reloads", len(r.Reloads()), 5)
	check.Contains(t, r.File("firewall"), "# about a\nconfig rule 'a'\n")

	before := r.Files()
	r.Call("PATCH", "/firewall/rules/a?after=c", "").OK().Has("X-Reload-Status", "no_reload")
	r.Call("POST", "/firewall/rules?before=gone", rig.Rule("e")).Invalid("before:conflict")
	r.Call("POST", "/firewall/rules?before=a&after=b", rig.Rule("e")).Refused(400, "bad_request")
	r.Call("DELETE", "/firewall/rules/a?before=b", "").Refused(400, "bad_request")
	r.WantFiles(before)
}

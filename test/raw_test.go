package test

import (
	"strings"
	"testing"
)

func TestRawWritesAnySection(t *testing.T) {
	r := started(t)
	c := r.documented()
	r.write("/etc/config/adblock", "# kept\nconfig adblock 'global'\n\toption old '1'\n")
	r.write("/etc/init.d/adblock", r.read("/sandbox/init"))
	before := r.files()

	made := c.call("POST", "/raw/adblock", `{".type":"source","id":"s","on":true,"n":7,"urls":["a b","it's"]}`).ok()
	contains(t, made.body, `"reloaded": true, "reload_services": [ "adblock" ]`)
	equal(t, "options", r.options("adblock", "s"), []string{"n=7", "on=1", "urls=[a b,it's]"})
	c.call("POST", "/raw/adblock", `{".type":"source","id":"s"}`).refused(409, "conflict")
	c.call("PATCH", "/raw/adblock/s", `{"n":null,"urls":[]}`).ok()
	equal(t, "options", r.options("adblock", "s"), []string{"on=1"})
	c.call("PUT", "/raw/adblock/s", `{"other":"x"}`).ok()
	equal(t, "options", r.options("adblock", "s"), []string{"other=x"})
	equal(t, "sections", c.get("/raw/adblock").ids(), []string{"global", "s"})
	c.call("DELETE", "/raw/adblock/s", "").want(204)

	c.call("POST", "/raw/adblock", `{".type":"a'b","id":"x y","bad-name":1,"deep":{},"list":[[]]}`).
		invalid(".type:invalid_format", "id:invalid_format", "bad-name:invalid_format", "deep:invalid_type", "list[0]:invalid_type")
	r.get("/raw/..%2Fshadow").refused(404, "not_found")
	r.wantFiles(before)
}

func TestRawShowsSecretsOnlyToWriters(t *testing.T) {
	r := started(t)
	const ap = "/raw/wireless/default_radio0"
	r.call("PATCH", ap, `{"auth_secret":"placeholder","apikey":"placeholder","credentials":["placeholder"],"url":"https://me:placeholder@a.example/"}`).ok()
	contains(t, r.get(ap).ok().body, `"key": "placeholder`)
	for _, reader := range []*caller{r.token("reader", "*:ro"), r.token("carved", "*:rw", "wireless:interfaces:ro")} {
		lacks(t, reader.get("/raw/wireless").ok().body+reader.get(ap).ok().body, "placeholder")
	}
	before := r.files()
	masked := r.token("another", "*:ro").get(ap).body
	contains(t, masked, `"key": "********"`)
	r.call("PUT", ap, masked).ok()
	r.call("POST", "/raw/wireless", `{".type":"wifi-iface","key":"********"}`).invalid("key:invalid_format")
	r.wantFiles(before)
	lacks(t, r.get("/raw/uapi").ok().body, r.parsed("uapi").Section("admin").Get("hash"))
}

func TestRawAndBatchWritesObeyWindows(t *testing.T) {
	r := started(t)
	before, other := r.files(), r.token("other", "*:rw")
	const raw, operations = `{".type":"rule","id":"r","target":"DROP"}`, `{"operations":[
		{"method":"POST","path":"/firewall/rules","body":{"target":"DROP"}},
		{"method":"POST","path":"/network/routes","body":{"target":"10.9.0.0/16"}}]}`
	token := r.arm(`"resources":["firewall","network"],"reload":"deferred"`)
	other.call("POST", "/raw/firewall", raw).refused(423, "locked")
	other.call("POST", "/batch", operations).refused(423, "locked")
	r.call("POST", "/raw/firewall", raw).ok().has("X-Confirm-Token", token)
	r.call("POST", "/batch", operations).want(207).has("X-Confirm-Token", token).has("X-Reload-Status", "deferred")
	r.wantReloads()
	r.rollback(token).ok()
	r.wantFiles(before)
	r.call("POST", "/raw/firewall", raw, "X-Confirm-Token", token).want(409)
	r.call("POST", "/batch", operations, "X-Confirm-Token", token).want(409)
	r.wantFiles(before)
}

func TestOrderCanBeSet(t *testing.T) {
	r := started(t)
	r.write("/etc/config/firewall", "config zone\n\toption name 'wan'\n\n# about a\nconfig rule 'a'\n\toption target 'DROP'\n\nconfig rule 'b'\n\toption target 'DROP'\n")
	for _, step := range [][4]string{
		{"POST", "/firewall/rules?before=a", rule("c"), "c a b"},
		{"POST", "/raw/firewall?after=c", `{".type":"rule","id":"d","target":"DROP"}`, "c d a b"},
		{"PATCH", "/firewall/rules/a?after=b", "", "c d b a"},
		{"PUT", "/firewall/rules/b?before=c", `{"target":"ACCEPT"}`, "b c d a"},
		{"PATCH", "/raw/firewall/a?before=d", `{}`, "b c a d"},
	} {
		r.call(step[0], step[1], step[2]).ok()
		equal(t, "order after "+step[1], strings.Join(r.get("/firewall/rules").ids(), " "), step[3])
	}
	equal(t, "reloads", len(r.Reloads()), 5)
	contains(t, r.file("firewall"), "# about a\nconfig rule 'a'\n")

	before := r.files()
	r.call("PATCH", "/firewall/rules/a?after=c", "").ok().has("X-Reload-Status", "no_reload")
	r.call("POST", "/firewall/rules?before=gone", rule("e")).invalid("before:conflict")
	r.call("POST", "/firewall/rules?before=a&after=b", rule("e")).refused(400, "bad_request")
	r.call("DELETE", "/firewall/rules/a?before=b", "").refused(400, "bad_request")
	r.wantFiles(before)
}

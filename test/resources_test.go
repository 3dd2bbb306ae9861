package test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

// options renders a section as "name=value", with brackets around a list.
func (r *router) options(pkg, section string) (all []string) {
	r.t.Helper()
	s := r.parsed(pkg).Section(section)
	if s == nil {
		r.t.Fatalf("there is no %s.%s", pkg, section)
	}
	for _, o := range s.Options {
		value := strings.Join(o.Values, ",")
		if o.List {
			value = "[" + value + "]"
		}
		all = append(all, o.Name+"="+value)
	}
	return all
}

func TestRuleLifecycle(t *testing.T) {
	r := started(t)
	r.appendTo("firewall", "# the end\n\n")
	must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
	before := r.files()

	created := r.addRule("ssh").ok().has("X-Reload-Status", "ok").has("X-Reload-Services", "firewall")
	equal(t, "body", created.body, `{ "id": "ssh", "managed": true, "name": null, "target": "ACCEPT", "enabled": true, `+
		`"set_mark": null, "set_xmark": null, "set_dscp": null, "limit": null, "match": { "src_zone": "wan", "dest_zone": null, "src_ip": null, "dest_ip": null, `+
		`"src_port": null, "dest_port": [ "22" ], "proto": [ "tcp" ], "family": "any", "mark": null, "dscp": null, "icmp_type": null, "ipset": null }, `+
		`"runtime": { } }`+"\n")
	tag := created.header.Get("ETag")
	equal(t, "read", r.get("/firewall//rules/@rule[-1]/").ok().has("ETag", tag).body, created.body)
	r.call("GET", "/firewall/rules/ssh", "", "If-None-Match", "W/"+tag).want(304).has("ETag", tag)

	r.call("PATCH", "/firewall/rules/ssh", `{"enabled":false,"match":{"proto":null}}`, "If-Match", tag).ok()
	equal(t, "options", r.options("firewall", "ssh"), []string{"target=ACCEPT", "src=wan", "dest_port=[22]", "enabled=0"})
	r.call("PATCH", "/firewall/rules/ssh", `{"enabled":true}`, "If-Match", tag).refused(412, "precondition_failed")
	r.call("DELETE", "/firewall/rules/ssh?if_match="+strings.Trim(tag, `"`), "").refused(412, "precondition_failed")
	r.call("PUT", "/firewall/rules/ssh", `{"target":"DROP"}`, "If-None-Match", "*").refused(412, "precondition_failed")
	r.call("PUT", "/firewall/rules/ssh", `{"id":"other","target":"DROP"}`).invalid("id:read_only")
	r.call("PUT", "/firewall/rules/missing", `{"target":"DROP"}`).refused(404, "not_found")

	r.call("PUT", "/firewall/rules/ssh", `{"target":"DROP"}`).ok()
	equal(t, "options", r.options("firewall", "ssh"), []string{"target=DROP"})
	r.call("DELETE", "/firewall/rules/ssh", "").want(204)
	r.wantFiles(before)
	r.wantReloads("firewall", "firewall", "firewall", "firewall")
}

func TestAdoptThenPutKeepsWhatIsNotModelled(t *testing.T) {
	r := started(t)
	const ping = "/firewall/rules/cfg0692bd"
	r.call("PATCH", ping, `{}`).refused(409, "unmanaged_resource")
	r.call("DELETE", ping, "").refused(409, "unmanaged_resource")
	id := decode[identified](r.call("POST", ping+"/adopt", "").ok()).ID
	if !regexp.MustCompile(`^r_[0-9a-z]{26}$`).MatchString(id) {
		t.Fatalf("id is %s", id)
	}
	equal(t, "position", r.parsed("firewall").Section("@rule[1]").Name, id)
	r.call("POST", "/firewall/rules/"+id+"/adopt", "").ok().has("X-Reload-Status", "")
	r.call("PUT", "/firewall/rules/"+id, `{"target":"DROP"}`).ok()
	equal(t, "options", r.options("firewall", id), []string{"icmp_type=echo-request", "target=DROP"})

	r.call("PUT", "/wireless/devices/radio0", `{"type":"mac80211","channel":"auto"}`).ok()
	equal(t, "options", r.options("wireless", "radio0"), []string{"type=mac80211", "path=platform/soc/18000000.wifi", "channel=auto"})
}

func TestSendingAReadBackChangesNothing(t *testing.T) {
	r := started(t)
	r.appendTo("firewall", "config rule odd\n\toption target ACCEPT\n\toption enabled yes\n\toption proto 'tcp udp'\n\toption src_ip lan\n\toption name 'caf\xe9'\n")
	r.appendTo("network", "config route own\n\toption target 0.0.0.0/0\n\toption table vpn\nconfig rule to_own\n\toption src 10.0.0.0/8\n\toption lookup vpn\n")
	before, sent := r.files(), 0
	for _, resource := range resources.All() {
		if resource.Singleton() {
			r.call("PATCH", "/"+resource.Path, `{}`).ok().has("X-Reload-Status", "no_reload")
			continue
		}
		for _, item := range decode[[]json.RawMessage](r.get("/" + resource.Path + "?managed=true").ok()) {
			id := decode[identified](answer{t: t, body: string(item)}).ID
			r.call("PUT", "/"+resource.Path+"/"+id, string(item)).ok().has("X-Reload-Status", "no_reload")
			sent++
		}
	}
	r.wantFiles(before)
	r.wantReloads()
	if sent < 20 {
		t.Errorf("only %d sections were sent back", sent)
	}
}

func TestSecretsAreWriteOnly(t *testing.T) {
	r := started(t)
	const ap = "/wireless/interfaces/default_radio0"
	read := r.get(ap).ok()
	contains(t, read.body, `"has_key": true`)
	lacks(t, read.body+r.get("/wireless/interfaces").body, "placeholder")

	lacks(t, r.call("PATCH", ap, `{"key":"another secret"}`).ok().has("ETag", read.header.Get("ETag")).body, "another")
	r.call("PUT", ap, `{"device":"radio0","ssid":"x","encryption":"psk2+ccmp","key":null}`).ok()
	equal(t, "key", r.parsed("wireless").Section("default_radio0").Get("key"), "another secret")

	short := r.call("PATCH", ap, `{"key":"s3cr3t"}`)
	short.invalid("key:out_of_range")
	malformed := r.call("PATCH", "/network/interfaces/wg0", `{"private_key":"s3cr3t"}`)
	malformed.invalid("private_key:invalid_format")
	lacks(t, short.body+malformed.body+r.API.Log(), "s3cr3t")

	r.call("PATCH", "/network/interfaces/wg0", `{"proto":"dhcp"}`).ok()
	equal(t, "options", r.options("network", "wg0"), []string{"proto=dhcp"})
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	r := started(t)
	before := r.files()
	r.call("POST", "/firewall/rules", `{"id":"1st","enabled":"yes","colour":"red","src":"wan",
		"match":{"src_zone":"nowhere","family":"ipx","dest_port":["22",22,"99999"],"proto":["icmp"],"deep":1}}`).
		invalid("id:invalid_format", "target:required", "enabled:invalid_type", "colour:unknown_field", "src:unknown_field",
			"match.src_zone:conflict", "match.family:not_in_enum", "match.dest_port[1]:invalid_type", "match.dest_port[2]:invalid_format",
			"match.proto:conflict", "match.deep:unknown_field")
	r.call("POST", "/dhcp/hosts", `{"id":"lan","ip":"192.168.1.20"}`).invalid("id:conflict", "macs:required", "ip:conflict")
	r.wantFiles(before)
}

func TestBadBodiesChangeNothing(t *testing.T) {
	r := started(t)
	before := r.files()
	for _, body := range []string{`{"target":`, `target=DROP`, `{"target":"DROP"} {}`, `{"name":"a\u0000b"}`, `{"name":"\u001b[2J"}`, "{\"name\":\"\xff\"}"} {
		r.call("POST", "/firewall/rules", body).refused(400, "bad_request")
	}
	for _, body := range []string{`[]`, `null`, `"text"`, `7`} {
		r.call("POST", "/firewall/rules", body).invalid(":invalid_type")
	}
	r.call("PATCH", "/system", "").refused(400, "bad_request")
	r.call("PATCH", "/system?if_match=%zz", `{"hostname":"x"}`).refused(400, "bad_request")
	r.call("PATCH", "/system", `{"notes":"`+strings.Repeat("x", 262144)+`"}`).refused(413, "payload_too_large")
	r.call("PATCH", "/system", strings.Repeat("[", 2001)+strings.Repeat("]", 2001)).refused(413, "payload_too_large")
	r.call("PATCH", "/system", `{"log_size":99999999999999999999,"hostname":"a\nb"}`).invalid("log_size:out_of_range", "hostname:invalid_format")
	r.call("POST", "/firewall/rules", `{"target":"DROP","name":"x'\nconfig rule 'evil"}`).invalid("name:invalid_format")
	r.wantFiles(before)
	r.wantReloads()
}

func TestQuotesAndLineBreaksStayText(t *testing.T) {
	r := started(t)
	const notes = "it's \"so\" \\ <b>&\r\n'\nconfig evil 'x'\n\toption a 'b' # ; $(reboot) \\u003c"
	body, err := json.Marshal(map[string]string{"notes": notes})
	must(t, err)
	sections := len(r.parsed("system").Sections())
	// As an editor on Windows saves it.
	r.call("PATCH", "/system", "\ufeff"+string(body)+"\r\n").ok()
	equal(t, "notes", decode[struct{ Notes string }](r.get("/system")).Notes, notes)
	equal(t, "sections", len(r.parsed("system").Sections()), sections)
}

func TestListsComeInPages(t *testing.T) {
	r := started(t)
	first := r.get("/firewall/rules?limit=8").has("X-Next-Cursor", "c_cfg0c92bd").has("Link", `<?cursor=c_cfg0c92bd&limit=8>; rel="next"`)
	equal(t, "first page", len(first.ids()), 8)
	equal(t, "last page", r.get("/firewall/rules?limit=8&cursor=c_cfg0c92bd").has("X-Next-Cursor", "").ids(), []string{"cfg0d92bd"})
	r.get("/firewall/rules?limit=501").refused(400, "bad_request")
	r.get("/firewall/rules?cursor=c_gone").refused(400, "invalid_cursor")
}

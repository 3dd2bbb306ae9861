package api

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestRuleLifecycle(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("firewall", "# the end\n\n")
	check.Must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
	before := r.Files()

	created := r.AddRule("ssh").OK().Has("X-Reload-Status", "ok").Has("X-Reload-Services", "firewall")
	check.Equal(t, "body", created.Body, `{ "id": "ssh", "managed": true, "name": null, "target": "ACCEPT", "enabled": true, `+
		`"set_mark": null, "set_xmark": null, "set_dscp": null, "limit": null, `+
		`"match": { "src_zone": "wan", "dest_zone": null, "src_ip": null, "dest_ip": null, `+
		`"src_port": null, "dest_port": [ "22" ], "proto": [ "tcp" ], "family": "any", "mark": null, "dscp": null, "icmp_type": null, "ipset": null, `+
		`"device": null, "direction": "in", "helper": null, "src_mac": null, "start_date": null, "stop_date": null, `+
		`"start_time": null, "stop_time": null, "weekdays": null, "utc_time": null }, `+
		`"set_helper": null, "limit_burst": null, "log": null, "log_limit": null, "counter": true, `+
		`"runtime": { } }`+"\n")
	tag := created.Header.Get("ETag")
	check.Equal(t, "read", r.Get("/firewall//rules/@rule[-1]/").OK().Has("ETag", tag).Body, created.Body)
	r.Call("GET", "/firewall/rules/ssh", "", "If-None-Match", "W/"+tag).Want(304).Has("ETag", tag)

	r.Call("PATCH", "/firewall/rules/ssh", `{"enabled":false,"match":{"proto":null}}`, "If-Match", tag).OK()
	check.Equal(t, "options", r.Options("firewall", "ssh"), []string{"target=ACCEPT", "src=wan", "dest_port=[22]", "enabled=0"})
	r.Call("PATCH", "/firewall/rules/ssh", `{"enabled":true}`, "If-Match", tag).Refused(412, "precondition_failed")
	r.Call("DELETE", "/firewall/rules/ssh?if_match="+strings.Trim(tag, `"`), "").Refused(412, "precondition_failed")
	r.Call("PUT", "/firewall/rules/ssh", `{"target":"DROP"}`, "If-None-Match", "*").Refused(412, "precondition_failed")
	r.Call("PUT", "/firewall/rules/ssh", `{"id":"other","target":"DROP"}`).Invalid("id:read_only")
	r.Call("PUT", "/firewall/rules/missing", `{"target":"DROP"}`).Refused(404, "not_found")

	r.Call("PUT", "/firewall/rules/ssh", `{"target":"DROP"}`).OK()
	check.Equal(t, "options", r.Options("firewall", "ssh"), []string{"target=DROP"})
	r.Call("DELETE", "/firewall/rules/ssh", "").Want(204)
	r.WantFiles(before)
	r.WantReloads("firewall", "firewall", "firewall", "firewall")
}

func TestAdoptThenPutKeepsWhatIsNotModelled(t *testing.T) {
	r := rig.Started(t)
	const ping = "/firewall/rules/cfg0692bd"
	r.Call("PATCH", ping, `{}`).Refused(409, "unmanaged_resource")
	r.Call("DELETE", ping, "").Refused(409, "unmanaged_resource")
	id := rig.Decode[rig.Identified](r.Call("POST", ping+"/adopt", "").OK()).ID
	if !regexp.MustCompile(`^r_[0-9a-z]{26}$`).MatchString(id) {
		t.Fatalf("id is %s", id)
	}
	check.Equal(t, "position", r.Parsed("firewall").Section("@rule[1]").Name, id)
	r.Call("POST", "/firewall/rules/"+id+"/adopt", "").OK().Has("X-Reload-Status", "")
	r.Call("PUT", "/firewall/rules/"+id, `{"target":"DROP"}`).Invalid("match.icmp_type:conflict")
	r.Call("PUT", "/firewall/rules/"+id, `{"target":"DROP","match":{"proto":["icmp"]}}`).OK()
	check.Equal(t, "options", r.Options("firewall", id), []string{"proto=icmp", "icmp_type=echo-request", "target=DROP"})

	r.Call("PUT", "/wireless/devices/radio0", `{"type":"mac80211","channel":"auto"}`).OK()
	check.Equal(t, "options", r.Options("wireless", "radio0"), []string{"type=mac80211", "path=platform/soc/18000000.wifi", "channel=auto"})
}

func TestSendingAReadBackChangesNothing(t *testing.T) {
	r := lifecycle.Prepare(rig.Started(t))
	r.AppendTo("firewall", "config rule odd\n\toption target ACCEPT\n\toption enabled yes\n\toption proto 'tcp udp'\n\toption src_ip lan\n\toption name 'caf\xe9'\n")
	r.AppendTo("network", "config route own\n\toption target 0.0.0.0/0\n\toption table vpn\nconfig rule to_own\n\toption src 10.0.0.0/8\n\toption lookup vpn\n")
	before, sent := r.Files(), 0
	for _, resource := range resources.All() {
		if resource.Singleton() {
			r.Call("PATCH", "/"+resource.Path, `{}`).OK().Has("X-Reload-Status", "no_reload")
			continue
		}
		for _, item := range rig.Decode[[]json.RawMessage](r.Get("/" + resource.Path + "?managed=true").OK()) {
			id := rig.Decode[rig.Identified](rig.Answer{T: t, Body: string(item)}).ID
			r.Call("PUT", "/"+resource.Path+"/"+id, string(item)).OK().Has("X-Reload-Status", "no_reload")
			sent++
		}
	}
	r.WantFiles(before)
	r.WantReloads()
	if sent < 20 {
		t.Errorf("only %d sections were sent back", sent)
	}
}

func TestSecretsAreWriteOnly(t *testing.T) {
	r := rig.Started(t)
	const ap = "/wireless/interfaces/default_radio0"
	read := r.Get(ap).OK()
	check.Contains(t, read.Body, `"has_key": true`)
	check.Lacks(t, read.Body+r.Get("/wireless/interfaces").Body, "placeholder")

	check.Lacks(t, r.Call("PATCH", ap, `{"key":"another secret"}`).OK().Has("ETag", read.Header.Get("ETag")).Body, "another")
	r.Call("PUT", ap, `{"device":"radio0","ssid":"x","encryption":"psk2+ccmp","key":null}`).OK()
	check.Equal(t, "key", r.Parsed("wireless").Section("default_radio0").Get("key"), "another secret")

	short := r.Call("PATCH", ap, `{"key":"s3cr3t"}`)
	short.Invalid("key:out_of_range")
	malformed := r.Call("PATCH", "/network/interfaces/wg0", `{"private_key":"s3cr3t"}`)
	malformed.Invalid("private_key:invalid_format")
	check.Lacks(t, short.Body+malformed.Body+r.API.Log(), "s3cr3t")

	r.Call("PATCH", "/network/interfaces/wg0", `{"proto":"dhcp"}`).OK()
	check.Equal(t, "options", r.Options("network", "wg0"), []string{"proto=dhcp"})
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	r.Call("POST", "/firewall/rules", `{"id":"1st","target":"MARK","enabled":"yes","colour":"red","src":"wan",
		"match":{"src_zone":"nowhere","family":"ipx","dest_port":["22",22,"99999"],"proto":["icmp"],"deep":1}}`).
		Invalid("id:invalid_format", "set_mark:required", "enabled:invalid_type", "colour:unknown_field", "src:unknown_field",
			"match.src_zone:conflict", "match.family:not_in_enum", "match.dest_port[1]:invalid_type", "match.dest_port[2]:invalid_format",
			"match.proto:conflict", "match.deep:unknown_field")
	r.Call("POST", "/dhcp/hosts", `{"id":"lan","ip":"192.168.1.20"}`).Invalid("id:conflict", "macs:required", "ip:conflict")
	r.WantFiles(before)
}

func TestBadBodiesChangeNothing(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	for _, body := range []string{`{"target":`, `target=DROP`, `{"target":"DROP"} {}`, `{"name":"a\u0000b"}`, `{"name":"\u001b[2J"}`, "{\"name\":\"\xff\"}"} {
		r.Call("POST", "/firewall/rules", body).Refused(400, "bad_request")
	}
	for _, body := range []string{`[]`, `null`, `"text"`, `7`} {
		r.Call("POST", "/firewall/rules", body).Invalid(":invalid_type")
	}
	r.Call("PATCH", "/system", "").Refused(400, "bad_request")
	r.Call("PATCH", "/system?if_match=%zz", `{"hostname":"x"}`).Refused(400, "bad_request")
	r.Call("PATCH", "/system", `{"notes":"`+strings.Repeat("x", 262144)+`"}`).Refused(413, "payload_too_large")
	r.Call("PATCH", "/system", strings.Repeat("[", 2001)+strings.Repeat("]", 2001)).Refused(413, "payload_too_large")
	r.Call("PATCH", "/system", `{"log_size":99999999999999999999,"hostname":"a\nb"}`).Invalid("log_size:out_of_range", "hostname:invalid_format")
	r.Call("POST", "/firewall/rules", `{"target":"DROP","name":"x'\nconfig rule 'evil"}`).Invalid("name:invalid_format")
	r.WantFiles(before)
	r.WantReloads()
}

func TestQuotesAndLineBreaksStayText(t *testing.T) {
	r := rig.Started(t)
	const notes = "it's \"so\" \\ <b>&\r\n'\nconfig evil 'x'\n\toption a 'b' # ; $(reboot) \\u003c"
	body, err := json.Marshal(map[string]string{"notes": notes})
	check.Must(t, err)
	sections := len(r.Parsed("system").Sections())
	// As an editor on Windows saves it.
	r.Call("PATCH", "/system", "\ufeff"+string(body)+"\r\n").OK()
	check.Equal(t, "notes", rig.Decode[struct{ Notes string }](r.Get("/system")).Notes, notes)
	check.Equal(t, "sections", len(r.Parsed("system").Sections()), sections)
}

func TestListsComeInPages(t *testing.T) {
	r := rig.Started(t)
	first := r.Get("/firewall/rules?limit=8").Has("X-Next-Cursor", "c_cfg0c92bd").Has("Link", `<?cursor=c_cfg0c92bd&limit=8>; rel="next"`)
	check.Equal(t, "first page", len(first.IDs()), 8)
	check.Equal(t, "last page", r.Get("/firewall/rules?limit=8&cursor=c_cfg0c92bd").Has("X-Next-Cursor", "").IDs(), []string{"cfg0d92bd"})
	r.Get("/firewall/rules?limit=501").Refused(400, "bad_request")
	r.Get("/firewall/rules?cursor=c_gone").Refused(400, "invalid_cursor")
}

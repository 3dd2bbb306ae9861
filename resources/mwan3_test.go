package resources_test

import (
	"testing"

	"github.com/uapi/uapi/resources"
)

const mwan3Router = "config interface wan\nconfig member m\nconfig policy p\nconfig policy sixteen_letters_\n"

func TestMwan3Uplinks(t *testing.T) {
	const path, tracked = "mwan3/interfaces", "interface s\nlist track_ip 192.0.2.1"
	checkWrites(t, mwan3Router, []writeCase{
		{path, "", `{}`, "id:conflict"},
		{path, "", `{"id":"nosuch"}`, "id:conflict"},
		{path, "", `{"id":"wan_6"}`, "interface"},
		{path, "interface s", `{"timeout":61,"probe_count":11}`, "interface count=11 timeout=61"},
		{path, "interface s", `{"max_ttl":0}`, "max_ttl:out_of_range"},
		{
			path, "interface s\noption track_ip a.example", `{"track_ip":["a.example"]}`,
			"interface track_ip=[a.example]",
		},
		{path, tracked, `{"reliability":2}`, "reliability:conflict"},
		{path, tracked, `{"family":"ipv6"}`, "track_ip[0]:conflict"},
		{path, tracked, `{"track_method":"nslookup"}`, "interface track_ip=[192.0.2.1] track_method=nslookup"},
		{path, tracked, `{"track_method":"arping","check_quality":true}`, "check_quality:conflict"},
		{path, tracked, `{"check_quality":true}`, "interface track_ip=[192.0.2.1] check_quality=1"},
		{"mwan3/members", "", `{"interface":"wan","metric":257}`, "metric:out_of_range"},
		{"mwan3/members", "", `{"interface":"wan","metric":256}`, "member interface=wan metric=256"},
		{"mwan3/globals", "globals s", `{"mmx_mask":"0x300"}`, "mmx_mask:out_of_range"},
		{"mwan3/globals", "globals s", `{"loglevel":"warn"}`, "loglevel:invalid_format"},
		{
			"mwan3/globals", "globals s", `{"mmx_mask":"0x700","loglevel":"error"}`,
			"globals mmx_mask=0x700 loglevel=error",
		},
	})
}

func TestMwan3Rules(t *testing.T) {
	const path, rule, tcp = "mwan3/rules", "rule s\noption use_policy p", "rule s\noption proto tcp"
	checkWrites(t, mwan3Router, []writeCase{
		{"mwan3/policies", "", `{"id":"sixteen_letters2","use_members":["m"]}`, "id:invalid_format"},
		{"mwan3/policies", "policy s\noption use_member m", `{"use_members":["m"]}`, "policy use_member=[m]"},
		{path, "", `{"id":"sixteen_letters2","use_policy":"p"}`, "id:invalid_format"},
		{path, "", `{"id":"fifteen_letters","use_policy":"p"}`, "rule use_policy=p"},
		{path, "", `{"use_policy":"sixteen_letters_"}`, "use_policy:conflict"},
		{path, "", `{"use_policy":"blackhole","proto":"esp"}`, "rule use_policy=blackhole proto=esp"},
		{path, rule, `{"proto":"nonsense","dest_port":"80"}`, "proto:not_in_enum"},
		{path, rule, `{"dest_port":"443"}`, "dest_port:conflict"},
		{path, tcp + "\noption src_port 1", `{"proto":null}`, "src_port:conflict"},
		{path, tcp, `{"dest_port":"80,1000:2000"}`, "rule proto=tcp dest_port=80,1000:2000"},
		{path, tcp, `{"dest_port":"1000-2000","src_port":"70000"}`, "dest_port:invalid_format src_port:invalid_format"},
		{path, tcp, `{"dest_port":"5:5","src_port":"1:2:3"}`, "dest_port:invalid_format src_port:invalid_format"},
		{path, tcp, `{"dest_port":"1:2,3:4,5:6,7:8,9:10,11:12,13:14,15:16"}`, "dest_port:invalid_format"},
		{path, rule, `{"family":"ipv4","dest_ip":"::/0"}`, "dest_ip:conflict"},
		{path, rule, `{"src_ip":"10.0.0.1","dest_ip":"::/0"}`, "dest_ip:conflict"},
		{path, rule, `{"src_ip":"10.0.0.1,10.1.0.0/16"}`, "rule use_policy=p src_ip=10.0.0.1,10.1.0.0/16"},
		{path, rule, `{"src_iface":"guest"}`, "src_iface:conflict"},
	})
}

func TestMwan3GeneratedIDsFit(t *testing.T) {
	for _, path := range []string{"mwan3/policies", "mwan3/rules"} {
		if id := find(t, path).NewID("", "01hzzzzzzzabcdefghjkmnpqrs"); len(id) != 15 {
			t.Errorf("%s generates %s", path, id)
		}
	}
}

func TestAPIV2KeepsItsOwnLimits(t *testing.T) {
	cases := map[string][2]string{
		"mwan3/interfaces": {
			`{"timeout":61,"max_ttl":0}`, "family:required max_ttl:out_of_range timeout:out_of_range",
		},
		"mwan3/rules":       {`{"id":"sixteen_letters2","use_policy":"p"}`, "rule use_policy=p"},
		"openvpn/instances": {`{"ping":0}`, "ping:out_of_range"},
		"sqm/queues":        {`{"interface":"wan","enabled":true}`, "queue interface=wan enabled=1"},
	}
	for _, r := range resources.V2() {
		c, ok := cases[r.Path]
		if !ok {
			continue
		}
		w := resources.Write{Verb: resources.Create, Body: []byte(c[0]), ULID: "0"}
		_, s, err := r.Apply(w, everywhere(t, mwan3Router))
		if got := describe(s, err); got != c[1] {
			t.Errorf("%s: got %q, want %q", r.Path, got, c[1])
		}
	}
}

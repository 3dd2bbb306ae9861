package resources_test

import (
	"testing"

	"github.com/uapi/uapi/resources"
)

func TestAWriteCannotBreakAStaticInterface(t *testing.T) {
	const (
		sound  = "option proto static\noption ipaddr 10.0.0.1/24"
		broken = sound + "\nlist ip6prefix fd00:9::/80"
		whole  = `"proto":"static","ipaddrs":["10.0.0.1/24"]`
	)
	for _, c := range []struct {
		stored     string
		verb       resources.Verb
		body, want string
	}{
		{sound, resources.Merge, `{"ip6prefix":["fd00:9::/48"]}`, ""},
		{sound, resources.Merge, `{"ip6prefix":["fd00:9::"]}`, "ip6prefix[0]:invalid_format"},
		{sound, resources.Merge, `{"ip6prefix":["fd00:8::/48","fd00:9::/80"]}`, "ip6prefix[1]:invalid_format"},
		{sound, resources.Replace, `{` + whole + `,"ip6addrs":["ff02::1/64"]}`, "ip6addrs[0]:invalid_format"},
		{sound, resources.Create, `{` + whole + `,"ip6addrs":["ff02::1/64"]}`, "ip6addrs[0]:invalid_format"},

		// What the router holds already is never refused.
		{broken, resources.Merge, `{"mtu":1400}`, ""},
		{broken, resources.Replace, `{` + whole + `,"ip6prefix":["fd00:8::/48","fd00:9::/80"]}`, ""},
		{broken, resources.Merge, `{"ip6prefix":["fd00:9::/96"]}`, "ip6prefix[0]:invalid_format"},

		// A write can make netifd read a value that it had overlooked.
		{sound + "\noption ip6gw far", resources.Merge, `{"ip6addrs":["fd00::1/64"]}`, "ip6gw:invalid_format"},
		{"option proto dhcp\noption ptpaddr far", resources.Merge, `{` + whole + `}`, "ptpaddr:invalid_format"},
	} {
		w := resources.Write{Verb: c.verb, ID: "s", Body: []byte(c.body), ULID: "0"}
		_, _, err := find(t, "network/interfaces").Apply(w, everywhere(t, "config interface s\n"+c.stored+"\n"))
		if (err == nil) != (c.want == "") || err != nil && describe(nil, err) != c.want {
			t.Errorf("%s on %q: got %v, want %q", c.body, c.stored, err, c.want)
		}
	}

	config := everywhere(t, "config interface s\n"+broken+"\n")
	p, _ := config("network")
	faults, err := find(t, "network/interfaces").Validate(p.Section("s"), config)
	if err != nil || describe(nil, faults) != "ip6prefix[0]:invalid_format" {
		t.Errorf("the stored fault is reported as %v, %v", faults, err)
	}
}

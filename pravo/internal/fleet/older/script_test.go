package older

import (
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/scopes"
)

func options(pairs ...string) map[string]transact.Value {
	values := map[string]transact.Value{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = transact.Value{Items: strings.Fields(pair[1])}
	}
	return values
}

func TestScript(t *testing.T) {
	router := &transact.State{Packages: map[string]*transact.Package{"firewall": {Sections: []transact.Section{
		{ID: "z", Type: "zone", Options: options("name", "z")},
		{ID: "cfg0292bd", Type: "rule", Anonymous: true, Options: options("target", "DROP")},
		{ID: "cfg0392bd", Type: "rule", Anonymous: true, Options: options("target", "DROP")},
		{ID: "a", Type: "rule", Options: options("src", "z", "target", "DROP")},
	}}}}
	type edits = []transact.SectionEdit
	for name, c := range map[string]struct {
		scope scopes.Path
		edits edits
		want  string
	}{
		"a zone is made before its rule": {"firewall", edits{
			{ID: "b", Create: true, Type: "rule", Set: options("src", "y")},
			{ID: "y", Create: true, Type: "zone", Set: options("name", "y")},
		}, `POST /firewall/zones {"id":"y","name":"y"}; POST /firewall/rules {"id":"b","match":{"src_zone":"y"}}`},
		"a zone goes after what named it": {"firewall", edits{
			{ID: "z", Delete: true}, {ID: "a", Set: options("src", "")},
		}, `PATCH /firewall/rules/a {"match":{"src_zone":null}}; DELETE /firewall/zones/z null`},
		"anonymous sections go from the end": {"*", edits{
			{ID: "cfg0292bd", Delete: true}, {ID: "cfg0392bd", Delete: true},
		}, `DELETE /raw/firewall/cfg0392bd null; DELETE /raw/firewall/cfg0292bd null`},
		"a move counts positions after the removals": {"*", edits{
			{ID: "cfg0292bd", Delete: true}, {ID: "a", Before: "cfg0392bd"},
		}, `DELETE /raw/firewall/cfg0292bd null; PATCH /firewall/rules/a {} @rule[0]`},
		"a raw move leaves a section anonymous": {"*", edits{
			{ID: "cfg0292bd", Last: true, Spare: "first"},
		}, `PATCH /raw/firewall/@rule%5B0%5D {} a`},
		"a typed move names it": {"firewall", edits{
			{ID: "cfg0292bd", Last: true, Spare: "first"},
		}, `POST /firewall/rules/cfg0292bd/adopt {"id":"first"}; PATCH /firewall/rules/first {} a`},
		"a later field is written raw": {"*", edits{
			{ID: "a", Set: options("src_mac", "02:00:00:00:00:01")},
		}, `PATCH /raw/firewall/a {"src_mac":"02:00:00:00:00:01"}`},
		"a later field takes raw scopes": {"firewall", edits{
			{ID: "a", Set: options("src_mac", "02:00:00:00:00:01")},
		}, "section firewall.a: uapi 3.6.0 on this router cannot write src_mac but through /raw; " +
			"upgrade it, or give the token raw:firewall:rw"},
	} {
		t.Run(name, func(t *testing.T) {
			d := &Daemon{facts: transact.Facts{Daemon: "3.6.0"}, granted: scopes.Set{{Path: c.scope, Verb: scopes.ReadWrite}}}
			for i := range c.edits {
				c.edits[i].Package = "firewall"
			}
			var got []string
			s, err := d.scriptOf(router, c.edits)
			if err != nil {
				got, s = []string{err.Error()}, new(script)
			}
			for _, r := range slices.Concat(s.first, s.writes, s.moves(s.writes)) {
				got = append(got, strings.TrimSpace(r.Method+" "+r.Path+" "+string(toJSON(r.Body))+" "+r.Before+r.After))
			}
			if text := strings.Join(got, "; "); text != c.want {
				t.Errorf("got  %s\nwant %s", text, c.want)
			}
		})
	}
}

package catalogue

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// truths are parts of what a reader is told of each router in testdata/routers, by path.
var truths = map[string]map[string][]string{
	"apply-misses-dependency": {"/sqm/queues/shape5": {`"interface": "pppoe-dsl5"`, `"enabled": true`}},
	"import-drops-options":    {"/firewall/rules/admin_ssh": {`"src_mac": [ "00:00:5e:00:53:01" ]`}},
	"import-loses-order":      {"/firewall/includes/pine": {`"path": "/etc/pine.sh"`}},
	"import-loses-table-name": {"/network/routes/sink": {`"table": null`, `"table_name": "office"`}},
	"import-mangles-bytes":    {"/wireless/interfaces/bistro": {`"encryption": "none"`}},
	"import-skips-package":    {"/ddns/services/home": {`"domain": "home.example.org"`, `"has_password": true`}},
	"made-up-id-collides":     {"/network/devices/@device[0]": {`"mtu": 1400`, `"ipv6": null`}},
	"optional-field-demanded": {"/mwan3/interfaces/cable": {`"family": "ipv4"`}},
	"read-shows-wrong-default": {
		"/firewall/zones/lan": {`"input": null`, `"output_policy": null`, `"forward": null`},
	},
	"readback-refuses-valid-value":  {"/network/interfaces/mobile": {`"proto": "qmi"`, `"apn": "apn.example"`}},
	"readback-writes-wrong-default": {"/system": {`"log_remote": true`}},
	"secret-in-import":              {"/raw/snmpd/noc": {`"host": "192.0.2.162"`, `"community": "********"`}},
	"singleton-not-reproduced": {
		"/dhcp/dnsmasq": {`"id": "inside"`}, "/dhcp/hosts/plotter": {`"instance": "inside"`},
	},
	"spare-keeps-extra-sections": {"/firewall/zones/uplink": {`"network": [ "uplink" ]`}},
	"stale-reference-blocks":     {"/dhcp/servers/attic": {`"interface": "attic"`, `"ignore": true`}},
	"takeover-keeps-old-options": {"/wireless/devices/radio7": {`"disabled": false`}},
}

func TestSmallRoutersReadTrulyAndCanBeSentBack(t *testing.T) {
	t.Parallel()
	routers, err := os.ReadDir("testdata/routers")
	check.Must(t, err)
	check.Equal(t, "routers", len(routers), len(truths))
	for _, router := range routers {
		t.Run(router.Name(), func(t *testing.T) {
			r := rig.Started(t)
			files, _ := filepath.Glob("testdata/routers/" + router.Name() + "/*")
			for _, file := range files {
				text, err := os.ReadFile(file)
				check.Must(t, err)
				r.Write("/etc/config/"+filepath.Base(file), string(text))
			}
			reader := r.Token("reader", "*:ro")
			for path, parts := range truths[router.Name()] {
				check.Contains(t, reader.Get(path).OK().Body, parts...)
			}
			for _, file := range files {
				sendPackageBack(r, filepath.Base(file))
			}
		})
	}
}

func sendPackageBack(r *rig.Router, pkg string) {
	sent := 0
	for _, resource := range resources.OfPackage(pkg) {
		for i := range resource.Sections(r.Parsed(pkg)) {
			method, path := "PATCH", "/"+resource.Path
			if !resource.Singleton() {
				id := resource.Sections(r.Parsed(pkg))[i].Name
				adopted := r.Call("POST", path+"/"+id+"/adopt", "").OK()
				method, path = "PUT", path+"/"+rig.Decode[rig.Identified](adopted).ID
			}
			before := r.Files()
			for _, view := range []string{"", "?view=stored"} {
				read := rig.Decode[json.RawMessage](r.Get(path + view).OK())
				r.Call(method, path+view, string(read)).OK().Has("X-Reload-Status", "no_reload")
			}
			r.WantFiles(before)
			sent++
		}
	}
	// What has no resource goes through /raw.
	before := r.Files()
	for _, s := range r.Parsed(pkg).Sections() {
		if resources.Raw(pkg).Resource(s.Type) == nil {
			path := "/raw/" + pkg + "/" + s.Name
			r.Call("PUT", path, r.Get(path).OK().Body).OK()
			sent++
		}
	}
	r.WantFiles(before)
	check.Equal(r.T, "sections of "+pkg+" that were sent back", sent, len(r.Parsed(pkg).Sections()))
}

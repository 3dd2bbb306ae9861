package api

import (
	"slices"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

func TestRuntimeAsksUbusOnce(t *testing.T) {
	r := rig.Started(t)
	c := documented(r.Caller)
	tag := c.Get("/network/interfaces/lan").OK().Header.Get("ETag")
	bus := ubusd.On(r, map[string]ubusd.Blob{
		"network.interface dump": ubusd.Array("interface",
			ubusd.Table("", ubusd.Text("interface", "lan"), ubusd.True("up"), ubusd.Text("l3_device", "br-lan"), ubusd.Int("uptime", 77),
				ubusd.Array("ipv4-address", ubusd.Table("", ubusd.Text("address", "192.168.1.1"), ubusd.Int("mask", 24)))),
			ubusd.Table("", ubusd.Text("interface", "wan"), ubusd.True("pending"))),
		"network.wireless status": ubusd.Table("radio0", ubusd.Array("interfaces", ubusd.Table("", ubusd.Text("section", "default_radio0"), ubusd.Text("ifname", "phy0-ap0")))),
		"iwinfo info":             slices.Concat(ubusd.Int("channel", 6), ubusd.Int("noise", -92)),
		"iwinfo assoclist":        ubusd.Array("results", ubusd.Table(""), ubusd.Table("")),
	})
	check.Contains(t, c.Get("/network/interfaces").OK().Body,
		`"uptime": 77, "ipv4_address": [ { "address": "192.168.1.1", "mask": 24 } ]`, `"up": false, "pending": true`)
	check.Equal(t, "calls", bus.Called(), []string{"network.interface dump"})
	check.Contains(t, c.Get("/wireless/interfaces").OK().Body, `"ifname": "phy0-ap0"`, `"noise": -92`, `"assoclist_count": 2`)
	check.Equal(t, "calls", bus.Called(), []string{"network.wireless status", "iwinfo info", "iwinfo assoclist"})
	c.Get("/firewall/rules").OK()
	check.Equal(t, "calls", bus.Called(), nil)
	c.Get("/network/interfaces/lan").OK().Has("ETag", tag)
}

func TestLeases(t *testing.T) {
	r := rig.Started(t)
	c := documented(r.Caller)
	check.Equal(t, "no file", c.Get("/dhcp/leases").OK().Body, "[ ]\n")
	r.Write("/tmp/dhcp.leases", "1900000000 02:00:00:00:00:0a 192.168.1.10 nas 01:02\n0 02:00:00:00:00:0b 192.168.1.11 * *\nduid 00:01\n19000")
	r.Write(r.Parsed("dhcp").First("odhcpd").Get("leasefile"),
		"# br-lan 0001aa 5 nas 1900000000 10 128 fd00::10/128\n# br-lan 0001bb 6 - -1 20 62 fd00:0:0:4::/62\nfd00::10\tnas\n")
	check.Equal(t, "by address", c.Get("/dhcp/leases/02:00:00:00:00:0B").OK().Body,
		`{ "expires_at": 0, "mac": "02:00:00:00:00:0b", "ip": "192.168.1.11", "hostname": null, "duid": null }`+"\n")
	check.Contains(t, c.Get("/dhcp/leases6").OK().Body, `"ia_type": "IA_NA", "ip": "fd00::10"`, `"ia_type": "IA_PD", "ip": "fd00:0:0:4::", "prefix_length": 62`)
	check.Contains(t, c.Get("/dhcp/servers/lan").OK().Body, `"active_leases_v4_box_total": 2, "active_leases_v6_iface": 2`)
}

func TestLeasesWhereOdhcpdServesIPv4(t *testing.T) {
	r := rig.Started(t)
	r.Write("/tmp/dhcp.leases", "1800000000 02:00:00:00:00:01 192.168.1.10 stale *\n")
	r.Write(r.Parsed("dhcp").First("odhcpd").Get("leasefile"),
		"# br-lan 02:00:00:00:00:0A ipv4 nas 1900000000 c0a8010a 32 192.168.1.10/32\n")
	check.Equal(t, "leases", documented(r.Caller).Get("/dhcp/leases").OK().Body,
		`[ { "expires_at": 1900000000, "mac": "02:00:00:00:00:0a", "ip": "192.168.1.10", `+
			`"hostname": "nas", "duid": null } ]`+"\n")
}

func TestKernelPeersAreShownWithoutKeys(t *testing.T) {
	r := rig.Started(t)
	known := r.Parsed("network").First("wireguard_wg0")
	r.Write("/usr/bin/wg", "#!/bin/sh\ncat <<E\nwg0\t"+rig.WireGuardKey("P")+"\t"+rig.WireGuardKey("Q")+"\t51820\toff\n"+
		"wg0\t"+known.Get("public_key")+"\t"+rig.WireGuardKey("P")+"\t192.0.2.7:51820\t10.9.0.2/32\t1700000000\t10\t20\t25\n"+
		"wg0\t"+rig.WireGuardKey("S")+"\t(none)\t(none)\t(none)\t0\t0\t0\toff\nE\n")
	c := documented(r.Caller)
	peers, strays := c.Get("/network/wireguard_peers").OK().Body, c.Get("/network/wireguard_kernel_peers").OK().Body
	check.Contains(t, peers, `"in_kernel": true, "endpoint": "192.0.2.7:51820"`)
	check.Contains(t, strays, rig.WireGuardKey("S"))
	check.Lacks(t, strays, known.Get("public_key"))
	check.Lacks(t, peers+strays, rig.WireGuardKey("P"))
}

func TestMetricsAndDiagnostics(t *testing.T) {
	r := rig.Started(t)
	r.AddRule("a").OK()
	r.Get("/firewall/rules/nothing").Want(404)
	r.Get("/made/up").Want(404)
	r.Call("POST", "/firewall/rules", `{"target":"MARK"}`).Want(422)
	text := r.Get("/metrics").OK().Body
	check.Contains(t, text, `method="POST",path="/firewall/rules",status="200"`, `method="GET",path="/firewall/rules/:id",status="404"`, `code="required"`)
	check.Lacks(t, text, "made")

	r.AppendTo("firewall", "config forwarding 'broken'\n\toption src 'nowhere'\n\toption dest 'lan'\n")
	type report struct {
		Invalid []struct{ Resource, ID string } `json:"invalid_sections"`
		Skipped []string                        `json:"skipped_for_scope"`
		Errors  []struct{ Code string }         `json:"recent_errors"`
	}
	all := rig.Decode[report](r.Get("/diagnostics?validate=1").OK())
	check.Equal(t, "invalid sections", all.Invalid, []struct{ Resource, ID string }{{"firewall/forwardings", "broken"}})
	check.Equal(t, "errors", all.Errors, []struct{ Code string }{{"not_found"}, {"not_found"}, {"validation_failed"}})
	narrow := rig.Decode[report](r.Token("narrow", "uapi:diagnostics:ro").Get("/diagnostics?validate=1").OK())
	check.Equal(t, "invalid and skipped", [2]int{len(narrow.Invalid), len(narrow.Skipped)}, [2]int{0, len(resources.All())})
}

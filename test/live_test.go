package test

import (
	"slices"
	"testing"
)

func TestRuntimeAsksUbusOnce(t *testing.T) {
	r := started(t)
	c := r.documented()
	tag := c.get("/network/interfaces/lan").ok().header.Get("ETag")
	bus := r.withUbus(map[string]blob{
		"network.interface dump": blobArray("interface",
			blobTable("", blobText("interface", "lan"), blobTrue("up"), blobText("l3_device", "br-lan"), blobInt("uptime", 77),
				blobArray("ipv4-address", blobTable("", blobText("address", "192.168.1.1"), blobInt("mask", 24)))),
			blobTable("", blobText("interface", "wan"), blobTrue("pending"))),
		"network.wireless status": blobTable("radio0", blobArray("interfaces", blobTable("", blobText("section", "default_radio0"), blobText("ifname", "phy0-ap0")))),
		"iwinfo info":             slices.Concat(blobInt("channel", 6), blobInt("noise", -92)),
		"iwinfo assoclist":        blobArray("results", blobTable(""), blobTable("")),
	})
	contains(t, c.get("/network/interfaces").ok().body,
		`"uptime": 77, "ipv4_address": [ { "address": "192.168.1.1", "mask": 24 } ]`, `"up": false, "pending": true`)
	equal(t, "calls", bus.called(), []string{"network.interface dump"})
	contains(t, c.get("/wireless/interfaces").ok().body, `"ifname": "phy0-ap0"`, `"noise": -92`, `"assoclist_count": 2`)
	equal(t, "calls", bus.called(), []string{"network.wireless status", "iwinfo info", "iwinfo assoclist"})
	c.get("/firewall/rules").ok()
	equal(t, "calls", bus.called(), nil)
	c.get("/network/interfaces/lan").ok().has("ETag", tag)
}

func TestLeases(t *testing.T) {
	r := started(t)
	c := r.documented()
	equal(t, "no file", c.get("/dhcp/leases").ok().body, "[ ]\n")
	r.write("/tmp/dhcp.leases", "1900000000 02:00:00:00:00:0a 192.168.1.10 nas 01:02\n0 02:00:00:00:00:0b 192.168.1.11 * *\nduid 00:01\n19000")
	r.write(r.parsed("dhcp").First("odhcpd").Get("leasefile"),
		"# br-lan 0001aa 5 nas 1900000000 10 128 fd00::10/128\n# br-lan 0001bb 6 - -1 20 62 fd00:0:0:4::/62\nfd00::10\tnas\n")
	equal(t, "by address", c.get("/dhcp/leases/02:00:00:00:00:0B").ok().body,
		`{ "expires_at": 0, "mac": "02:00:00:00:00:0b", "ip": "192.168.1.11", "hostname": null, "duid": null }`+"\n")
	contains(t, c.get("/dhcp/leases6").ok().body, `"ia_type": "IA_NA", "ip": "fd00::10"`, `"ia_type": "IA_PD", "ip": "fd00:0:0:4::", "prefix_length": 62`)
	contains(t, c.get("/dhcp/servers/lan").ok().body, `"active_leases_v4_box_total": 2, "active_leases_v6_iface": 2`)
}

func TestKernelPeersAreShownWithoutKeys(t *testing.T) {
	r := started(t)
	known := r.parsed("network").First("wireguard_wg0")
	r.write("/usr/bin/wg", "#!/bin/sh\ncat <<E\nwg0\t"+key("P")+"\t"+key("Q")+"\t51820\toff\n"+
		"wg0\t"+known.Get("public_key")+"\t"+key("P")+"\t192.0.2.7:51820\t10.9.0.2/32\t1700000000\t10\t20\t25\n"+
		"wg0\t"+key("S")+"\t(none)\t(none)\t(none)\t0\t0\t0\toff\nE\n")
	c := r.documented()
	peers, strays := c.get("/network/wireguard_peers").ok().body, c.get("/network/wireguard_kernel_peers").ok().body
	contains(t, peers, `"in_kernel": true, "endpoint": "192.0.2.7:51820"`)
	contains(t, strays, key("S"))
	lacks(t, strays, known.Get("public_key"))
	lacks(t, peers+strays, key("P"))
}

func TestMetricsAndDiagnostics(t *testing.T) {
	r := started(t)
	r.addRule("a").ok()
	r.get("/firewall/rules/nothing").want(404)
	r.get("/made/up").want(404)
	r.call("POST", "/firewall/rules", `{}`).want(422)
	text := r.get("/metrics").ok().body
	contains(t, text, `method="POST",path="/firewall/rules",status="200"`, `method="GET",path="/firewall/rules/:id",status="404"`, `code="required"`)
	lacks(t, text, "made")

	r.appendTo("firewall", "config forwarding 'broken'\n\toption src 'nowhere'\n\toption dest 'lan'\n")
	type report struct {
		Invalid []struct{ Resource, ID string } `json:"invalid_sections"`
		Skipped []string                        `json:"skipped_for_scope"`
		Errors  []struct{ Code string }         `json:"recent_errors"`
	}
	all := decode[report](r.get("/diagnostics?validate=1").ok())
	equal(t, "invalid sections", all.Invalid, []struct{ Resource, ID string }{{"firewall/forwardings", "broken"}})
	equal(t, "errors", all.Errors, []struct{ Code string }{{"not_found"}, {"not_found"}, {"validation_failed"}})
	narrow := decode[report](r.token("narrow", "uapi:diagnostics:ro").get("/diagnostics?validate=1").ok())
	equal(t, "invalid and skipped", [2]int{len(narrow.Invalid), len(narrow.Skipped)}, [2]int{0, 44})
}

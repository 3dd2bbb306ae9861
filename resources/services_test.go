package resources_test

import "testing"

func TestServiceReads(t *testing.T) {
	checkReads(t, []readCase{
		{"dropbear/instances", "dropbear\noption PasswordAuth off", `"password_auth":false`},
		{"openvpn/instances", "openvpn\noption remote 'vpn.example 443'", `"remote":["vpn.example 443"]`},
		{"unbound/server", "unbound\noption dnssec_enabled 1", `"dnssec_enabled":true`},
	})
}

func TestServiceWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"system/timeservers", "", `{"use_dhcp":false}`, "server:required"},
		{"unbound/server", "unbound s\noption dnssec_enabled 1", `{"dnssec_enabled":true}`, "unbound validator=1"},
		{"unbound/ext", "other s", `{"enabled":true}`, "unbound_ext enabled=1"},
	})
}

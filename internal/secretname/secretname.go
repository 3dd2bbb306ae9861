// Package secretname tells a uci option that holds a secret by its name alone. It must not know the
// catalogue, which is too large for apply-confirm.
package secretname

import (
	"slices"
	"strings"
)

// Suggests reports whether an option's name says that it holds a secret.
func Suggests(pkg, option string) bool {
	switch pkg + "." + option {
	// These mean a secret only there. trapsess is a command line with passwords.
	case "snmpd.community", "snmpd.Community", "snmpd.CommunityName", "snmpd.trapsess", "frpc.sk", "frps.sk":
		return true
	}
	name := strings.TrimRight(strings.ToLower(option), "0123456789")
	last := name[strings.LastIndexByte(name, '_')+1:]
	if strings.HasSuffix(name, "key") {
		return !strings.Contains(name, "pub") && last != "rekey"
	}
	inName := func(word string) bool { return strings.Contains(name, word) }
	return slices.Contains(endings, last) || strings.HasSuffix(name, "token") || slices.ContainsFunc(words, inName)
}

var (
	// endings mark a secret as the last word of a name, and words anywhere in it.
	endings = []string{"psk", "pass", "pwd", "pin", "pincode", "puk", "pukcode", "hash", "salt"}
	words   = []string{"password", "passwd", "passphrase", "secret", "credential"}
)

// catalogued are the catalogue's secrets whose names do not say so. A test keeps the list whole.
var catalogued = []string{
	"network.sendopts", "network.pppd_options", "network.connect", "network.disconnect",
	"wireless.hostapd_options", "wireless.hostapd_bss_options", "wireless.r0kh", "wireless.r1kh",
	"openvpn.pkcs12", "openvpn.tls_auth", "acme.eab_hmac",
	"ddns.update_url", "ddns.param_enc", "ddns.param_opt", "ddns.ip_url", "ddns.proxy",
}

// MayHold is true of every option that the API hides, and of a few more.
func MayHold(pkg, option string) bool {
	return Suggests(pkg, option) || slices.Contains(catalogued, pkg+"."+option)
}

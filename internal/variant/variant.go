// Package variant knows which OpenWrt packages stand in for each other. It goes by their names alone.
package variant

import "strings"

// Among returns the packages that may stand in for one, by OpenWrt's custom of naming variants: dnsmasq
// and dnsmasq-full, or wpad-basic-mbedtls and hostapd-openssl.
func Among(names []string, name string) (variants []string) {
	for _, other := range names {
		if familyOf(other) == familyOf(name) {
			variants = append(variants, other)
		}
	}
	return variants
}

func familyOf(name string) string {
	words := strings.Split(name, "-")
	switch first := words[0]; {
	case first == "hostapd" || first == "wpa":
		return "wpad"
	case first == "luci":
		return name
	case first == "kmod" && len(words) > 1:
		return first + "-" + words[1]
	default:
		return first
	}
}

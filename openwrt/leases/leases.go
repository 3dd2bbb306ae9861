// Package leases reads the text of dnsmasq's and odhcpd's lease files.
//
// It knows nothing of files. The daemons rewrite theirs in place, so a line that
// does not parse is skipped.
package leases

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// A V4 is an IPv4 lease of either daemon.
type V4 struct {
	// ExpiresAt is epoch seconds, or 0 for never.
	ExpiresAt int64   `json:"expires_at"`
	MAC       string  `json:"mac"`
	IP        string  `json:"ip"`
	Hostname  *string `json:"hostname"`
	DUID      *string `json:"duid"`
}

// ParseV4 reads dnsmasq's lines of: expiry, MAC, address, name, client id.
func ParseV4(text string) []V4 {
	var all []V4
	for line := range strings.Lines(text) {
		f := append(strings.Fields(line), "*")
		if len(f) < 5 {
			continue
		}
		expiry, err := strconv.ParseInt(f[0], 10, 64)
		if addr, _ := netip.ParseAddr(f[2]); err == nil && addr.Is4() {
			all = append(all, V4{expiry, f[1], f[2], unless(f[3], "*"), unless(f[4], "*")})
		}
	}
	return all
}

// ParseOdhcpdV4 reads the lines that odhcpd writes when it serves IPv4 too:
// #, device, MAC, "ipv4", name, expiry, id, 32, address/32.
func ParseOdhcpdV4(text string) []V4 {
	var all []V4
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		if len(f) < 9 || f[0] != "#" || f[3] != "ipv4" {
			continue
		}
		// The MAC has colons since OpenWrt 25.12.
		mac, macErr := hex.DecodeString(strings.ReplaceAll(f[2], ":", ""))
		expiry, expiryErr := strconv.ParseInt(f[5], 10, 64)
		prefix, _ := netip.ParsePrefix(f[8])
		// Here 0 means that the lease has ended, and -1 that it never will.
		if macErr != nil || len(mac) != 6 || expiryErr != nil || expiry == 0 || !prefix.Addr().Is4() {
			continue
		}
		all = append(all, V4{
			ExpiresAt: max(expiry, 0),
			MAC:       strings.ReplaceAll(fmt.Sprintf("% x", mac), " ", ":"),
			IP:        prefix.Addr().String(),
			Hostname:  unless(f[4], "-"),
		})
	}
	return all
}

// A V6 is one address or prefix that odhcpd has leased.
type V6 struct {
	DUID         string  `json:"duid"`
	IAID         string  `json:"iaid"`
	Hostname     *string `json:"hostname"`
	Interface    string  `json:"interface"`
	IAType       string  `json:"ia_type"`
	IP           string  `json:"ip"`
	PrefixLength int     `json:"prefix_length"`
	// ExpiresAt is epoch seconds, or -1 for never.
	ExpiresAt int64 `json:"expires_at"`
}

// ParseV6 reads lines of: #, device, DUID, IAID, name, expiry, id, length, prefixes.
func ParseV6(text string) []V6 {
	var all []V6
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		if len(f) < 9 || f[0] != "#" || f[3] == "ipv4" {
			continue
		}
		expiry, err := strconv.ParseInt(f[5], 10, 64)
		for _, text := range f[8:] {
			prefix, prefixErr := netip.ParsePrefix(text)
			if err != nil || prefixErr != nil || !prefix.Addr().Is6() {
				continue
			}
			lease := V6{f[2], f[3], unless(f[4], "-"), f[1], "IA_PD", prefix.Addr().String(), prefix.Bits(), expiry}
			if prefix.IsSingleIP() {
				lease.IAType = "IA_NA"
			}
			all = append(all, lease)
		}
	}
	return all
}

func unless(text, none string) *string {
	if text == none {
		return nil
	}
	return &text
}

package catalogue

import (
	"slices"
	"strings"
)

// This file reads DHCP options as dnsmasq does: any tags, then the option, then its values.

var (
	dhcpOption = &Format{
		Noun: "an option's number or option:NAME, then values that suit it: 6,192.0.2.53", Check: isDHCPOption,
	}
	dhcpMatch = &Format{
		Noun: "an option's number or option:NAME, then any value, such as 60,PXEClient", Check: isDHCPMatch,
	}

	dhcpClass       = &Format{Noun: "text with any comma, or # after a space, inside double quotes", Check: isDHCPClass}
	dhcpVendorClass = &Format{
		Noun: "text with any comma, or # after a space, inside double quotes", Check: isDHCPVendorClass,
	}
)

// The options that dnsmasq has names for. Where it checks the values, the number is here too.
const (
	dhcpAddressOptions Words = "1 netmask 3 router 6 dns-server 7 log-server 9 lpr-server 16 swap-server " +
		"21 policy-filter 28 32 router-solicitation 33 static-route 41 nis-server 42 ntp-server 44 netbios-ns " +
		"45 netbios-dd 48 x-windows-fs 49 x-windows-dm 50 54 65 nis+-server 68 mobile-ip-home 69 smtp-server " +
		"70 pop3-server 71 nntp-server 74 irc-server 92 associated-ip 150 tftp-server-address 255 server-ip-address"
	dhcpTextOptions Words = "12 15 domain-name 17 root-path 18 extension-path 40 nis-domain 64 nis+-domain " +
		"66 tftp-server 67 bootfile-name 100 posix-timezone 101 tzdb-timezone 114 captive-portal"
	dhcpDomainOptions Words = "119 domain-search"
	dhcpOtherOptions  Words = "time-offset boot-file-size ip-forward-enable non-local-source-routing " +
		"max-datagram-reassembly default-ttl mtu all-subnets-local router-discovery trailer-encapsulation " +
		"arp-timeout ethernet-encap tcp-ttl tcp-keepalive netbios-nodetype netbios-scope t1 t2 vendor-class " +
		"user-class rapid-commit last-transaction client-arch client-interface-id client-machine-id ipv6-only " +
		"sip-server classless-static-route vendor-id-encap"
	// dhcpOpaqueOptions have no size that dnsmasq could give a plain number.
	dhcpOpaqueOptions Words = "43 52 53 55 56 57 61 81 82 118"
	// dhcpClientOptions can be matched by name, but not sent.
	dhcpClientOptions Words = "hostname broadcast vendor-encap requested-address lease-time option-overload " +
		"message-type server-identifier parameter-request message max-message-size client-id fqdn agent-info " +
		"subnet-select"

	dhcp6AddressOptions Words = "22 sip-server 23 dns-server 27 nis-server 28 nis+-server 31 sntp-server"
	dhcp6DomainOptions  Words = "21 sip-server-domain 24 domain-search 29 nis-domain 30 nis+-domain"
	dhcp6OtherOptions   Words = "information-refresh-time posix-timezone tzdb-timezone ntp-server bootfile-url " +
		"bootfile-param captive-portal"
	dhcp6ClientOptions Words = "client-id server-id ia-na ia-ta iaaddr oro preference unicast status rapid-commit " +
		"user-class vendor-class vendor-opts fqdn"
)

func isDHCPOption(s string) bool {
	parts := dnsmasqParts(s)
	at := slices.IndexFunc(parts, func(part string) bool {
		return strings.Trim(part, "0123456789") == "" || strings.HasPrefix(part, "option:") ||
			strings.HasPrefix(part, "option6:")
	})
	if at < 0 {
		return false
	}
	var wrappers []string
	for _, part := range parts[:at] {
		if kind, _, ok := strings.Cut(part, ":"); ok && Words("vendor encap vi-encap").Has(kind) {
			wrappers = append(wrappers, kind)
		}
	}
	option, values := parts[at], parts[at+1:]
	switch {
	case len(wrappers) > 1:
		return false
	case strings.HasPrefix(option, "option6:"):
		return (wrappers == nil || wrappers[0] == "vi-encap") && dhcp6Suits(option, values)
	case wrappers != nil && isDnsmasqNumber(option, 8):
		return dhcpValuesFit(values, 250) // the number is the vendor's own
	default:
		return dhcpSuits(option, values)
	}
}

func isDHCPMatch(s string) bool {
	parts := dnsmasqParts(s)
	if parts == nil {
		return false
	}
	switch kind, name, _ := strings.Cut(parts[0], ":"); kind {
	case "vi-encap":
		return isDnsmasqNumber(name, 32)
	case "option6":
		return dhcp6ClientOptions.Has(strings.ToLower(name)) || dhcp6Suits(parts[0], parts[1:])
	default:
		return kind == "option" && dhcpClientOptions.Has(strings.ToLower(name)) || dhcpSuits(parts[0], parts[1:])
	}
}

// dhcpSuits reports whether dnsmasq knows a DHCPv4 option, and takes the values for it.
func dhcpSuits(option string, values []string) bool {
	name, named := strings.CutPrefix(option, "option:")
	name = strings.TrimLeft(strings.ToLower(name), "0")
	switch {
	case named == isDnsmasqNumber(name, 8):
		return false
	case dhcpAddressOptions.Has(name):
		return len(values) <= 63 && !slices.ContainsFunc(values, func(v string) bool { return networkFamily(v) != 4 })
	case dhcpTextOptions.Has(name):
		return len(strings.Join(values, ",")) <= 255
	case dhcpDomainOptions.Has(name):
		return areDHCPDomains(values)
	case dhcpOpaqueOptions.Has(name) && len(values) == 1 && isDnsmasqNumber(values[0], 64):
		return false
	default:
		return (!named || dhcpOtherOptions.Has(name)) && dhcpValuesFit(values, 255)
	}
}

// dhcpValuesFit is for options whose type dnsmasq guesses from the values. It takes digits with dots, commas or
// slashes for addresses, and dies if they are none.
func dhcpValuesFit(values []string, size int) bool {
	text := strings.Join(values, ",")
	onlyOf := func(chars string) bool { return strings.Trim(text, chars) == "" }
	switch {
	case onlyOf("0123456789"):
		return true
	case onlyOf("0123456789.,/ ") && !onlyOf(".,/ ") && text[0] != '/':
		return len(values)*4 <= size && dnsmasqAll(values, ipv4Network.Valid)
	case onlyOf("0123456789abcdefABCDEF:") && strings.Contains(text, ":"):
		return strings.Count(text, ":") < size
	default:
		return len(text) <= size
	}
}

// dhcp6Suits is dhcpSuits for DHCPv6.
func dhcp6Suits(option string, values []string) bool {
	name := strings.ToLower(strings.TrimPrefix(option, "option6:"))
	isAddress := func(value string) bool { return family(strings.Trim(value, "[]")) == 6 }
	switch {
	case dhcp6AddressOptions.Has(name):
		return len(values) == 0 || dnsmasqAll(values, isAddress)
	case dhcp6DomainOptions.Has(name):
		return areDHCPDomains(values)
	case !isDnsmasqNumber(name, 16) && !dhcp6OtherOptions.Has(name):
		return false
	default:
		return len(values) == 0 || !strings.HasPrefix(values[0], "[") || dnsmasqAll(values, isAddress)
	}
}

func areDHCPDomains(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return v != "" && !isDnsmasqName(v) })
}

// checkDHCP6Options keeps DHCPv6 options from a dnsmasq that was built without DHCPv6.
func checkDHCP6Options(d Draft) {
	for _, field := range [...]string{"dhcp_option", "dhcp_option_force", "match"} {
		if strings.Contains(d.Section().Get(field), "option6:") && dnsmasqIsBasic(d) {
			d.Conflict(field, "needs the package dnsmasq-full for option6, or dnsmasq does not start; "+
				"odhcpd takes its settings from dhcp/servers")
		}
	}
}

func isDHCPClass(s string) bool { return len(dnsmasqParts(s)) == 1 }

func isDHCPVendorClass(s string) bool {
	return isDHCPClass(s) || strings.HasPrefix(s, "enterprise:") && len(dnsmasqParts(s)) == 2
}

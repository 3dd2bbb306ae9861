package catalogue

import (
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// The init script pastes values into dnsmasq's file as they are, and one bad line stops both DNS and DHCP.

const (
	// dnsmasqLineMax is the longest line that dnsmasq reads whole. It takes the rest for a setting of its own.
	dnsmasqLineMax = 1023
	// dnsmasqValueMax leaves room for a setting's name, and a tag.
	dnsmasqValueMax = dnsmasqLineMax - 96

	// A tag of digits alone would be taken for an option's number.
	dnsmasqTagPattern = `[0-9]{0,8}[A-Za-z_][A-Za-z0-9_.-]{0,55}`
)

var (
	leaseTime   = &Format{Noun: "a time such as 12h, or infinite", Pattern: `[0-9]+[smhdw]?|infinite`}
	dnsmasqWord = &Format{Noun: `one word without a comma, " or #`, Pattern: `[^\s,"#]+`}
	macPattern  = &Format{
		Noun:    "a MAC address such as 02:00:00:00:00:01, with * for any byte",
		Pattern: `(` + hexByte + `|\*)(:(` + hexByte + `|\*)){5}`,
	}

	dhcpHex    = &Format{Noun: "bytes in hexadecimal", Pattern: hexByte + `([: ]?` + hexByte + `)*`}
	dhcpURI    = &Format{Noun: "a URI such as https://example.org/", Pattern: `[A-Za-z][A-Za-z0-9+.-]*:\S+`}
	dnsmasqTag = &Format{Noun: "a tag of letters, digits, _, . and - that is no number", Pattern: dnsmasqTagPattern}

	dnsmasqText = &Format{
		Noun: "at most 927 bytes, with quotes in pairs and no # after a space", Check: isDnsmasqText,
	}
	dnsmasqPath = &Format{
		Noun: `an absolute path without white space, a comma, ", *, ? or [`, Check: isDnsmasqPath,
	}
	dnsmasqConfDir = &Format{
		Noun: "an absolute path, then any endings: /etc/dnsmasq.d,*.conf", Check: isDnsmasqConfDir,
	}
	dnsmasqName      = &Format{Noun: "a DNS name in ASCII", Check: isDnsmasqName}
	dnsmasqNames     = &Format{Noun: "DNS names in ASCII, with commas between them", Check: isDnsmasqNames}
	dnsmasqDomains   = &Format{Noun: "a domain in ASCII, or several between slashes", Check: isDnsmasqDomains}
	dnsmasqOwnDomain = &Format{Noun: "a domain such as lan", Check: isDnsmasqOwnDomain}
	dnsmasqAddresses = &Format{Noun: "an IP address", Check: isDnsmasqAddresses}
	dnsmasqSubnets   = &Format{Noun: "prefixes or their lengths, such as 24,96", Check: isDnsmasqSubnets}
	dnsmasqLocal     = &Format{Noun: "domains between slashes, such as /lan/", Check: isDnsmasqLocal}
	dnsmasqServer    = &Format{
		Noun: "a server such as 192.0.2.53, 192.0.2.53#5353 or /corp/192.0.2.53", Check: isDnsmasqServer,
	}
	dnsmasqAnswer = &Format{
		Noun: "domains between slashes, then an address, # or nothing: /ads.example/#", Check: isDnsmasqAnswer,
	}
	dnsmasqReverse  = &Format{Noun: "a subnet and its server, such as 10.0.0.0/8,10.0.0.53", Check: isDnsmasqReverse}
	dnsmasqTypes    = &Format{Noun: "a common record type such as HTTPS, or a type's number", Check: isDnsmasqTypes}
	dnsmasqLog      = &Format{Noun: "a syslog facility, an absolute path, or -", Check: isDnsmasqLog}
	dnsmasqMenuItem = &Format{
		Noun: `an architecture, a text and a file, such as x86PC,"Install",pxelinux`, Check: isDnsmasqMenuItem,
	}
)

// checkDnsmasqValues narrows a field whose own Format admits more than dnsmasq does.
func checkDnsmasqValues(d Draft, field string, format *Format) {
	for i, value := range d.Values(field) {
		if format.Valid(value) {
			continue
		}
		path := field
		if _, kind, _ := d.FieldOf(field); kind == List {
			path = item(field, i)
		}
		d.InvalidFormat(path, "must be %s, or dnsmasq misreads it or does not start", format.Noun)
	}
}

// checkDnsmasqLine bounds fields that the init script joins into one line, and blames the longest.
func checkDnsmasqLine(d Draft, fields Words) {
	var total, most int
	var longest string
	for field := range strings.FieldsSeq(string(fields)) {
		length := 0
		for _, value := range d.Values(field) {
			length += len(value) + len(",")
			if strings.HasSuffix(field, "tag") {
				length += len("tag:")
			}
		}
		total += length
		if length > most {
			most = length
			longest = field
		}
	}
	if total > dnsmasqValueMax {
		d.OutOfRange(longest, "is %d bytes too long for one line of dnsmasq's file", total-dnsmasqValueMax)
	}
}

// dnsmasqSharesInstance reports whether some instance reads both sections.
func dnsmasqSharesInstance(a, b *uci.Section) bool {
	one, other := a.Get("instance"), b.Get("instance")
	return one == "" || other == "" || one == other
}

// dnsmasqUnquote puts an x for each quoted byte, as those separate nothing. It fails for a value that would not
// reach dnsmasq whole.
func dnsmasqUnquote(s string) (string, bool) {
	var plain []byte
	quoted := false
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '"':
			quoted = !quoted
		case quoted:
			if s[i] == '\\' {
				i++
			}
			plain = append(plain, 'x')
		case s[i] <= ' ':
			plain = append(plain, ' ')
		default:
			plain = append(plain, s[i])
		}
	}
	text := string(plain)
	return text, !quoted && len(s) <= dnsmasqValueMax && !strings.Contains(text, " #")
}

// dnsmasqParts splits a value at its commas. It returns nil where dnsmasqUnquote fails.
func dnsmasqParts(s string) []string {
	text, ok := dnsmasqUnquote(s)
	if !ok {
		return nil
	}
	parts := strings.Split(text, ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts
}

// dnsmasqAll reports whether there are parts, and all are valid.
func dnsmasqAll(parts []string, valid func(string) bool) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !valid(part) })
}

func isDnsmasqNumber(s string, bits int) bool {
	_, err := strconv.ParseUint(s, 10, bits)
	return err == nil
}

// dnsmasqCutPort removes a #PORT, and fails if that is no port.
func dnsmasqCutPort(s string) (string, bool) {
	before, port, found := strings.Cut(s, "#")
	return before, !found || isDnsmasqNumber(port, 16)
}

func isDnsmasqText(s string) bool { return dnsmasqParts(s) != nil }

func isDnsmasqPath(s string) bool {
	return plainPath.Valid(s) && isDnsmasqText(s) && !strings.ContainsAny(s, `",`)
}

func isDnsmasqConfDir(s string) bool {
	dir, _, _ := strings.Cut(s, ",")
	return isDnsmasqPath(dir) && isDnsmasqText(s)
}

// isDnsmasqName is as lax as DNS, with its wildcards and underscores. OpenWrt's builds cannot encode other scripts.
func isDnsmasqName(s string) bool {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,"#/:`, r) }
	fits := func(label string) bool { return len(label) <= 63 }
	return s != "" && len(s) <= 253 && !strings.ContainsFunc(s, odd) && dnsmasqAll(strings.Split(s, "."), fits)
}

func isDnsmasqNames(s string) bool { return dnsmasqAll(strings.Split(s, ","), isDnsmasqName) }

// isDnsmasqHost takes a name, but not a mistyped address.
func isDnsmasqHost(s string) bool { return hostName.Valid(s) && strings.Trim(s, "0123456789.") != "" }

// isDnsmasqDomains takes # for all names, and nothing for those without a dot.
func isDnsmasqDomains(s string) bool {
	valid := func(domain string) bool { return domain == "" || domain == "#" || isDnsmasqName(domain) }
	return isDnsmasqText(s) && dnsmasqAll(strings.Split(s, "/"), valid)
}

func isDnsmasqOwnDomain(s string) bool {
	domain, _, _ := strings.Cut(s, ",") // the addresses that it is for may follow
	return s == "#" || isDnsmasqName(domain) && isDnsmasqText(s)
}

func isDnsmasqAddresses(s string) bool { return dnsmasqAll(dnsmasqParts(s), ipAddress.Valid) }

func isDnsmasqSubnets(s string) bool {
	parts := dnsmasqParts(s)
	return len(parts) <= 2 && dnsmasqAll(parts, func(part string) bool {
		return isDnsmasqNumber(part, 8) || strings.Contains(part, "/") && networkFamily(part) != 0
	})
}

// dnsmasqCutDomains returns what follows the /DOMAINS/ that a value may begin with.
func dnsmasqCutDomains(s string) (string, bool) {
	s = strings.TrimSpace(s)
	if !strings.HasPrefix(s, "/") {
		return s, isDnsmasqText(s)
	}
	end := strings.LastIndexByte(s, '/')
	return s[end+1:], end > 0 && isDnsmasqDomains(s[:end]) && isDnsmasqText(s)
}

func isDnsmasqAnswer(s string) bool {
	answer, ok := dnsmasqCutDomains(s)
	return ok && (answer == "" || answer == "#" || family(answer) != 0)
}

// isDnsmasqLocal keeps out a bare domain, which dnsmasq would look up as a server.
func isDnsmasqLocal(s string) bool { return isDnsmasqServer(s) && !isDnsmasqHost(s) }

func isDnsmasqServer(s string) bool {
	upstream, ok := dnsmasqCutDomains(s)
	return ok && (upstream == "" || isDnsmasqUpstream(upstream))
}

// isDnsmasqUpstream takes #, or HOST[#PORT][@DEVICE][@SOURCE[#PORT]].
func isDnsmasqUpstream(s string) bool {
	if s == "#" {
		return true
	}
	server, from, bound := strings.Cut(s, "@")
	server, ok := dnsmasqCutPort(server)
	host, zone, scoped := strings.Cut(server, "%")
	if !ok || family(host) == 0 && !isDnsmasqHost(host) || scoped && !isDnsmasqHost(zone) {
		return false
	}
	if !bound {
		return true
	}
	from, ok = dnsmasqCutPort(from)
	isSource := func(addr string) bool {
		return family(addr) != 0 && (family(host) == 0 || family(host) == family(addr))
	}
	if device, source, both := strings.Cut(from, "@"); both {
		return ok && isDnsmasqHost(device) && isSource(source)
	}
	return ok && (isSource(from) || isDnsmasqHost(from))
}

func isDnsmasqReverse(s string) bool {
	parts := dnsmasqParts(s)
	if parts == nil || networkFamily(parts[0]) == 0 || strings.HasSuffix(parts[0], "/0") {
		return false
	}
	return len(parts) == 1 || len(parts) == 2 && isDnsmasqUpstream(parts[1])
}

func isDnsmasqTypes(s string) bool {
	const types Words = "A AAAA ANY CAA CDNSKEY CDS CERT CNAME DNAME DNSKEY DS HINFO HTTPS LOC MX NAPTR NS NSEC " +
		"NSEC3 NULL OPENPGPKEY PTR RP RRSIG SMIMEA SOA SPF SRV SSHFP SVCB TLSA TXT URI"
	return dnsmasqAll(dnsmasqParts(s), func(name string) bool {
		return isDnsmasqNumber(name, 16) || types.Has(strings.ToUpper(name))
	})
}

func isDnsmasqLog(s string) bool {
	const facilities Words = "- kern user mail daemon auth syslog lpr news uucp cron authpriv ftp " +
		"local0 local1 local2 local3 local4 local5 local6 local7"
	return facilities.Has(strings.ToLower(s)) || isDnsmasqPath(s)
}

func isDnsmasqMenuItem(s string) bool {
	const systems Words = "x86pc pc98 ia64_efi alpha arc_x86 intel_lean_client ia32_efi x86-64_efi xscale_efi bc_efi " +
		"arm32_efi arm64_efi"
	parts := dnsmasqParts(s)
	for len(parts) > 0 && (strings.HasPrefix(parts[0], "tag:") || strings.HasPrefix(parts[0], "net:")) {
		parts = parts[1:]
	}
	return len(parts) > 1 && (isDnsmasqNumber(parts[0], 16) || systems.Has(strings.ToLower(parts[0])))
}

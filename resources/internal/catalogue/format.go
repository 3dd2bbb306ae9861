package catalogue

import (
	"encoding/base64"
	"math/bits"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Format is a syntax for strings.
type Format struct {
	// Noun completes "must be ...".
	Noun string
	// Pattern is the syntax as a regular expression, if one can say it. Otherwise check says it.
	Pattern string
	check   func(string) bool
	// compiled is set on first use: most patterns are never needed, and routers are slow.
	compiled atomic.Pointer[regexp.Regexp]
}

// Valid reports whether a value has the syntax.
func (f *Format) Valid(value string) bool {
	if f.check != nil {
		return f.check(value)
	}
	if f.compiled.Load() == nil {
		f.compiled.Store(regexp.MustCompile(f.Anchored()))
	}
	return f.compiled.Load().MatchString(value)
}

// Anchored returns an expression that matches only a whole value, or "" if there is no Pattern.
func (f *Format) Anchored() string {
	if f.Pattern == "" {
		return ""
	}
	return "^(?:" + f.Pattern + ")$"
}

func pattern(noun, expr string) *Format { return &Format{Noun: noun, Pattern: expr} }

func syntax(noun string, valid func(string) bool) *Format { return &Format{Noun: noun, check: valid} }

// negatable lets a firewall match begin with "!".
func negatable(f *Format) *Format {
	return syntax(f.Noun+`, with "!" before it to negate`, func(s string) bool {
		return f.Valid(strings.TrimLeft(strings.TrimPrefix(s, "!"), " "))
	})
}

const (
	hexByte  = `[0-9A-Fa-f]{2}`
	number32 = `(0[xX][0-9A-Fa-f]{1,8}|[0-9]{1,10})`
)

// Formats that belong to no field.
var (
	// GivenID is the form of an id that a client chooses.
	GivenID = pattern("a letter, then up to 31 letters, digits or _", `[A-Za-z][A-Za-z0-9_]{0,31}`)
	// PasswordInURL marks a value as a secret, whatever its option is called.
	PasswordInURL = pattern("a URL with a password", `(?s).*://[^/\s:]*:[^/\s]*@.*`)
)

var (
	word       = pattern("one word, without white space", `\S+`)
	sectionID  = pattern("a section name of letters, digits and _", `[A-Za-z0-9_]+`)
	deviceName = pattern("a device name", `[A-Za-z0-9_@][A-Za-z0-9_.:@+*-]*`)
	macAddress = pattern("a MAC address such as 02:00:00:00:00:01", hexByte+`(:`+hexByte+`){5}`)
	hostName   = pattern("a host name", `[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9_])?`)
	country    = pattern("a two-letter country code", `[A-Za-z]{2}|00`)
	filePath   = pattern("an absolute path", `/.*`)
	// plainPath is for paths that an init script leaves unquoted.
	plainPath = pattern("an absolute path without white space, *, ? or [", `/[^\s*?\[\]]*`)
	markValue = pattern("a mark such as 0x10 or 0x10/0xff", number32+`(/`+number32+`)?`)

	ipAddress   = syntax("an IP address", func(s string) bool { return family(s) != 0 })
	ipv4Address = syntax("an IPv4 address", func(s string) bool { return family(s) == 4 })
	ipv6Address = syntax("an IPv6 address", func(s string) bool { return family(s) == 6 })
	ipNetwork   = syntax("an IP address or CIDR", func(s string) bool { return networkFamily(s) != 0 })
	ipv4Network = syntax("an IPv4 address or CIDR", func(s string) bool { return networkFamily(s) == 4 })
	ipv6Network = syntax("an IPv6 address or CIDR", func(s string) bool { return networkFamily(s) == 6 })
	netmask     = syntax("a netmask such as 255.255.255.0", isNetmask)
	hostOrIP    = syntax("a host name or IP address", isHostOrIP)
	portRange   = syntax("a port, or a range such as 1024-65535", isPortRange)

	wireguardKey = syntax("a WireGuard key of 44 base64 characters", func(s string) bool {
		key, err := base64.StdEncoding.DecodeString(s)
		return err == nil && len(s) == 44 && len(key) == 32
	})
)

// family is 4 or 6 for an address, and otherwise 0.
func family(s string) int {
	switch addr, err := netip.ParseAddr(s); {
	case err != nil || addr.Zone() != "":
		return 0
	case addr.Is4():
		return 4
	default:
		return 6
	}
}

func networkFamily(s string) int {
	addr, _, masked := strings.Cut(s, "/")
	if _, err := netip.ParsePrefix(s); masked && err != nil {
		return 0
	}
	return family(addr)
}

func isHostOrIP(s string) bool { return hostName.Valid(s) || family(s) != 0 }

func isNetmask(s string) bool {
	if family(s) != 4 {
		return false
	}
	b := netip.MustParseAddr(s).As4()
	mask := uint32(b[0])<<24 | uint32(b[1])<<16 | uint32(b[2])<<8 | uint32(b[3])
	return bits.OnesCount32(mask)+bits.TrailingZeros32(mask) == 32
}

func isPortRange(s string) bool {
	low, high, isRange := strings.Cut(strings.Replace(s, ":", "-", 1), "-")
	if !isRange {
		high = low
	}
	from, lowErr := strconv.ParseUint(low, 10, 16)
	to, highErr := strconv.ParseUint(high, 10, 16)
	return lowErr == nil && highErr == nil && from <= to
}

package catalogue

import (
	"encoding/base64"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/uapi/uapi/resources/internal/pattern"
)

// A Format is a syntax for strings.
type Format struct {
	// Noun completes "must be ...".
	Noun string
	// Pattern is the syntax as a regular expression, if one that package pattern knows can say it. AnyCase are
	// further words that it admits in any case, and Shortened are such words that may also be cut short.
	Pattern            string
	AnyCase, Shortened Words
	// Check, if set, decides in their place.
	Check func(string) bool
	// Negatable, in place of all the above, is a firewall match that may begin with "!".
	Negatable *Format
	// compiled is set on first use: most patterns are never needed, and routers are slow.
	compiled atomic.Pointer[pattern.Pattern]
}

// Valid reports whether a value has the syntax.
func (f *Format) Valid(value string) bool {
	if f.Negatable != nil {
		return f.Negatable.Valid(strings.TrimLeft(strings.TrimPrefix(value, "!"), " "))
	}
	if f.Check != nil {
		return f.Check(value)
	}
	if f.compiled.Load() == nil {
		f.compiled.Store(pattern.MustCompile(f.expression()))
	}
	return f.compiled.Load().Match(value)
}

// Describe completes "must be ..." for any format.
func (f *Format) Describe() string {
	if f.Negatable != nil {
		return f.Negatable.Noun + `, with "!" before it to negate`
	}
	return f.Noun
}

// Anchored returns an expression that matches only a whole value, or "" if only Check knows the syntax.
func (f *Format) Anchored() string {
	if expression := f.expression(); expression != "" {
		return "^(?:" + expression + ")$"
	}
	return ""
}

func (f *Format) expression() string {
	var choices []string
	if f.Pattern != "" {
		choices = append(choices, f.Pattern)
	}
	for _, word := range f.AnyCase.List() {
		choices = append(choices, strings.Join(inAnyCase(word), ""))
	}
	for _, word := range f.Shortened.List() {
		choices = append(choices, strings.Join(inAnyCase(word), "(")+strings.Repeat(")?", len(word)-1))
	}
	return strings.Join(choices, "|")
}

// inAnyCase returns an expression for each letter. OpenAPI's dialect has no flag for this.
func inAnyCase(word string) []string {
	letters := strings.Split(word, "")
	for i, letter := range letters {
		letters[i] = pattern.Quote(letter)
		if upper, lower := strings.ToUpper(letter), strings.ToLower(letter); upper != lower {
			letters[i] = "[" + upper + lower + "]"
		}
	}
	return letters
}

const (
	hexByte  = `[0-9A-Fa-f]{2}`
	number32 = `(0[xX][0-9A-Fa-f]{1,8}|[0-9]{1,10})`
)

// Formats that belong to no field.
var (
	// GivenID is the form of an id that a client chooses.
	GivenID = &Format{Noun: "a letter, then up to 31 letters, digits or _", Pattern: `[A-Za-z][A-Za-z0-9_]{0,31}`}
	// PasswordInURL marks a value as a secret, whatever its option is called.
	PasswordInURL = &Format{Noun: "a URL with a password", Pattern: `[\s\S]*://[^/\s:]*:[^/\s]*@[\s\S]*`}
)

var (
	word       = &Format{Noun: "one word, without white space", Pattern: `\S+`}
	sectionID  = &Format{Noun: "a section name of letters, digits and _", Pattern: `[A-Za-z0-9_]+`}
	deviceName = &Format{Noun: "a device name", Pattern: `[A-Za-z0-9_@][A-Za-z0-9_.:@+*-]*`}
	macAddress = &Format{Noun: "a MAC address such as 02:00:00:00:00:01", Pattern: hexByte + `(:` + hexByte + `){5}`}
	hostName   = &Format{Noun: "a host name", Pattern: `[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9_])?`}
	country    = &Format{Noun: "a two-letter country code", Pattern: `[A-Za-z]{2}|00`}
	filePath   = &Format{Noun: "an absolute path", Pattern: `/.*`}
	// plainPath is for paths that an init script leaves unquoted.
	plainPath = &Format{Noun: "an absolute path without white space, *, ? or [", Pattern: `/[^\s*?\[\]]*`}
	markValue = &Format{Noun: "a mark such as 0x10 or 0x10/0xff", Pattern: number32 + `(/` + number32 + `)?`}

	ipAddress   = &Format{Noun: "an IP address", Check: func(s string) bool { return family(s) != 0 }}
	ipv4Address = &Format{Noun: "an IPv4 address", Check: func(s string) bool { return family(s) == 4 }}
	ipv6Address = &Format{Noun: "an IPv6 address", Check: func(s string) bool { return family(s) == 6 }}
	ipNetwork   = &Format{Noun: "an IP address or CIDR", Check: func(s string) bool { return networkFamily(s) != 0 }}
	ipv4Network = &Format{Noun: "an IPv4 address or CIDR", Check: func(s string) bool { return networkFamily(s) == 4 }}
	ipv6Network = &Format{Noun: "an IPv6 address or CIDR", Check: func(s string) bool { return networkFamily(s) == 6 }}
	netmask     = &Format{Noun: "a netmask such as 255.255.255.0", Check: isNetmask}
	hostOrIP    = &Format{Noun: "a host name or IP address", Check: isHostOrIP}
	portRange   = &Format{Noun: "a port, or a range such as 1024-65535", Check: isPortRange}

	wireguardKey = &Format{
		Noun: "a WireGuard key of 44 base64 characters",
		Check: func(s string) bool {
			key, err := base64.StdEncoding.DecodeString(s)
			return err == nil && len(s) == 44 && len(key) == 32
		},
	}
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

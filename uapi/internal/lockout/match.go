package lockout

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A truth is ordered, so that min is "and" and max is "or".
type truth int

const (
	no truth = iota
	maybe
	yes
)

func (t truth) not() truth { return yes - t }

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// among reports whether a word is one of some, which have spaces between them.
func among(word, words string) bool {
	for candidate := range strings.FieldsSeq(words) {
		if candidate == word {
			return true
		}
	}
	return false
}

// items splits a plain option at spaces, as fw4 does. A list's items stay whole.
func items(s *uci.Section, option string) []string {
	if o, _ := s.Option(option); o.List {
		return o.Values
	}
	return wordsOf(s, option)
}

// wordsOf splits a list's items too, as a shell script does.
func wordsOf(s *uci.Section, option string) []string { return strings.Fields(s.Get(option)) }

// inSet matches as nftables does a set and a negated set: the value must be in some
// plain item, if there is one, and in no item that begins with "!".
func inSet(list []string, in func(item string) truth) truth {
	wanted, excluded := no, no
	anyPlain := false
	for _, item := range list {
		item, negated := strings.CutPrefix(strings.TrimSpace(item), "!")
		t := in(strings.TrimSpace(item))
		if negated {
			excluded = max(excluded, t)
		} else {
			wanted = max(wanted, t)
			anyPlain = true
		}
	}
	if !anyPlain {
		wanted = yes
	}
	return min(wanted, excluded.not())
}

// A span is the addresses or ports of one item.
type span[T any] struct{ first, last T }

func lastOf(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}

func addressSpan(text string) (s span[netip.Addr], ok bool) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return span[netip.Addr]{prefix.Masked().Addr(), lastOf(prefix)}, true
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	s.first, _ = netip.ParseAddr(first)
	s.last, _ = netip.ParseAddr(last)
	return s, s.first.IsValid() && s.first.BitLen() == s.last.BitLen() && !strings.Contains(text, "%")
}

// addressIn knows that a list with nothing of the address's family confines its
// section to the other one. The name of a network, or an odd mask, is a doubt.
func addressIn(list []string, addr netip.Addr) truth {
	var own []string
	for _, item := range list {
		s, ok := addressSpan(strings.TrimLeft(item, "! "))
		if !ok || namesNothing(item) {
			return maybe
		}
		if s.first.Is4() == addr.Is4() {
			own = append(own, item)
		}
	}
	if len(list) > 0 && len(own) == 0 {
		return no
	}
	if len(list) > 0 && addr.IsUnspecified() {
		return maybe
	}
	addr = addr.WithZone("")
	return inSet(own, func(item string) truth {
		s, _ := addressSpan(item)
		return truthOf(s.first.Compare(addr) <= 0 && addr.Compare(s.last) <= 0)
	})
}

func portSpan(text string) (span[uint64], bool) {
	first, last, isRange := strings.Cut(strings.Replace(text, ":", "-", 1), "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(first, 10, 16)
	high, highErr := strconv.ParseUint(last, 10, 16)
	return span[uint64]{low, high}, lowErr == nil && highErr == nil && low <= high && max(len(first), len(last)) <= 5
}

// portIn takes 0 for a port that is not known.
func portIn(list []string, port uint16) truth {
	if port == 0 && len(list) > 0 {
		return maybe
	}
	valid := yes
	in := inSet(list, func(item string) truth {
		s, ok := portSpan(item)
		if !ok {
			valid = maybe
		}
		return truthOf(s.first <= uint64(port) && uint64(port) <= s.last)
	})
	return min(in, valid)
}

// macOf reads a MAC as fw4 does, which takes "-" for ":" and needs no leading zeros.
func macOf(text string) (mac [6]byte, ok bool) {
	parts := strings.Split(strings.ReplaceAll(text, "-", ":"), ":")
	if len(parts) != len(mac) {
		return mac, false
	}
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 16, 8)
		if err != nil || len(part) > 2 {
			return mac, false
		}
		mac[i] = byte(n)
	}
	return mac, true
}

// macIn is never yes for a list with an unreadable item, over which fw4 skips the whole section.
func macIn(list []string, callers string) truth {
	own, known := macOf(callers)
	valid := yes
	in := inSet(list, func(item string) truth {
		mac, ok := macOf(item)
		if !ok {
			valid = maybe
		}
		if !ok || !known {
			return maybe
		}
		return truthOf(mac == own)
	})
	return min(in, valid)
}

// carries takes tcp or udp, and the verdict on a section's ports, which count only for that protocol itself.
func carries(s *uci.Section, own string, ports truth) truth {
	names := "tcp tcpudp 6"
	if own == "udp" {
		names = "udp tcpudp 17"
	}
	protos := items(s, "proto")
	t := min(truthOf(len(protos) == 0), ports)
	for _, proto := range protos {
		switch proto = strings.ToLower(strings.TrimSpace(proto)); {
		case among(proto, names):
			t = max(t, ports)
		case among(proto, "all any *"):
			t = max(t, ports, maybe) // fw4 then ignores the ports, or in some releases does not
		case strings.ContainsAny(proto, "! "):
			t = max(t, maybe)
		}
	}
	return t
}

func inFamily(s *uci.Section, addr netip.Addr) truth {
	switch family := s.Get("family"); {
	case family == "" || among(family, "any all *"):
		return yes
	case among(family, "ipv4 inet 4"):
		return truthOf(addr.Is4())
	case among(family, "ipv6 inet6 6"):
		return truthOf(addr.Is6())
	}
	return maybe
}

func flag(s *uci.Section, option string, unset truth) truth {
	switch value := s.Get(option); {
	case value == "":
		return unset
	case among(value, "1 on true yes"):
		return yes
	case among(value, "0 off false no"):
		return no
	}
	return maybe
}

// A grammar is the options of a section type that are understood.
type grammar struct{ scalars, lists, flags string }

// admits is maybe for a section with any other option: that may narrow it, or be
// invalid and make fw4 skip it. So may a list in the place of a plain option, or one
// item that names nothing.
func (g grammar) admits(s *uci.Section) truth {
	for _, o := range s.Options {
		if !g.understands(s, o) {
			return maybe
		}
	}
	return yes
}

func (g grammar) understands(s *uci.Section, o uci.Option) bool {
	switch {
	case among(o.Name, g.lists):
		return !slices.ContainsFunc(items(s, o.Name), namesNothing)
	case o.List:
		return false
	case among(o.Name, g.scalars):
		return true
	default:
		return among(o.Name, g.flags) && flag(s, o.Name, yes) != maybe
	}
}

// namesNothing is true of an item that is blank, or negated again, after its "!".
func namesNothing(item string) bool {
	rest := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(item), "!"))
	return rest == "" || rest[0] == '!'
}

func (g grammar) applies(s *uci.Section, addr netip.Addr) truth {
	return min(g.admits(s), flag(s, "enabled", yes), inFamily(s, addr))
}

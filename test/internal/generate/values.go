package generate

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
)

// everydayValues are tried on every field. Their addresses are those set aside for documentation.
var everydayValues = append(strings.Fields(`
	lan wan office eth7 br-spare any all auto none main 0 1 7 53 100 1000-2000 1000:2000 !22 0x10 0x10/0xff
	192.0.2.7 198.51.100.9 203.0.113.0/24 !203.0.113.0/24 192.0.2.7/24 192.0.2.10-192.0.2.20 255.255.255.0
	2001:db8::7 2001:db8:1::/48 2001:db8:2::1/64 fd00:5::/48 ::9 02:00:00:00:00:07 !02:00:00:00:00:08
	host.example example.org _sip._udp.example.org /example.org/192.0.2.53 192.0.2.53#5353 6,192.0.2.53
	option:ntp-server,192.0.2.123 12h 30m 10/second 25/minute tcp udp icmp echo-request neighbour-solicitation
	AF11 ftp 08:30:00 2027-01-31 Mon /etc/hosts /tmp/generated 0.0.0.0:8080 https://example.org/a
	long_enough_1 0001000112345678020000000007 BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA=
	CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCA= src_ip dest_net eth7:t
`), "two words", `it's "quoted" \ $(text) #1`, "café", "0 1 2t")

// matching returns printable ASCII that a regular expression matches, unless the expression asks for other text.
func matching(random *rand.Rand, expression string) string {
	re, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		panic(err)
	}
	var text strings.Builder
	spell(random, re, &text)
	return text.String()
}

func spell(random *rand.Rand, re *syntax.Regexp, text *strings.Builder) {
	repeat := func(least, most int) {
		if most < 0 || most > least+3 {
			most = least + 3
		}
		for range least + random.IntN(most-least+1) {
			spell(random, re.Sub[0], text)
		}
	}
	switch re.Op { //nolint:exhaustive // The others match no text.
	case syntax.OpLiteral:
		text.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		text.WriteRune(pick(random, printableIn(re.Rune)))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteRune(pick(random, printableIn([]rune{' ', '~'})))
	case syntax.OpCapture, syntax.OpConcat:
		for _, part := range re.Sub {
			spell(random, part, text)
		}
	case syntax.OpAlternate:
		spell(random, pick(random, re.Sub), text)
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	}
}

// printableIn takes a class as pairs of first and last. It returns at least one character.
func printableIn(class []rune) []rune {
	var all []rune
	for i := 0; i < len(class); i += 2 {
		for c := max(class[i], ' '); c <= min(class[i+1], '~'); c++ {
			all = append(all, c)
		}
	}
	if all == nil {
		return class[:1]
	}
	return all
}

// Package ucigen makes up the uci packages of routers, for tests. It draws on few names and values, so that two
// routers have much in common, and it takes no care that a section is valid. No program may import it.
package ucigen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A shape is a type of section, with the values that each of its options may have. One in brackets is a list.
type shape struct {
	pkg, typ string
	most     int
	options  [][]string
}

// secret stands for the value that the caller gives.
const secret = "SECRET"

var shapes = []shape{
	{"network", "interface", 3, [][]string{
		{"proto", "none", "dhcp", "pppoe", "odd"}, {"device", "eth5", "eth6"}, {"username", "me"}, {"password", secret},
		{"dns", "[192.0.2.1|192.0.2.2]", "192.0.2.2 192.0.2.1"}, {"mtu", "1400", "much"},
	}},
	{"network", "device", 2, [][]string{{"name", "eth5", "eth6", "lan"}, {"mtu", "1400", "9000"}}},
	{"network", "route", 2, [][]string{
		{"interface", "lan", "gone"}, {"target", "198.51.100.0/24"}, {"table", "main", "7", "office"},
	}},
	{"firewall", "defaults", 2, [][]string{{"input", "ACCEPT", "REJECT"}, {"syn_flood", "1", "yes"}}},
	{"firewall", "zone", 3, [][]string{
		{"name", "lan", "wan", "guest"}, {"input", "ACCEPT", "drop"}, {"network", "[lan]", "lan wan"},
		{"masq", "1", "on"},
	}},
	{"firewall", "rule", 6, [][]string{
		{"name", "Ping", "SSH", "R&D {{ x }}"}, {"src", "lan", "wan", "*"},
		{"target", "ACCEPT", "DROP", "DROP", "LOSE"},
		{"proto", "tcp", "tcp udp", "[udp]"}, {"dest_port", "22", "[80|443]"}, {"enabled", "0", "true"},
		{"colour", "red"},
	}},
	{"dhcp", "dnsmasq", 2, [][]string{{"domain", "lan", "home"}, {"authoritative", "1", "0"}}},
	{"dhcp", "host", 3, [][]string{
		{"mac", "00:00:5e:00:53:01", "[00:00:5e:00:53:02]"}, {"ip", "192.0.2.7", "192.0.2.8"}, {"name", "one", "two"},
	}},
	{"wireless", "wifi-device", 2, [][]string{{"type", "mac80211"}, {"channel", "auto", "36"}, {"disabled", "1"}}},
	{"wireless", "wifi-iface", 2, [][]string{
		{"device", "lan", "wan"}, {"ssid", "Home", "Caf\xe9"}, {"encryption", "psk2", "none"}, {"key", secret},
	}},
	{"system", "timeserver", 1, [][]string{{"server", "[a.example|b.example]", "a.example"}}},
	{"ddns", "thing", 3, [][]string{
		{"text", "null", " two\n lines\n", "010", "a\x01\u202eb", "{{{", "# no"}, {"items", "[a|a]", "[\xff|b]", "a"},
		{"password", secret},
	}},
}

var names = []string{"lan", "wan", "guest", "rule", "ping", "7up", "a_name_that_is_too_long_for_a_typed_document"}

// Router returns the text of each package. The same seed gives the same router.
func Router(seed uint64, secretValue string) map[string]string {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must be repeatable.
	sections, taken := map[string][]string{}, map[string]bool{}
	var packages []string
	for _, s := range shapes {
		packages = append(packages, s.pkg)
		for range random.IntN(s.most + 1) {
			name := names[random.IntN(len(names))]
			if random.IntN(2) == 0 || taken[s.pkg+"."+name] {
				name = ""
			}
			taken[s.pkg+"."+name] = true
			sections[s.pkg] = append(sections[s.pkg], s.section(random, name))
		}
	}
	texts := map[string]string{}
	for _, pkg := range packages {
		all := sections[pkg]
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		texts[pkg] = strings.ReplaceAll(strings.Join(all, "\n"), secret, secretValue)
	}
	return texts
}

func (s shape) section(random *rand.Rand, name string) string {
	var text strings.Builder
	fmt.Fprintln(&text, "config", s.typ, name)
	for _, option := range s.options {
		value := option[1+random.IntN(len(option)-1)]
		items, isList := strings.CutPrefix(value, "[")
		switch {
		case random.IntN(4) == 0 && option[0] != "encryption":
			// An exclusive layer spares a key, which a router refuses unless the encryption is given.
		case isList:
			for item := range strings.SplitSeq(strings.TrimSuffix(items, "]"), "|") {
				fmt.Fprintf(&text, "\tlist %s '%s'\n", option[0], item)
			}
		default:
			fmt.Fprintf(&text, "\toption %s '%s'\n", option[0], value)
		}
	}
	return text.String()
}

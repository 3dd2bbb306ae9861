package lockout_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/uapi/uapi/uapi/internal/fw4"
)

// files is a router's, by their paths. One that is not absolute is in the directory of packages' includes.
type files map[string]string

func (f files) tree() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		if name[0] != '/' {
			name = "/usr/share/nftables.d/" + name + "/own.nft"
		}
		tree[name[1:]] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func (f files) Stat(name string) (fs.FileInfo, error) { return f.tree().Stat(name[1:]) }

func (f files) ReadText(name string) (string, error) {
	data, err := f.tree().ReadFile(name[1:])
	return string(data), err
}

func (f files) List(dir string) (names []string, err error) {
	entries, err := f.tree().ReadDir(dir[1:])
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (f files) check(t *testing.T, changes ...change) (lastReason string) {
	t.Helper()
	for _, c := range changes {
		before, after := c.configs(t)
		c.path.IncludesBefore = fw4.Read(f, before["firewall"])
		c.path.IncludesAfter = fw4.Read(f, after["firewall"])
		lastReason = c.check(t).Reason
	}
	return lastReason
}

const (
	closeLAN  = "inside input=DROP"
	admitAPI  = "firewall rule api src=lan proto=tcp dest_port=8443 target=ACCEPT"
	dropAPI   = "firewall rule api src=lan proto=tcp dest_port=8443 target=DROP"
	forward   = "firewall redirect nas src=wan proto=tcp src_dport=443 dest_ip=192.168.1.9"
	otherRule = "firewall rule ssh src=lan proto=tcp dest_port=22 target=DROP"
	newDNS    = "lan dns=9.9.9.9"
	staticLAN = "lan ip6addr=fd00:1:2::1/64"
	inChain   = "firewall include own type=nftables path=/etc/own.nft position=chain-pre chain=input_lan"
	someRule  = "ip saddr 10.0.0.0/8 drop"
)

func TestAPortMapperLeavesTheVerdictWhole(t *testing.T) {
	mapper := files{
		"table-post":         "chain mapped_in {}\nchain mapped_out {\n}\nchain mapped_through {}\n",
		"chain-post/dstnat":  `jump mapped_in comment "Filled by a daemon";`,
		"chain-post/srcnat":  "jump mapped_out",
		"chain-post/forward": "jump mapped_through",
	}
	mapper.check(t,
		change{"the zone closes", cabled, "", closeLAN, "lockout firewall.inside"},
		change{"the zone closes behind a rule", cabled, "", closeLAN + "; " + admitAPI, "safe"},
		change{"a name server", cabled, "", newDNS, "safe"},
		change{"the way in goes, beside a port forward", remote, forward, "-admin", "lockout firewall.outside"},
		change{"an IPv6 caller", cabled6, staticLAN, admitAPI, "safe"},
	)
}

func TestAnIncludeIsADoubtAtItsPlace(t *testing.T) {
	const (
		noZone  = "inside network=wg0"
		takeAPI = "firewall redirect nas src=lan src_dport=8443 dest_ip=192.168.1.9"
	)
	for place, changes := range map[string][]change{
		"chain-pre/input": {
			{"before every rule", cabled, "", dropAPI, "unknown"},
			{"after a port forward", cabled, "", takeAPI, "lockout firewall.nas"},
		},
		"chain-pre/input_lan": {
			{"before the zone's rules", cabled, "", dropAPI, "unknown"},
			{"before a rule that accepts", cabled, "", admitAPI, "unknown"},
			{"after the rules for every zone", cabled, "", dropAPI + "; api src=*", "lockout firewall.api"},
			{"in another zone", remote, "", "-admin", "lockout firewall.outside"},
		},
		"chain-post/input_lan": {
			{"after a rule that drops", cabled, "", dropAPI, "lockout firewall.api"},
			{"after a rule that accepts", cabled, "", admitAPI, "safe"},
			{"before the zone's policy", cabled, "", closeLAN, "unknown"},
			{"no longer behind a rule", cabled, admitAPI, "-api", "unknown"},
			{"on the way of neighbour discovery", cabled6, staticLAN, admitAPI, "unknown"},
		},
		"chain-post/input": {
			{"out of a zone's reach", cabled, "", closeLAN, "lockout firewall.inside"},
			{"before the default policy", cabled, "defaults input=DROP", noZone, "unknown"},
			{"after the rule that rejects", cabled, "", noZone, "lockout firewall.defaults"},
		},
		"chain-pre/dstnat_lan": {{"before a port forward", cabled, "", takeAPI, "unknown"}},
		"chain-post/dstnat_lan": {
			{"behind a port forward", cabled, "", takeAPI, "lockout firewall.nas"},
			{"before input", cabled, "", dropAPI, "unknown"},
		},
		"chain-pre/dstnat": {{"before any port forward", cabled, "", takeAPI, "unknown"}},
		"chain-post/dstnat": {
			{"behind any port forward", cabled, "", takeAPI, "lockout firewall.nas"},
			{"before all input", cabled, "", dropAPI, "unknown"},
		},
		"chain-pre/output": {{"on the answers' way", cabled, "", admitAPI, "unknown"}},
		"chain-pre/output_lan": {
			{"behind established flows", cabled, "", admitAPI, "safe"},
			{"before neighbour discovery", cabled6, staticLAN, admitAPI, "unknown"},
		},
		"chain-pre/mangle_input": {
			{"it cannot admit", cabled, "", closeLAN, "lockout firewall.inside"},
			{"it can stop", cabled, "", admitAPI, "unknown"},
		},
	} {
		t.Run(place, func(t *testing.T) { files{place: someRule}.check(t, changes...) })
	}
}

func TestTheCallerGotInUnderTheIncludes(t *testing.T) {
	const script = "firewall include own path=/etc/own.sh"
	for name, c := range map[string]struct {
		files files
		given string
	}{
		"ruleset": {files{"ruleset-post": "add rule inet fw4 mangle_output meta mark set 1"}, ""},
		"script":  {files{"/etc/own.sh": `nft add table ip "$name"`}, script},
	} {
		t.Run(name, func(t *testing.T) {
			given := c.given
			c.files.check(t,
				change{"a name server", cabled, given, newDNS, "safe"},
				change{"a rule for another port", cabled, given, otherRule, "safe"},
				change{"a rule of another zone", cabled, given, "-admin", "safe"},
				change{"a rule for forwarded traffic", cabled, given, dropAPI + " dest=wan", "safe"},
				change{"a forward of another port", cabled, given, forward, "safe"},
				change{"the forward policy", cabled, given, "defaults forward=DROP", "safe"},
				change{"the input policy", cabled, given, "defaults input=DROP", "unknown"},
				change{"a rule that is met", cabled, given, admitAPI, "unknown"},
				change{"a rule that was met", cabled, given + "; " + admitAPI, "-api", "unknown"},
				change{"a zone", cabled, given, "outside masq=1", "unknown"},
				change{"a set", cabled, given, "firewall ipset banned name=banned", "unknown"},
				change{"a rule for neighbour discovery", cabled6, given + "; " + staticLAN,
					"icmp6 src=lan", "unknown"},
				change{"a time limit", remote, given + "; admin start_time=09:00", otherRule, "unknown"},
				change{"the interface goes", cabled, given, "-lan", "lockout network.lan"},
				change{"a rule added by hand may be the way in", cabled, given + "; " + closeLAN, otherRule, "unknown"},
			)
		})
	}

	own := files{"/etc/own.sh": "nft flush ruleset"}
	own.check(t, change{"a new include", cabled, "", script, "unknown"})
	own["/usr/share/firewall4/main.uc"] = ""
	own.check(t, change{"a stopped firewall has loaded nothing", cabled, script, newDNS, "unknown"})

	files{"chain-pre/input": someRule}.check(t,
		change{"the includes are turned on", cabled, "defaults auto_includes=0", "defaults auto_includes=1", "unknown"},
		change{"the device leaves a zone", cabled, "outside network=!guest", "-guest", "unknown"})
	files{"chain-pre/input": "jump input_wan"}.check(t,
		change{"a jump into another zone", cabled, "", "-admin", "unknown"})
	files{"chain-pre/input": "ip saddr $wan_subnets drop"}.check(t,
		change{"a zone's subnets", cabled, "outside network=wan,guest", "guest ipaddr=192.168.2.1/16", "unknown"},
		change{"a name server is in no variable", cabled, "", newDNS, "safe"})
	files{"chain-post/dstnat": "tcp dport 443 redirect to :8443"}.check(t,
		change{"the caller may dial another port", remote, "", forward, "unknown"})
	files{"ruleset-post": "insert rule inet fw4 input tcp dport 8443 accept"}.check(t,
		change{"a port forward comes before the way in", cabled, closeLAN,
			forward + " src=lan src_dport=8443", "unknown"})
	files{"/etc/own.nft": "tcp dport 8443 accept"}.check(t,
		change{"an include is the way in", cabled, closeLAN + "; " + inChain, otherRule, "safe"},
		change{"and it goes", cabled, closeLAN + "; " + inChain, "-own", "lockout firewall.inside"})
}

// A reload empties the chains of fw4's table, and removes none.
func TestAChainOutlastsItsInclude(t *testing.T) {
	for policy, want := range map[string]string{"accept": "safe", "drop": "unknown"} {
		chain := "chain own { type filter hook input priority -1; policy " + policy + "; tcp dport 8443 accept; }"
		own := files{"table-pre": chain}
		own.check(t, change{policy, cabled, "", "defaults auto_includes=0", want})
	}
}

func TestADoubtKeepsItsFinding(t *testing.T) {
	included := files{"/etc/own.nft": someRule}
	for edits, want := range map[string]string{
		closeLAN: "zone inside (lan) drops connections from 192.168.1.50 to 192.168.1.1:8443 by its input policy, " +
			"unless /etc/own.nft admits them",
		admitAPI: "unless /etc/own.nft stops them",
	} {
		reason := included.check(t, change{edits, cabled, inChain, edits, "unknown"})
		if !strings.HasSuffix(reason, want) {
			t.Errorf("got %q, want %q", reason, want)
		}
	}
}

package speed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/measure"
)

// crowded has n rules and n leases. What they name stands last, where a search would find it latest.
func crowded(b *testing.B, n int) resources.Config {
	var rules, leases strings.Builder
	for i := range n {
		fmt.Fprintf(&rules, "config rule r%d\n\toption src guest\n\toption dest_ip guest\n\toption target DROP\n", i)
		fmt.Fprintf(&leases, "config host h%d\n\toption mac 02:00:00:00:%02x:%02x\n\toption ip 10.0.%d.%d\n",
			i, i>>8, i&255, i>>8, i&255)
	}
	packages := map[string]*uci.Package{}
	for name, text := range map[string]string{
		"firewall": rules.String() + "config zone guest\n\toption name guest\n\tlist network guest\n",
		"dhcp":     leases.String(),
		"network":  "config interface guest\n\toption proto static\n\toption ipaddr 10.0.0.1/8\n",
		"":         "",
	} {
		p, err := uci.Parse(text)
		check.Must(b, err)
		packages[name] = p
	}
	return func(name string) (*uci.Package, error) {
		if packages[name] == nil {
			return packages[""], nil
		}
		return packages[name], nil
	}
}

// Each figure is the time at 20,000 sections over that at 2,000.
func BenchmarkValidationAtTenTimesTheSize(b *testing.B) {
	small, large := crowded(b, 2000), crowded(b, 20_000)
	for _, c := range []struct {
		name, pkg, typ string
		write          resources.Write
	}{
		{"rule", "firewall", "rule", resources.Write{Verb: resources.Merge, ID: "r7", Body: []byte(`{"name":"n"}`)}},
		{"lease", "dhcp", "host", resources.Write{Verb: resources.Merge, ID: "h7", Body: []byte(`{"ip":"10.1.0.1"}`)}},
		{"zone", "firewall", "zone", resources.Write{Verb: resources.Merge, ID: "guest", Body: []byte(`{"masq":true}`)}},
		{"zone-deleted", "firewall", "zone", resources.Write{Verb: resources.Delete, ID: "guest"}},
		{"interface", "network", "interface", resources.Write{Verb: resources.Merge, ID: "guest", Body: []byte(`{"mtu":1400}`)}},
	} {
		staging := func(config resources.Config) load {
			return load{1, func(int, int) error {
				_, err := resources.Raw(c.pkg).Resource(c.typ).Stage(c.write, config)
				return err
			}}
		}
		rate := rates(b, staging(small), staging(large))
		b.ReportMetric(measure.Ratio(rate[0], rate[1]), c.name)
	}
	b.ReportMetric(0, "ns/op")
}

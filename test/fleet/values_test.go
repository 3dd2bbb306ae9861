package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/measure"
)

const (
	rulesFromCSV = `type: FirewallRule
name: "port{{ each.port }}"
forEach: {csv: "{{ host }}.csv"}
desired: {target: ACCEPT, match: {src_zone: wan, proto: [tcp], dest_port: "{{ each.port }}"}}`

	leasesFromCSV = `type: DhcpHost
name: "{{ each.name }}"
forEach: {csv: "{{ vars.sheet }}.csv"}
desired: {name: "{{ each.name }}", macs: ["{{ each.mac }}"], ip: "{{ vars.net }}.{{ each.number }}"}`
)

// leaseSheet has a title, and some rows.
func leaseSheet(title string, rows int) string {
	var text strings.Builder
	text.WriteString(title + "\r\nName;MAC;Number\r\n")
	for i := range rows {
		fmt.Fprintf(&text, "pc%d;02:00:00:00:%02x:%02x;%d.%d\r\n", i, i/250, i%250, 1+i/250, 2+i%250)
	}
	return text.String()
}

func TestValuesPageWorksAsShown(t *testing.T) {
	t.Parallel()
	estate.FollowPage(estate.New(t), "../../docs/pravo/values.md")
}

func TestLeasesFollowTheirSheet(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	const layer = "type: Layer\nname: base\nvars: {sheet: all, net: '10.9'}"
	s.Put("base/layer.yaml", estate.Documents(layer, leasesFromCSV))
	s.Put("base/all.csv", leaseSheet("Leases", 300))
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "300 to create")
	check.Equal(t, "the last", r.Options("dhcp", "pc299"),
		[]string{"ip=10.9.2.51", "mac=02:00:00:00:01:31", "name=pc299"})
	s.WantIdle()

	s.Put("base/all.csv", leaseSheet("Leases", 299))
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "0 to create, 0 to update, 1 to remove")
	check.Lacks(t, r.File("dhcp"), "pc299")
}

// Each host has its own sheet and its own addresses, so none shares a resource with another.
func BenchmarkFleetResolveSheets(b *testing.B) {
	squads := map[int]*estate.Squad{}
	for _, n := range []int{100, 1000} {
		squads[n] = estate.NewSquad(b)
		squads[n].Layer("base", 0, leasesFromCSV)
		for i, host := range numbered(n) {
			vars := fmt.Sprintf("{sheet: %s, net: '%d.%d'}", host, 10+i/250, i%250)
			squads[n].Put("hosts/"+host+".yaml", estate.Documents("type: Host\nname: "+host+"\nvars: "+vars))
			squads[n].Put("base/"+host+".csv", leaseSheet(host, 300))
		}
	}
	var small, large []float64
	var memory float64
	for range 3 {
		few, _ := measure.Cost(b, squads[100].Command("fleet", "validate"))
		many, peak := measure.Cost(b, squads[1000].Command("fleet", "validate"))
		small, large, memory = append(small, few), append(large, many), max(memory, peak)
	}
	b.ReportMetric(measure.Ratio(large, small), "x-time")
	b.ReportMetric(measure.Median(large), "s-for-1000")
	b.ReportMetric(memory, "MB-for-1000")
}

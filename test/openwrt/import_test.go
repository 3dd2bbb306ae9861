//go:build openwrt

package openwrt

import (
	"slices"
	"strings"
	"testing"
)

const handEdits = `
uci batch <<'END'
set system.@system[0].hostname=alder
delete firewall.@rule[1]
add firewall rule
set firewall.@rule[-1].name=Metrics
set firewall.@rule[-1].src=wan
add_list firewall.@rule[-1].src_mac=00:00:5e:00:53:01
set firewall.@rule[-1].target=ACCEPT
reorder firewall.@rule[-1]=4
set dhcp.printer=domain
set dhcp.printer.name=printer
set dhcp.printer.ip=192.168.1.9
END
uci commit
echo "config thing 'it'
	list colour 'red'" >/etc/config/own
echo '0 4 * * * /bin/true' >/etc/crontabs/root`

// export is uci's own, with the options of each section sorted by name, and the crontab.
func (r router) export() string {
	r.t.Helper()
	const script = `for p in $(ls /etc/config | grep -vx 'uapi\|apply-confirm'); do uci export $p; done; cat /etc/crontabs/root`
	sections := strings.Split(r.sh(script), "\n\n")
	for i, section := range sections {
		lines := strings.Split(section, "\n")
		slices.SortStableFunc(lines[1:], func(a, b string) int {
			return strings.Compare(strings.Fields(a + " - -")[1], strings.Fields(b + " - -")[1])
		})
		sections[i] = strings.Join(lines, "\n")
	}
	return strings.Join(sections, "\n\n")
}

func TestAnImportMakesAStockRouterTheSame(t *testing.T) {
	r := startFleet(t)
	r.sh(handEdits)
	original := r.export()
	t.Log(r.run(fleet("import", "gateway", "--exclusive")...))

	start(t) // the same router, as it was installed
	r.run(fleet("apply", "--auto-approve")...)
	equal(t, "the export", r.export(), original)
	eventually(t, r.knowsPrinter, r.forwards)
	r.run(fleet("plan", "--detailed-exitcode")...)
}

package leases_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/leases"
)

func FuzzLeases(f *testing.F) {
	f.Add("1718900000 02:00:00:00:00:01 192.168.1.10 laptop 01:02:00:00:00:00:01\n" +
		"0 02:00:00:00:00:02 192.168.1.11 * *\n")
	f.Add("duid 00:01:00:01\n1718900000 77 fd00::5 phone 00:01\n1718900000 02:00:00:00:00:03 192.168.1.12 cut\n17189")
	f.Add("# br-lan 000100012b 5a1c phone 1718900000 2f 128 fd00::2f/128 2001:db8::2f/128\nfd00::2f\tphone\n")
	f.Add("# br-lan 00030001 1 - -1 4 62 fd00:0:0:4::/62 \n" +
		"# br-lan 020000000001 ipv4 tv 1718900000 a 32 192.168.1.10/32\n")
	f.Fuzz(func(t *testing.T, text string) {
		readsLineByLine(t, text, leases.ParseV4, func(l leases.V4) string {
			if addr, err := netip.ParseAddr(l.IP); err != nil || !addr.Is4() {
				t.Errorf("%q is no IPv4 address", l.IP)
			}
			return fmt.Sprintln(l.ExpiresAt, l.MAC, l.IP, or(l.Hostname, "*"), or(l.DUID, "*"))
		})
		readsLineByLine(t, text, leases.ParseOdhcpdV4, func(l leases.V4) string {
			expiry := cmp.Or(l.ExpiresAt, -1)
			return fmt.Sprintln("# br-lan", l.MAC, "ipv4", or(l.Hostname, "-"), expiry, "0 32", l.IP+"/32")
		})
		readsLineByLine(t, text, leases.ParseV6, func(l leases.V6) string {
			addr, err := netip.ParseAddr(l.IP)
			if err != nil || !addr.Is6() || (l.IAType == "IA_NA") != (l.PrefixLength == 128) {
				t.Errorf("%s/%d is no IPv6 lease of type %s", l.IP, l.PrefixLength, l.IAType)
			}
			prefix := fmt.Sprint(l.IP, "/", l.PrefixLength)
			return fmt.Sprintln("#", l.Interface, l.DUID, l.IAID, or(l.Hostname, "-"), l.ExpiresAt, "0 0", prefix)
		})
	})
}

// readsLineByLine checks that no line, however torn, changes how another is read,
// and that the leases read the same once written as their daemon would.
func readsLineByLine[Lease leases.V4 | leases.V6](
	t *testing.T, text string, parse func(string) []Lease, format func(Lease) string,
) {
	t.Helper()
	var singly []Lease
	for line := range strings.Lines(text) {
		singly = append(singly, parse(line)...)
	}
	var written strings.Builder
	for _, lease := range singly {
		written.WriteString(format(lease))
	}
	for _, whole := range []string{text, written.String()} {
		if got := parse(whole); !reflect.DeepEqual(got, singly) {
			t.Fatalf("%q holds %+v, want %+v", whole, got, singly)
		}
	}
}

func or(text *string, none string) string {
	if text == nil {
		return none
	}
	return *text
}

package leases_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/leases"
)

func TestOdhcpdIPv4LeasesReadLikeDnsmasqs(t *testing.T) {
	got := leases.ParseOdhcpdV4("" +
		"# br-lan 02000000000a ipv4 tv 1900000000 c0a8010a 32 192.168.1.10/32 \n" + // 24.10
		"192.168.1.10\ttv\n" +
		"# br-lan 02:00:00:00:00:0B ipv4 - -1 c0a8010b 32 192.168.1.11/32\n" + // 25.12
		"# br-lan 02:00:00:00:00:0C ipv4 ended 0 c0a8010c 32 192.168.1.12/32\n" +
		"# br-lan 0001aa 5 nas 1900000000 10 128 fd00::10/128\n" +
		"# br-lan 02:00:00:00:00:0D ipv4 torn 1900000000 c0a8010d 32 192.168.1.1")
	want := leases.ParseV4("1900000000 02:00:00:00:00:0a 192.168.1.10 tv *\n0 02:00:00:00:00:0b 192.168.1.11 * *\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

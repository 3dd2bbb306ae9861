package feed

import (
	"cmp"
	"testing"
)

func TestCompareVersions(t *testing.T) {
	ascending := []string{"", "0.1.0-1", "3.9.0-r9", "3.10.0_rc1-r1", "3.10.0~rc2-r1", "3.10.0-r2", "3.10.0-r10", "4.0.0"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := CompareVersions(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q: got %d", a, b, got)
			}
		}
	}
	if got := CompareVersions("3.10.0", "3.10.0-r2"); got != 0 {
		t.Errorf("a program against its package: got %d", got)
	}
}

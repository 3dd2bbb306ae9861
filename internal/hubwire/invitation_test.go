package hubwire_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/hubwire"
)

func TestAJoinStringIsWholeOrRefused(t *testing.T) {
	for _, address := range []string{"hub.example.net:8444", "192.0.2.1:443", "[2001:db8::1]:8444"} {
		want := hubwire.Invitation{Address: address, Name: "gw-1.north", HubKey: hubwire.NewSecret(), Secret: hubwire.NewSecret()}
		text := want.String()
		for _, pasted := range []string{text, " " + text + "\r\n", text[:70] + "\n  " + text[70:]} {
			if got, err := hubwire.ParseInvitation(pasted); got != want || err != nil {
				t.Errorf("%q: got %v, %v", pasted, got, err)
			}
		}
		for n := range len(text) {
			if _, err := hubwire.ParseInvitation(text[:n]); err == nil {
				t.Errorf("%q passes for whole", text[:n])
			}
		}
	}
}

func TestANameIsSafeInAPathAndALine(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../a", "a/b", "-a", "a b", "a\nb", "é", strings.Repeat("a", 64)} {
		if hubwire.ValidName(name) {
			t.Errorf("%q passes", name)
		}
	}
}

package fleetview

import "testing"

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"":           "",
		"GL-MT3000":  "GL-MT3000",
		"24.10.2":    "24.10.2",
		"24.10":      "'24.10",
		"007":        "'007",
		"=1+1":       "'=1+1",
		"\t @SUM(1)": "'@SUM(1)",
		"-a\n+b":     "'-a +b",
	} {
		if got := asText(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

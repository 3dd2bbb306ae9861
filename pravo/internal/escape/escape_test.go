package escape_test

import (
	"testing"

	"github.com/uapi/uapi/pravo/internal/escape"
)

func TestWhatIsUnseenIsSpeltOut(t *testing.T) {
	for _, c := range []struct{ in, text, line string }{
		{"café 網 \ufffd \\n", "café 網 \ufffd \\n", "café 網 \ufffd \\n"},
		{"a\nb\tc\r", "a\nb\tc\\r", `a\nb\tc\r`},
		{"\x1b[2J\u009b\x7f", `\u001b[2J\u009b\u007f`, `\u001b[2J\u009b\u007f`},
		{"\u202e\u2066\u200b\u2028", `\u202e\u2066\u200b\u2028`, `\u202e\u2066\u200b\u2028`},
		{"\U000e0041\x9b", `\udb40\udc41\x9b`, `\udb40\udc41\x9b`},
	} {
		if got := escape.Text(c.in); got != c.text {
			t.Errorf("Text(%q) = %q, want %q", c.in, got, c.text)
		}
		if got := escape.Line(c.in); got != c.line {
			t.Errorf("Line(%q) = %q, want %q", c.in, got, c.line)
		}
	}
}

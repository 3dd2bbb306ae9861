// Package escape spells out the characters that would steer a terminal, or change how the text around them reads.
// It knows nothing of where the text comes from.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text escapes controls, invisible characters such as U+202E, and bytes that are not UTF-8. It keeps newlines and tabs.
func Text(text string) string { return allBut(text, "\n\t") }

// Line escapes newlines and tabs too, so that a name or a value cannot pass for a line or a column of its own.
func Line(text string) string { return allBut(text, "") }

// allBut uses JSON's escapes for characters, so that a quoted value still means the same.
func allBut(text, kept string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnseen) {
		return text
	}
	var out strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case !isUnseen(c) || strings.ContainsRune(kept, c):
			out.WriteRune(c)
		case c == '\n':
			out.WriteString(`\n`)
		case c == '\r':
			out.WriteString(`\r`)
		case c == '\t':
			out.WriteString(`\t`)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return out.String()
}

func isUnseen(c rune) bool {
	return unicode.IsControl(c) || c > unicode.MaxASCII && unicode.In(c, unicode.Cf, unicode.Zl, unicode.Zp)
}

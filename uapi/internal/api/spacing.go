package api

import "bytes"

// appendSpaced lays compact JSON out as the original uapi does, because shell
// scripts grep for it: { "code": "not_found", "errors": [ ] }.
func appendSpaced(b, compact []byte) []byte {
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; c {
		case '"':
			b, i = appendString(b, compact, i)
		case '{', '[', ',', ':':
			b = append(b, c, ' ')
		case '}', ']':
			b = append(bytes.TrimSuffix(b, []byte(" ")), ' ', c)
		default:
			b = append(b, c)
		}
	}
	return b
}

// appendString copies the string that opens at start, and returns where it closes.
// It undoes the escapes that package json adds for the sake of HTML.
func appendString(b, compact []byte, start int) ([]byte, int) {
	b = append(b, '"')
	for i := start + 1; ; i++ {
		switch c := compact[i]; c {
		case '"':
			return append(b, c), i
		case '\\':
			if plain, ok := htmlEscape(compact[i:]); ok {
				b = append(b, plain)
				i += len(`u003c`)
			} else {
				b = append(b, c, compact[i+1])
				i++
			}
		default:
			b = append(b, c)
		}
	}
}

// htmlEscape returns the character whose escape text begins with, if that is <, > or &.
func htmlEscape(text []byte) (byte, bool) {
	switch string(text[:min(len(text), len(`\u003c`))]) {
	case `\u003c`:
		return '<', true
	case `\u003e`:
		return '>', true
	case `\u0026`:
		return '&', true
	default:
		return 0, false
	}
}

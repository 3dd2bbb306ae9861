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
			switch string(compact[i:min(i+6, len(compact))]) {
			case `\u003c`:
				b, i = append(b, '<'), i+5
			case `\u003e`:
				b, i = append(b, '>'), i+5
			case `\u0026`:
				b, i = append(b, '&'), i+5
			default:
				b, i = append(b, c, compact[i+1]), i+1
			}
		default:
			b = append(b, c)
		}
	}
}

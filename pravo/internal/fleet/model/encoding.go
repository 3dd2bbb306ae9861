package model

import (
	"bytes"
	"unicode/utf8"
)

// checkEncoding refuses what the parser would, which gives neither the line nor a cause that helps.
// It leaves UTF-16 with a byte order mark to the parser, which reads that.
func (f *yamlFile) checkEncoding(data []byte) bool {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return true
	}
	at := Position{File: f.file}
	for line := range bytes.Lines(data) {
		at.Line++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			f.faults.Add(at, "it is not UTF-8; save the file in that encoding")
			return false
		}
		if bytes.ContainsFunc(line, isForbidden) {
			f.faults.Add(at, `it has a control character; remove it, or write it in double quotes, as in "\u001b"`)
			return false
		}
	}
	return true
}

// isForbidden reports whether YAML allows a character only as an escape.
func isForbidden(c rune) bool {
	switch c {
	case '\t', '\n', '\r', '\u0085':
		return false
	default:
		return c < ' ' || c >= 0x7f && c <= 0x9f || c == 0xfffe || c == 0xffff
	}
}

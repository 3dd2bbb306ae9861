package bindfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser says on which line and at which character a node begins. This finds its bytes.

const (
	spaces        = " \t\r\n"
	byteOrderMark = "\ufeff"
)

func isFlow(n *yaml.Node) bool   { return n.Style&yaml.FlowStyle != 0 }
func isQuoted(n *yaml.Node) bool { return n.Style&yaml.DoubleQuotedStyle != 0 }
func isBlank(n *yaml.Node) bool  { return isNull(n) && n.Value == "" }
func isBlock(n *yaml.Node) bool  { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// isWord is true of a value after which its line holds at most a comment.
func isWord(n *yaml.Node) bool {
	return n.Kind == yaml.AliasNode || n.Kind == yaml.ScalarNode && !isBlank(n) && !isBlock(n)
}

// lineStarts counts as the parser does, which also knows Unicode's line breaks.
func lineStarts(data []byte) []int {
	starts := []int{len(data) - len(bytes.TrimPrefix(data, []byte(byteOrderMark)))}
	for i, c := range string(data) {
		isBareReturn := c == '\r' && !bytes.HasPrefix(data[i+1:], []byte("\n"))
		if c == '\n' || c == '\u0085' || c == '\u2028' || c == '\u2029' || isBareReturn {
			starts = append(starts, i+utf8.RuneLen(c))
		}
	}
	return starts
}

// offset is where a node begins, with its anchor and its tag.
func (t *text) offset(n *yaml.Node) int {
	at := t.lines[min(n.Line, len(t.lines))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(t.data[at:])
		at += size
	}
	return at
}

// start is where a node begins after its anchor and its tag.
func (t *text) start(n *yaml.Node) int {
	at := t.offset(n)
	for t.has(at, "&") || t.has(at, "!") {
		at = t.skip(t.seek(at, spaces), spaces)
		for t.has(at, "#") {
			at = t.skip(t.lineEnd(at), spaces)
		}
	}
	return at
}

// end is where a scalar or an alias ends.
func (t *text) end(n *yaml.Node) int {
	at := t.start(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return at + len("*") + len(n.Value)
	case isQuoted(n):
		return t.closingQuote(at, `\`)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return t.closingQuote(at, `''`)
	case isBlock(n):
		at = t.lineEnd(at)
	}
	// Without quotes there are no escapes, so each word of the value is in the text.
	for word := range strings.FieldsSeq(n.Value) {
		if i := bytes.Index(t.data[at:], []byte(word)); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

// closingQuote returns what follows the quote that closes the one at open. An escape takes two bytes.
func (t *text) closingQuote(open int, escape string) int {
	for at := open + 1; at < len(t.data); at++ {
		switch {
		case t.has(at, escape):
			at++
		case t.data[at] == t.data[open]:
			return at + 1
		}
	}
	return len(t.data)
}

func (t *text) has(at int, prefix string) bool { return bytes.HasPrefix(t.data[at:], []byte(prefix)) }

// skip passes over any of those characters.
func (t *text) skip(at int, characters string) int {
	return len(t.data) - len(bytes.TrimLeft(t.data[at:], characters))
}

// seek stops at any of those characters, or at the end.
func (t *text) seek(at int, characters string) int {
	if i := bytes.IndexAny(t.data[at:], characters); i >= 0 {
		return at + i
	}
	return len(t.data)
}

func (t *text) lineEnd(at int) int { return t.seek(at, "\r\n") }

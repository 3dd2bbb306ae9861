package pattern

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// special are the characters that do not stand for themselves.
const special = `\.+*?()|[]{}^$`

// Quote returns an expression that matches just the text.
func Quote(text string) string {
	var quoted strings.Builder
	for _, c := range text {
		if strings.ContainsRune(special, c) {
			quoted.WriteByte('\\')
		}
		quoted.WriteRune(c)
	}
	return quoted.String()
}

// A part adds the states of a piece of an expression, which lead on to next, and returns the first of them.
// A repeat calls it once for each copy.
type part func(next int) int

type parser struct {
	*Pattern
	expression, rest string
}

func (p *parser) fail() {
	panic("pattern: cannot read " + p.expression + " where this is left: " + p.rest)
}

// skip passes over prefix, if that comes next.
func (p *parser) skip(prefix string) bool {
	var found bool
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) choice() part {
	left := p.sequence()
	if !p.skip("|") {
		return left
	}
	right := p.choice()
	return func(next int) int { return p.addFork(left(next), right(next)) }
}

func (p *parser) sequence() part {
	if p.rest == "" || p.rest[0] == '|' || p.rest[0] == ')' {
		return func(next int) int { return next }
	}
	head := p.repeated(p.atom())
	tail := p.sequence()
	return func(next int) int { return head(tail(next)) }
}

func (p *parser) atom() part {
	if p.skip("(") {
		group := p.choice()
		if !p.skip(")") {
			p.fail()
		}
		return group
	}
	var chars class
	switch {
	case p.skip("."):
		chars = anyOf("\n").negated()
	case p.skip("[^"):
		chars = p.bracketed().negated()
	case p.skip("["):
		chars = p.bracketed()
	case p.rest[0] != '\\' && strings.IndexByte(special, p.rest[0]) >= 0:
		p.fail()
	default:
		chars = p.item(false)
	}
	return func(next int) int { return p.add(state{chars: chars, next: next}) }
}

// repeated applies the repeat that follows an atom, if any does.
func (p *parser) repeated(atom part) part {
	switch {
	case p.skip("*"):
		return func(next int) int { return p.loop(atom, next) }
	case p.skip("+"):
		return func(next int) int { return atom(p.loop(atom, next)) }
	case p.skip("?"):
		return p.counted(atom, 0, 1)
	case p.skip("{"):
		least := p.number()
		most := least
		if p.skip(",") {
			most = p.number()
		}
		if !p.skip("}") || most < least {
			p.fail()
		}
		return p.counted(atom, least, most)
	}
	return atom
}

func (p *parser) loop(atom part, next int) int {
	fork := p.addFork(next, next)
	again := atom(fork)
	p.states[fork].other = again
	return fork
}

func (p *parser) counted(atom part, least, most int) part {
	return func(next int) int {
		first := next
		for range most - least {
			first = p.addFork(atom(first), next)
		}
		for range least {
			first = atom(first)
		}
		return first
	}
}

func (p *parser) number() int {
	after := strings.TrimLeft(p.rest, "0123456789")
	n, err := strconv.Atoi(strings.TrimSuffix(p.rest, after))
	if err != nil {
		p.fail()
	}
	p.rest = after
	return n
}

// bracketed reads a class up to its "]", which stands for itself if it comes first.
func (p *parser) bracketed() class {
	chars := p.item(true)
	for !p.skip("]") {
		chars = chars.or(p.item(true))
	}
	return chars
}

// item reads a character or a named class, or in brackets also a range.
func (p *parser) item(inBrackets bool) class {
	const space = "\t\n\f\r "
	switch {
	case p.skip(`\d`):
		return span('0', '9')
	case p.skip(`\s`):
		return anyOf(space)
	case p.skip(`\S`):
		return anyOf(space).negated()
	case p.skip(`\w`):
		return span('0', '9').or(span('A', 'Z')).or(span('a', 'z')).or(anyOf("_"))
	case p.skip("[:"):
		p.fail() // to regexp, this may begin a class such as [:alpha:]
	}
	first := p.char()
	last := first
	if inBrackets && !strings.HasPrefix(p.rest, "-]") && p.skip("-") {
		last = p.char()
	}
	if last < first {
		p.fail()
	}
	return span(first, last)
}

// char reads one character, which may be escaped.
func (p *parser) char() byte {
	const punctuation = special + "!\"#%&',-/:;<=>@_`~"
	if len(p.rest) > 1 && p.rest[0] == '\\' && strings.IndexByte(punctuation, p.rest[1]) >= 0 {
		c := p.rest[1]
		p.rest = p.rest[2:]
		return c
	}
	if len(p.rest) > 1 && p.rest[0] == '\\' && strings.IndexByte("tnx", p.rest[1]) < 0 {
		p.fail()
	}
	c, _, rest, err := strconv.UnquoteChar(p.rest, 0)
	if err != nil || c >= utf8.RuneSelf {
		p.fail()
	}
	p.rest = rest
	return byte(c)
}

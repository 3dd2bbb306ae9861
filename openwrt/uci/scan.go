package uci

import (
	"fmt"
	"strings"
)

// A SyntaxError says why libuci would refuse a file. It never quotes the file.
type SyntaxError struct {
	// Reason and Line are those that libuci gives. Its line counts the line
	// feeds read, so it is one short on an unterminated last line, and is the
	// end of the file for an unclosed quote.
	Reason string
	Line   int
	// Start is the line, from 1, on which the faulty statement begins.
	Start int

	hint string
}

func (e *SyntaxError) Error() string {
	// Where libuci's count is short, it would send the operator to the line above the fault.
	msg := fmt.Sprintf("parse error (%s) at line %d", e.Reason, max(e.Line, e.Start))
	if e.Start < e.Line {
		msg += fmt.Sprintf(", in the statement that starts on line %d", e.Start)
	}
	if e.hint != "" {
		msg += ": " + e.hint
	}
	return msg
}

type keyword string

const (
	keywordPackage keyword = "package"
	keywordConfig  keyword = "config"
	keywordOption  keyword = "option"
	keywordList    keyword = "list"
)

// A statement is a keyword with its arguments. For config, key is the type and
// value the section's name.
type statement struct {
	keyword    keyword
	key, value string
}

// A scanner splits text into lines and lines into statements. A line here is
// logical: quotes and backslashes can pull more physical lines into it.
type scanner struct {
	text      string
	inSection bool
	feeds     int // line feeds read so far
	err       *SyntaxError

	// The current line is text[start:end].
	start, pos, end int
	startLine       int
	ignored         string // its tail that libuci does not read
	starved         bool   // it asked for a further physical line at the end of the file
}

func (s *scanner) nextLine() bool {
	if s.err != nil || s.end == len(s.text) {
		return false
	}
	s.start, s.startLine = s.end, s.feeds+1
	s.ignored = ""
	s.extend()
	s.skipSpace()
	return true
}

// extend moves to the next physical line, and reports whether there was one.
func (s *scanner) extend() bool {
	s.pos = s.end
	if i := strings.IndexByte(s.text[s.pos:], '\n'); i >= 0 {
		s.end += i + 1
		s.feeds++
	} else {
		s.end = len(s.text)
	}
	s.starved = s.pos == s.end
	return !s.starved
}

// nextStatement reports false at the end of the line, or after setting s.err.
func (s *scanner) nextStatement() (statement, bool) {
	st := statement{keyword: s.keyword()}
	switch st.keyword {
	case keywordPackage:
		st.key = s.name(ValidPackage, "name")
	case keywordConfig:
		st.key = s.name(readableType, "type")
		if st.value = s.argument(); st.value != "" && !ValidName(st.value) {
			s.fail("invalid character in name field")
		}
		s.inSection = true
	case keywordOption, keywordList:
		st.key = s.name(ValidName, "name")
		st.value = s.argument()
	default:
		return st, false
	}
	if s.argument() != "" {
		s.fail("too many arguments")
	}
	return st, s.err == nil
}

func (s *scanner) keyword() keyword {
	for s.pos < s.end && isBlank(s.text[s.pos]) {
		s.pos++
	}
	if s.err != nil || s.pos == s.end {
		return ""
	}
	if s.text[s.pos] == '#' {
		s.ignoreRest()
		return ""
	}
	// Only a space or a tab ends a keyword: a line feed is part of it.
	from := s.pos
	for s.pos < s.end && !isBlank(s.text[s.pos]) {
		s.pos++
	}
	k := expand(s.text[from:s.pos])
	isOption := k == keywordOption || k == keywordList
	switch {
	case k == "":
		s.fail("invalid command")
	case isOption && !s.inSection:
		s.fail("option/list command found before the first section")
	case s.pos == s.end && isOption:
		s.fail("option without name")
	case s.pos == s.end:
		s.fail(string(k) + " without name")
	default:
		return k
	}
	return ""
}

func expand(word string) keyword {
	for _, k := range [...]keyword{keywordOption, keywordList, keywordConfig, keywordPackage} {
		if word == string(k) || word == string(k[:1]) {
			return k
		}
	}
	return ""
}

func (s *scanner) name(valid func(string) bool, field string) string {
	arg := s.argument()
	if arg == "" {
		s.fail("insufficient arguments")
	} else if !valid(arg) {
		s.fail("invalid character in " + field + " field")
	}
	return arg
}

// argument joins adjacent quoted and bare pieces. A missing argument is empty.
func (s *scanner) argument() string {
	s.skipSpace()
	if s.pos < s.end && s.text[s.pos] == ';' {
		s.pos++
		return ""
	}
	var arg pieces
	bare := true
	for s.err == nil && s.pos < s.end {
		switch c := s.text[s.pos]; {
		case c == '\'' || c == '"':
			s.quoted(&arg, c)
			bare = false
		case c == '\\':
			s.escape(&arg)
			bare = false
		case c == '#', c == ';' && bare:
			// libuci ends a bare word by overwriting the ';' that touches it,
			// and so never sees what follows.
			s.ignoreRest()
		case c == ';':
			return arg.String()
		case isSpace(c):
			s.pos++
			return arg.String()
		default:
			arg.add(s.until("'\"\\#; \t\n\v\f\r"))
		}
	}
	return arg.String()
}

func (s *scanner) quoted(arg *pieces, quote byte) {
	stops := "'"
	if quote == '"' {
		stops = `"\`
	}
	s.pos++
	for {
		arg.add(s.until(stops))
		switch {
		case s.pos == s.end:
			if !s.extend() {
				s.fail("EOF with unterminated " + string(quote))
				return
			}
		case s.text[s.pos] == quote:
			s.pos++
			return
		default:
			s.escape(arg)
		}
	}
}

func (s *scanner) escape(arg *pieces) {
	switch rest := s.text[s.pos+1 : s.end]; rest {
	case "", "\n", "\r\n":
		s.extend()
	default:
		arg.add(rest[:1])
		s.pos += 2
	}
}

// until consumes the line up to the first of the given bytes.
func (s *scanner) until(stops string) string {
	run := s.text[s.pos:s.end]
	if i := strings.IndexAny(run, stops); i >= 0 {
		run = run[:i]
	}
	s.pos += len(run)
	return run
}

func (s *scanner) ignoreRest() {
	s.ignored = strings.TrimRight(s.text[s.pos:s.end], "\r\n")
	s.pos = s.end
}

func (s *scanner) skipSpace() {
	for s.pos < s.end && isSpace(s.text[s.pos]) {
		s.pos++
	}
}

// fail keeps the first error.
func (s *scanner) fail(reason string) {
	if s.err != nil {
		return
	}
	s.err = &SyntaxError{Reason: reason, Line: s.feeds, Start: s.startLine}
	if strings.HasPrefix(s.text[s.start:], "\ufeff") {
		s.err.hint = "the line begins with a byte order mark, which OpenWrt does not skip"
	}
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// pieces builds an argument, without copying it if it has only one piece.
type pieces struct {
	first  string
	joined []byte
}

func (p *pieces) add(piece string) {
	switch {
	case p.joined != nil:
		p.joined = append(p.joined, piece...)
	case p.first == "":
		p.first = piece
	case piece != "":
		p.joined = append([]byte(p.first), piece...)
	}
}

func (p *pieces) String() string {
	if p.joined != nil {
		return string(p.joined)
	}
	return p.first
}

package uci

import (
	"slices"
	"strings"
)

// A line is a logical line of the file, with what it says and to which section.
type line struct {
	text       string
	comment    string
	statements []placed
	// unterminated marks a last line that would run into any text added after it.
	unterminated bool
}

// A placed statement knows the index of its section; package statements have none.
type placed struct {
	statement
	section int
	opens   bool // the config statement that created the section
}

const noSection = -1

// layout scans the text again. Keeping the result would double the memory of
// every cached package for the sake of the few that get edited.
func (p *Package) layout() []line {
	lines := make([]line, 0, strings.Count(p.text, "\n")+1)
	all := make([]placed, 0, cap(lines))
	s := scanner{text: p.text}
	current := noSection
	created := 0
	for s.nextLine() {
		from := len(all)
		for st, ok := s.nextStatement(); ok; st, ok = s.nextStatement() {
			at := placed{statement: st, section: current}
			if st.keyword == keywordPackage {
				at.section = noSection
			}
			if st.keyword == keywordConfig {
				if i, ok := p.byName[st.value]; ok && i < created {
					current = i
				} else {
					current = created
					at.opens = true
					created++
				}
				at.section = current
			}
			all = append(all, at)
		}
		text := p.text[s.start:s.end]
		lines = append(lines, line{
			text: text, comment: asComment(s.ignored), statements: slices.Clip(all[from:]),
			unterminated: s.starved || !strings.HasSuffix(text, "\n"),
		})
	}
	return lines
}

// asComment keeps text that libuci ignored after a ';' as visibly ignored.
func asComment(ignored string) string {
	if strings.Trim(ignored, "; \t") == "" {
		return ""
	}
	if ignored[0] == '#' {
		return ignored
	}
	return "#" + ignored
}

func (l line) blank() bool {
	return len(l.statements) == 0 && l.comment == ""
}

// terminated returns the line in a form that more lines can follow. A bare line
// end does not always do: after a backslash it continues the line, and after a
// ';' libuci takes it for a keyword.
func (l line) terminated(eol string) string {
	if !l.unterminated {
		return l.text
	}
	s := scanner{text: l.text + eol, inSection: true}
	s.nextLine()
	for ok := true; ok; {
		_, ok = s.nextStatement()
	}
	if s.err == nil && !s.starved && s.end == len(s.text) {
		return s.text
	}
	var b strings.Builder
	for i, st := range l.statements {
		b.WriteString(withComment(st.format(), l.commentOn(i)) + eol)
	}
	return b.String()
}

// commentOn returns the comment that follows the line's i-th statement.
func (l line) commentOn(i int) string {
	if i == len(l.statements)-1 {
		return l.comment
	}
	return ""
}

func withComment(text, comment string) string {
	if comment == "" {
		return text
	}
	return text + " " + comment
}

// lineEnd follows the file, so that an edit does not mix CRLF and LF.
func (p *Package) lineEnd() string {
	if first, _, ok := strings.Cut(p.text, "\n"); ok && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

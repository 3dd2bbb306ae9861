package uci

import (
	"slices"
	"strings"
)

// A rewrite produces a file's text with one section changed or removed.
//
// The unit is the line: one whose statements all stand is copied, and any other
// is written anew, one statement to a line.
type rewrite struct {
	lines     []line
	eol       string
	at        int      // index of the section
	old, next *Section // next is nil for a removal
	want      []*Section

	comments map[statement]string
	written  map[string]bool // options already put in place
}

func (r *rewrite) text() string {
	r.comments = r.optionComments()
	r.written = map[string]bool{}
	if r.next == nil {
		r.dropFiller()
	}
	lastLine, lastStatement := r.end()
	var b strings.Builder
	var out [][]string
	for i, l := range r.lines {
		out = out[:0]
		touched := false
		for j, st := range l.statements {
			out = append(out, r.replace(st, l.commentOn(j)))
			touched = touched || out[j] != nil
		}
		var added []string
		if i == lastLine {
			added = r.additions()
			// Added options must come before another section opens on this line.
			touched = touched || len(added) > 0 && lastStatement < len(out)-1
		}
		switch {
		case touched:
			for j, texts := range out {
				if texts == nil {
					texts = []string{withComment(l.statements[j].format(), l.commentOn(j))}
				}
				if j == lastStatement {
					texts = append(texts, added...)
				}
				for _, text := range texts {
					b.WriteString(text + r.eol)
				}
			}
		case len(added) > 0:
			b.WriteString(l.terminated(r.eol) + strings.Join(added, r.eol) + r.eol)
		default:
			b.WriteString(l.text)
		}
	}
	return b.String()
}

// replace returns the lines that take a statement's place, or nil if it stands.
func (r *rewrite) replace(st placed, comment string) []string {
	switch {
	case st.section == r.at && r.next == nil:
		return []string{}
	case st.keyword == keywordConfig:
		// Even another section's header can change: it may reopen an anonymous
		// section by an id that this edit shifts.
		s := r.wanted(st.section)
		header := s.header()
		if !st.opens {
			header.value = s.Name
		}
		if header != st.statement {
			return []string{withComment(header.format(), comment)}
		}
	case st.section == r.at && r.changes(st.key):
		return r.option(st.key)
	}
	return nil
}

func (r *rewrite) wanted(index int) *Section {
	if r.next == nil && index > r.at {
		index--
	}
	return r.want[index]
}

func (r *rewrite) changes(option string) bool {
	if o, ok := r.next.Option(option); ok {
		return !r.old.holds(o)
	}
	return r.old.index(option) >= 0
}

// option returns an option's new lines the first time it is asked, and then none.
func (r *rewrite) option(name string) []string {
	texts := []string{}
	if o, ok := r.next.Option(name); ok && !r.written[name] {
		r.written[name] = true
		for _, st := range o.statements() {
			texts = append(texts, withComment(st.format(), r.comments[commentKey(st)]))
		}
	}
	return texts
}

func (r *rewrite) additions() []string {
	if r.next == nil {
		return nil
	}
	var texts []string
	for _, o := range r.next.Options {
		if r.changes(o.Name) {
			texts = append(texts, r.option(o.Name)...)
		}
	}
	return texts
}

// optionComments remembers the comment after each option and each list item.
func (r *rewrite) optionComments() map[statement]string {
	comments := map[statement]string{}
	for _, l := range r.lines {
		if n := len(l.statements); n > 0 && l.comment != "" && l.statements[n-1].section == r.at {
			comments[commentKey(l.statements[n-1].statement)] = l.comment
		}
	}
	return comments
}

func commentKey(st statement) statement {
	if st.keyword == keywordOption {
		st.value = ""
	}
	return st
}

// end locates the section's last statement.
func (r *rewrite) end() (line, statement int) {
	for i, l := range slices.Backward(r.lines) {
		for j, st := range slices.Backward(l.statements) {
			if st.section == r.at {
				return i, j
			}
		}
	}
	return -1, -1
}

// dropFiller empties the comments and blank lines inside the section, and the
// one blank line that set it off, so that Remove undoes Add exactly.
func (r *rewrite) dropFiller() {
	filler := 0 // where the current run of lines without statements began
	for i, l := range r.lines {
		if len(l.statements) == 0 {
			continue
		}
		if first := l.statements[0]; first.section == r.at && first.keyword != keywordConfig {
			clear(r.lines[filler:i])
		} else if first.section == r.at && filler < i && r.lines[i-1].blank() {
			r.lines[i-1] = line{}
		}
		filler = i + 1
	}
}

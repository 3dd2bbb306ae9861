package uci

import "strings"

// Export returns the text that "uci commit" would leave: no comments, and
// libuci's own layout.
func (p *Package) Export() string {
	var b strings.Builder
	for _, s := range p.sections {
		b.WriteString(s.format("\n"))
	}
	return b.String() + "\n"
}

func (s *Section) format(eol string) string {
	var b strings.Builder
	b.WriteString(eol + s.header().format() + eol)
	for _, o := range s.Options {
		for _, st := range o.statements() {
			b.WriteString(st.format() + eol)
		}
	}
	return b.String()
}

func (s *Section) header() statement {
	if s.Anonymous {
		return statement{keywordConfig, s.Type, ""}
	}
	return statement{keywordConfig, s.Type, s.Name}
}

func (o Option) statements() []statement {
	k := keywordOption
	if o.List {
		k = keywordList
	}
	all := make([]statement, len(o.Values))
	for i, v := range o.Values {
		all[i] = statement{k, o.Name, v}
	}
	return all
}

func (st statement) format() string {
	key := st.key
	if !ValidType(key) {
		key = quote(key) // only a type that someone else wrote can need this
	}
	head := string(st.keyword) + " " + key
	switch {
	case st.keyword == keywordOption || st.keyword == keywordList:
		return "\t" + head + " " + quote(st.value)
	case st.value == "":
		return head
	default:
		return head + " " + quote(st.value)
	}
}

// quote keeps any bytes literal: inside single quotes only the quote is special.
func quote(value string) string {
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

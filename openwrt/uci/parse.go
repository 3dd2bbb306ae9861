package uci

import "strings"

// Parse reads the text of a package. Its error is a *SyntaxError.
func Parse(text string) (*Package, error) {
	// libuci drops the rest of a line at a NUL and splices the next line on.
	// That is never what a file meant, so it is the one input we refuse and it does not.
	if before, _, found := strings.Cut(text, "\x00"); found {
		line := strings.Count(before, "\n") + 1
		return nil, &SyntaxError{Reason: "NUL byte", Line: line, Start: line}
	}
	p := &Package{text: text, byName: map[string]int{}}
	s := scanner{text: text}
	var open *Section
	for s.nextLine() {
		first := true
		for st, ok := s.nextStatement(); ok; st, ok = s.nextStatement() {
			switch st.keyword {
			case keywordConfig:
				if open = p.open(st.key, st.value); open.Type != st.key {
					s.fail("section of different type overwrites prior section with same name")
				}
				p.starts = append(p.starts, s.start)
				p.tangled = p.tangled || !first || len(p.starts) != len(p.sections)
			case keywordOption:
				// An empty value does nothing: it does not clear an earlier one.
				if st.value != "" {
					open.Set(st.key, st.value)
				}
			case keywordList:
				open.SetList(st.key, append(open.Values(st.key), st.value))
			case keywordPackage:
				// The file's name decides which package this is.
			}
			first = false
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return p, nil
}

// open returns the section that a config statement reopens or appends.
func (p *Package) open(typ, name string) *Section {
	if i, ok := p.byName[name]; ok {
		return p.sections[i]
	}
	s := &Section{Name: name, Type: typ, Anonymous: name == ""}
	if s.Anonymous {
		s.Name = anonymousID(len(p.sections), typ)
	}
	// An id can repeat an earlier given name. libuci then finds the earlier one.
	if _, taken := p.byName[s.Name]; !taken {
		p.byName[s.Name] = len(p.sections)
	}
	p.sections = append(p.sections, s)
	return s
}

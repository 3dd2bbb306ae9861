package uci

import (
	"slices"
	"strings"
)

// Rebuild makes many edits in the time of one. It returns the package with exactly the sections that the
// changes have in New, in their order. Old is the section of this package that one takes the place of, or nil.
//
// Comments stay as Update, Move and Remove leave them, unless sections share a line or are opened twice.
// Such a file is laid out anew, as "uci commit" would do.
func (p *Package) Rebuild(sections []Change) (*Package, error) {
	source := p
	if p.tangled {
		var err error
		if source, err = Parse(p.Export()); err != nil {
			return nil, err
		}
	}
	eol := source.lineEnd()
	blocks, tail := source.blocks(eol)
	kept := make(map[*Section]bool, len(sections))
	for _, c := range sections {
		kept[c.Old] = true
	}
	var text strings.Builder
	if len(blocks) > 0 {
		text.WriteString(blocks[0].lead) // what heads the file stays there
		blocks[0].lead = ""
	}
	// What stood above a removed section goes to the next that stays.
	blockOf, orphaned := make(map[*Section]block, len(blocks)), ""
	for i, b := range blocks {
		if !kept[p.sections[i]] {
			orphaned += b.comments()
			continue
		}
		b.lead, orphaned = orphaned+b.lead, ""
		blockOf[p.sections[i]] = b
	}
	if len(blocks) == 0 && strings.TrimSpace(tail) != "" {
		text.WriteString(tail)
		tail = ""
	}

	want := make([]*Section, len(sections))
	for i, c := range sections {
		want[i] = c.New
		b, err := blockOf[c.Old].rewritten(c, eol)
		if err != nil {
			return nil, err
		}
		if i > 0 && len(blocks) > 0 && c.Old == p.sections[0] {
			text.WriteString(eol)
		}
		text.WriteString(b)
	}
	return readBack(text.String()+orphaned+tail, renumber(want))
}

// A block is the text of one section: the lines that set it off, the comments right above it, and its own.
type block struct{ lead, above, body string }

func (b block) comments() string {
	if strings.TrimSpace(b.lead+b.above) == "" {
		return ""
	}
	return b.lead + b.above
}

// blocks is for a package that is not tangled. tail is what follows the last statement.
func (p *Package) blocks(eol string) (blocks []block, tail string) {
	var lead, above string
	var body strings.Builder
	finish := func() {
		if len(blocks) > 0 {
			blocks[len(blocks)-1].body = body.String()
		}
		body.Reset()
	}
	for _, l := range p.layout() {
		text := l.terminated(eol)
		switch {
		case l.blank() || len(l.statements) > 0 && l.statements[len(l.statements)-1].section == noSection:
			lead, above = lead+above+text, ""
			continue
		case len(l.statements) == 0:
			above += text
			continue
		case slices.ContainsFunc(l.statements, func(st placed) bool { return st.opens }):
			finish()
			blocks = append(blocks, block{lead: lead, above: above})
		default:
			body.WriteString(lead + above)
		}
		body.WriteString(text)
		lead, above = "", ""
	}
	finish()
	return blocks, lead + above
}

func (b block) rewritten(c Change, eol string) (string, error) {
	if c.Old == c.New {
		return b.lead + b.above + b.body, nil
	}
	if err := new(Package).admit(c.New, c.Old); err != nil {
		return "", err
	}
	if c.Old == nil {
		return c.New.format(eol), nil
	}
	part, err := Parse(b.body)
	if err == nil && len(part.sections) != 1 {
		err = errForeignSection
	}
	if err == nil {
		part, err = part.update(0, c.New)
	}
	if err != nil {
		return "", err
	}
	return b.lead + b.above + part.text, nil
}

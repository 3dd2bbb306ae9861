package uci

import (
	"fmt"
	"slices"
	"strings"
)

// Move returns the package with s right before another of its sections, or last
// if before is nil. The comments in s, and those directly above it, move with it.
func (p *Package) Move(s, before *Section) (*Package, error) {
	from, to := slices.Index(p.sections, s), slices.Index(p.sections, before)
	if before == nil {
		to = len(p.sections)
	}
	if from < 0 || to < 0 {
		return nil, errForeignSection
	}
	if to == from || to == from+1 {
		return p, nil
	}
	lines := p.layout()
	eol := p.lineEnd()
	start, end := blockOf(lines, from)
	at := len(lines)
	if before != nil {
		at, _ = blockOf(lines, to)
	} else if lines[at-1].blank() {
		at-- // libuci ends a file with an empty line
	}
	if at < 0 || start < 0 || !alone(lines, start, end, from) {
		return nil, fmt.Errorf("section %s cannot be moved there, because sections share a line or are opened twice; "+
			"\"uci commit\" lays a file out anew", s.Name)
	}
	order := slices.Concat(lines[:min(at, start)], lines[start:end], lines[min(at, start):start], lines[end:])
	if at > start {
		order = slices.Concat(lines[:start], lines[end:at], lines[start:end], lines[at:])
	}
	var text strings.Builder
	for _, l := range order {
		text.WriteString(l.terminated(eol))
	}
	want := slices.Insert(slices.Clone(p.sections), to, s)
	if to < from {
		from++
	}
	return readBack(text.String(), renumber(slices.Delete(want, from, from+1)))
}

// blockOf returns the lines from a section's header to its last statement, with the
// comments above it and the blank line that sets them off. start is -1 if the
// header does not begin a line.
func blockOf(lines []line, section int) (start, end int) {
	header := slices.IndexFunc(lines, func(l line) bool {
		return len(l.statements) > 0 && l.statements[0].section == section && l.statements[0].opens
	})
	if header < 0 {
		return -1, -1
	}
	for i, l := range lines {
		if slices.ContainsFunc(l.statements, func(st placed) bool { return st.section == section }) {
			end = i + 1
		}
	}
	for start = header; start > 0 && len(lines[start-1].statements) == 0; start-- {
		if lines[start-1].blank() {
			return start - 1, end
		}
	}
	if start == 0 {
		return header, end // comments that begin the file are about the file
	}
	return start, end
}

// alone reports whether some lines say nothing about any other section.
func alone(lines []line, start, end, section int) bool {
	foreign := func(st placed) bool { return st.section != section && st.section != noSection }
	return !slices.ContainsFunc(lines[start:end], func(l line) bool {
		return slices.ContainsFunc(l.statements, foreign)
	})
}

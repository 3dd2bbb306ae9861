package resources

import (
	"cmp"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Place asks for a section to stand right before or right after another, named
// by id or position. The zero Place leaves a section where it is, and a new one last.
type Place struct{ Before, After string }

// apply is edit, and then the move. among selects the sections whose order counts.
func (place Place) apply(
	p *uci.Package, old, next *uci.Section, among func(typ string) bool,
) (*uci.Package, *uci.Section, error) {
	if place == (Place{}) || next == nil {
		return edit(p, old, next)
	}
	after := place.Before == ""
	parameter := "before"
	if after {
		parameter = "after"
	}
	anchor := p.Section(cmp.Or(place.Before, place.After))
	if anchor == nil || anchor == old || !among(anchor.Type) {
		return nil, nil, Invalid{{parameter, Conflict, "must name another section of the same collection"}}
	}
	// No edit but a removal shifts a position.
	anchorAt := slices.Index(p.Sections(), anchor)
	p, s, err := edit(p, old, next)
	if err != nil {
		return nil, nil, err
	}
	sections := p.Sections()
	from := slices.Index(sections, s)
	between := sections[min(from, anchorAt)+1 : max(from, anchorAt)]
	adjacent := !slices.ContainsFunc(between, func(s *uci.Section) bool { return among(s.Type) })
	if adjacent && (from > anchorAt) == after {
		return p, s, nil
	}
	to := anchorAt
	if after {
		to++
	}
	var before *uci.Section
	if to < len(sections) {
		before = sections[to]
	}
	if p, err = p.Move(s, before); err != nil {
		return nil, nil, Invalid{{parameter, Conflict, err.Error()}}
	}
	if to > from {
		to--
	}
	return p, p.Sections()[to], nil
}

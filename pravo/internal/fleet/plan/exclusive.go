package plan

import (
	"strings"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// This file says which sections a layer has made exclusive.

// exclusiveIn returns the names by which layers make a package exclusive, or some types of its sections.
func (p *planning) exclusiveIn(pkg string) (names []string) {
	for _, name := range p.Manifest.Exclusive {
		if p.Only == nil && packageOfExclusive(name) == pkg {
			names = append(names, name)
		}
	}
	return names
}

// packageOfExclusive is "" for keys and jobs.
func packageOfExclusive(name string) string {
	switch kind := model.Kinds()[name]; {
	case kind == nil:
		pkg, _, _ := strings.Cut(name, ".")
		return pkg
	case kind.Class == model.Section:
		return kind.Resource.Package
	default:
		return ""
	}
}

// checkExclusive fails the plan if the token cannot see sections that would have to go.
func (s *sheet) checkExclusive() {
	for _, name := range s.exclusiveIn(s.pkg) {
		kind := model.Kinds()[name]
		if _, typ, hasType := strings.Cut(name, "."); hasType {
			kind = kindFor(s.pkg, typ)
		}
		switch {
		case kind == nil:
			s.fail("package %s is exclusive, and the token may not read all of it; it lacks %s",
				s.pkg, strings.Join(s.Router.Denied, ", "))
		case kind.Class == model.Section:
			s.mayRead("exclusive "+name, string(kind.Resource.Scope()))
		default:
			s.mayRead("exclusive "+name, "raw:"+s.pkg)
		}
	}
}

func (s *sheet) isExclusiveType(typ string) bool {
	if len(s.Manifest.Exclusive) == 0 || isDaemons(s.pkg) {
		return false
	}
	return s.isExclusive(s.pkg, s.pkg+"."+typ, kindFor(s.pkg, typ).Name)
}

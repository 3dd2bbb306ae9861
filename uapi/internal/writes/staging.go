package writes

import (
	"maps"
	"slices"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// A Staging is the configuration as one write sees it: with the edits of those
// before it in its group.
type Staging struct {
	packages map[string]*uci.Package
	others   func(pkg string) (*uci.Package, error)
	reloads  openwrt.Reloads
	// postpones is set inside a deferred window.
	postpones bool
	postponed resources.Findings
	dangling  bool
}

// Reading returns a staging for one who only reads. It sees one version of each package.
func (q *Queue) Reading() *Staging {
	s := &Staging{packages: map[string]*uci.Package{}}
	s.others = func(pkg string) (*uci.Package, error) {
		p, err := q.configs.Read(pkg)
		if err == nil {
			s.packages[pkg] = p
		}
		return p, err
	}
	return s
}

// Config returns a staged package, or any other as readers see it.
func (s *Staging) Config(pkg string) (*uci.Package, error) {
	if p, ok := s.packages[pkg]; ok {
		return p, nil
	}
	return s.others(pkg)
}

// Put stages a new version of one of the write's packages, and the services that
// must follow it. Putting back what Config gave changes and reloads nothing.
func (s *Staging) Put(pkg string, next *uci.Package, services []openwrt.Service) {
	old := s.packages[pkg]
	if next == old {
		return
	}
	work := openwrt.Reloads{Services: services}
	if pkg == "network" {
		work.Peers = openwrt.ChangedPeers(old, next)
	}
	s.packages[pkg] = next
	s.reloads = s.reloads.With(work)
}

// Postpones reports whether the write is inside a deferred window.
func (s *Staging) Postpones() bool { return s.postpones }

// Postpone takes the findings that a deferred window judges at its reload. It returns all of them
// if any must refuse the write now.
func (s *Staging) Postpone(found resources.Findings) resources.Findings {
	if !s.postpones || slices.ContainsFunc(found, func(f resources.Finding) bool { return !f.Relational }) {
		return found
	}
	s.postponed = append(s.postponed, found...)
	return nil
}

// AllowDangling excuses the write for the sections that name what it removes.
func (s *Staging) AllowDangling() { s.dangling = true }

// SortReloads puts the services in order of name.
func (s *Staging) SortReloads() { slices.Sort(s.reloads.Services) }

// fork lets a write that is refused half-way leave no trace.
func (s *Staging) fork() *Staging {
	return &Staging{packages: maps.Clone(s.packages), others: s.others}
}

// Services converts the catalogue's names.
func Services(names []string) []openwrt.Service {
	services := make([]openwrt.Service, len(names))
	for i, name := range names {
		services[i] = openwrt.Service(name)
	}
	return services
}

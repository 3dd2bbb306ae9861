package writes

import (
	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// A Preview is what a write would do.
type Preview struct {
	// Old and Next have the write's packages.
	Old, Next map[string]*uci.Package
	// Services would be reloaded.
	Services []string
}

// Preview stages a write, and takes no lock. It is refused as the write would be.
func (q *Queue) Preview(w Write) (Preview, error) {
	p := Preview{Old: map[string]*uci.Package{}, Next: map[string]*uci.Package{}, Services: []string{}}
	if err := q.precheck(&w); err != nil {
		return p, err
	}
	staging := q.Reading()
	for _, pkg := range w.Packages {
		if _, err := q.root.Stat(openwrt.ConfigPath(pkg)); err != nil && !w.Creates {
			return p, missing(pkg)
		}
		old, err := staging.Config(pkg)
		if err != nil {
			return p, err
		}
		p.Old[pkg] = old
	}
	if err := w.Stage(staging); err != nil {
		return p, err
	}
	for _, pkg := range w.Packages {
		p.Next[pkg] = staging.packages[pkg]
	}
	for _, s := range staging.reloads.Services {
		if q.root.Due(s) {
			p.Services = append(p.Services, s.Name())
		}
	}
	return p, nil
}

func missing(pkg string) error {
	return problem.ConfigMissing.New("%s does not exist; install its package", openwrt.ConfigPath(pkg))
}

// Loaded returns the packages that the services follow, for those of an open window
// whose files are ahead of them, or may be.
func (q *Queue) Loaded() map[string]*uci.Package {
	loaded := map[string]*uci.Package{}
	w, _ := q.windows.Current()
	if w == nil || w.Mode != applyconfirm.ReloadDeferred || q.windows.Unloaded(w).Empty() {
		return loaded
	}
	for _, pkg := range w.Packages() {
		if p, err := q.windows.Snapshot(w, pkg); err == nil {
			loaded[pkg] = p
		}
	}
	return loaded
}

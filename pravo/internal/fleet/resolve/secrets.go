package resolve

import (
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// CheckNoSecrets returns a *model.Error for the secrets that are written out. Only its value shows that a variable or
// a cell holds one, as a URL with a password does.
func (r *Resolver) CheckNoSecrets() error {
	if err := r.Repository.CheckNoSecrets(); err != nil {
		return err
	}
	var found model.Faults
	for _, layer := range r.Layers {
		for _, d := range layer.Resources {
			fillsOption := func(l *model.Leaf) bool { return l.UsesData() && d.Kind.Option(l.Path) != "" }
			if slices.ContainsFunc(d.Leaves, fillsOption) {
				r.findFilledSecrets(d, &found)
			}
		}
	}
	return found.Err()
}

func (r *Resolver) findFilledSecrets(d *model.Document, found *model.Faults) {
	for _, h := range r.Hosts {
		if !d.Layer.Selects(h) || len(*found) > tooManyFaults {
			continue
		}
		ignored := new(model.Faults) // Resolve reports them
		for _, own := range r.expand(d, r.scopeOf(h, ignored), ignored) {
			for _, l := range own.Leaves {
				if l.Masked && l.UsesData() {
					found.Add(l.At, model.WrittenOut, own.ID, l.Path)
				}
			}
		}
	}
}

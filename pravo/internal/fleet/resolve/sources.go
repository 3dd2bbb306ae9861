package resolve

import (
	"io/fs"
	"path"
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// inLayer returns the path of a file that a document names, and whether that is inside the repository.
func inLayer(layer *model.Layer, file string) (string, bool) {
	name := path.Join(layer.Dir(), file)
	return name, !path.IsAbs(file) && fs.ValidPath(name)
}

// Sources returns the files that a File takes its content from, or a forEach its rows. A placeholder stands
// only for the declared hosts.
func (r *Resolver) Sources() []string {
	named := map[string]bool{}
	note := func(d *model.Document, file *model.Leaf) {
		if file != nil {
			name, _ := inLayer(d.Layer, file.Text) // the tree has no other
			named[name] = true
		}
	}
	var templated []*model.Document
	for _, l := range r.Layers {
		for _, d := range l.Resources {
			note(d, d.Source())
			note(d, d.CSV())
			if isTemplated(d.Source()) || isTemplated(d.CSV()) {
				templated = append(templated, d)
			}
		}
	}
	for _, d := range templated {
		for _, h := range r.Hosts {
			for _, file := range r.filesFor(d, h) {
				note(d, file)
			}
		}
	}
	isOther := func(name string) bool { return r.HasDocuments(name) || !named[name] }
	return slices.DeleteFunc(slices.Clone(r.Tree.Names), isOther)
}

func isTemplated(file *model.Leaf) bool { return file != nil && file.Templated }

// filesFor returns those that a document names for one host. Some may be nil.
func (r *Resolver) filesFor(d *model.Document, h *model.Host) (files []*model.Leaf) {
	if !d.Layer.Selects(h) {
		return nil
	}
	ignored := new(model.Faults) // Resolve reports them
	scope := r.scopeOf(h, ignored)
	if d.CSV() != nil {
		files = append(files, scope.Fill(d.CSV(), ignored))
	}
	if d.Source() != nil {
		for _, own := range r.expand(d, scope, ignored) {
			files = append(files, own.Source())
		}
	}
	return files
}

// Warnings names what is allowed, but is more often a slip.
func (r *Resolver) Warnings() []string { return r.Slips(r.Sources()) }

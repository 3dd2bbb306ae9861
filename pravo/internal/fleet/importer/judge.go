package importer

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// This file decides whether a section can be a typed document.

// judge notes the refusal of each section that an empty router would not take along with all the others.
func judge(all map[string][]*section, files spareFiles) {
	empty, packages := new(uci.Package), map[string]*uci.Package{}
	var pending []resources.Written
	sections := map[*uci.Section]*section{}
	for pkg := range all {
		p, err := empty.Rebuild(creations(all[pkg]))
		if err != nil {
			continue // it was read from a file, so this cannot be; a dry run would say why
		}
		packages[pkg] = p
		for i, made := range p.Sections() {
			sections[made] = all[pkg][i]
			pending = append(pending, resources.Written{Package: pkg, New: made})
		}
	}
	before := func(string) (*uci.Package, error) { return empty, nil }
	after := func(pkg string) (*uci.Package, error) { return cmp.Or(packages[pkg], empty), nil }

	// A judgement stops after some faults, so it is repeated without the sections that have one.
	for {
		found, _ := resources.Judge(pending, before, after, files) // neither fails
		faults := map[[2]string][]resources.Finding{}
		for _, f := range found {
			if key := [2]string{f.Resource, f.Section}; f.Cause == nil {
				faults[key] = append(faults[key], f)
			}
		}
		if len(faults) == 0 {
			return
		}
		judged := len(pending)
		pending = slices.DeleteFunc(pending, func(w resources.Written) bool {
			at := sections[w.New]
			if at.resource == nil {
				return true
			}
			own := faults[[2]string{at.resource.Path, w.New.Name}]
			at.refusal = at.firstRefusal(own)
			return own != nil
		})
		if len(pending) == judged {
			return
		}
	}
}

// spareFiles are those that a spare can be counted on to have, by path. An import brings none.
type spareFiles map[string]string

func filesOf(m *resolve.Manifest) spareFiles {
	files := spareFiles{"/var/run/ubus/ubus.sock": ""}
	for _, r := range m.OfClass(model.File) {
		files[r.Text("path")] = r.Text("content")
	}
	return files
}

// Stat says only whether a file exists.
func (files spareFiles) Stat(path string) (fs.FileInfo, error) {
	_, err := files.ReadText(path)
	return nil, err
}

func (files spareFiles) ReadText(path string) (string, error) {
	text, exists := files[path]
	if !exists {
		return "", fs.ErrNotExist
	}
	return text, nil
}

// creations has text in place of each secret that was withheld, which uci could not store.
func creations(all []*section) []uci.Change {
	changes := make([]uci.Change, len(all))
	for i, at := range all {
		changes[i].New = at.Clone()
		for j, o := range at.Options {
			if plan.Withheld(o) {
				o.Values = []string{"withheld-secret"}
			}
			changes[i].New.Options[j] = o
		}
	}
	return changes
}

// firstRefusal passes over what is said of a secret that the judge has not seen.
func (at *section) firstRefusal(faults []resources.Finding) string {
	for _, fault := range faults {
		name, _, _ := strings.Cut(fault.Field, "[")
		if f := model.KindOf(at.resource).Fields[name]; f != nil {
			if o, _ := at.Option(f.Rules.StoredAs()); plan.Withheld(o) {
				continue
			}
		}
		return "a new router would answer that " + fault.Field + " " + fault.Message
	}
	return ""
}

// loss says why a typed document would not make a section again, or is "" if it would.
func (s *survey) loss(at *section, d *document) string {
	public, values := at.Clone(), resources.Values{}
	stored := at.resource.Stored(at.Section)
	for _, l := range d.leaves {
		f, option := d.kind.Fields[l.Path], d.optionAt(l.Path)
		o, _ := at.Option(option)
		switch {
		case l.Form == model.Secret:
			public.Delete(option)
		case plan.IsSecret(at.pkg, at.Type, o):
			return l.Path + " holds a password, and cannot take a secret"
		case f != nil && !f.Own:
			values[l.Path] = stored[l.Path]
		}
	}
	if _, err := at.resource.Compose(nil, values); err != nil {
		return err.Error()
	}
	if same, _ := at.resource.Compose(at.Section, values); !same.SameOptions(at.Section) {
		options := (uci.Change{Old: at.Section, New: same}).Options()
		return "that type would store " + strings.Join(options, " and ") + " in another form"
	}
	r := s.try(d)
	switch {
	case r == nil:
		return "that type does not allow its name, or one of its values"
	case plan.Meaning(at.pkg, at.resource, s.planner.Fresh(r)) != plan.Meaning(at.pkg, at.resource, public):
		return "that type would store it with another meaning"
	default:
		return ""
	}
}

// try returns the resource that a document gives once it is written and read, or nil if it is refused.
func (im *Importer) try(d *document) *resolve.Resource {
	lines := []string{d.id()}
	for _, l := range d.leaves {
		lines = append(lines, l.Path+"="+l.Canonical())
	}
	key := strings.Join(lines, "\n")
	if r, known := im.trials[key]; known {
		return r
	}
	im.trials[key] = nil
	text, err := model.Format(model.NewDocument("Layer", "trial"), d.node())
	if err != nil {
		return nil
	}
	repository := model.Load(model.TreeOf(map[string][]byte{"layer.yaml": text}))
	if manifests, err := resolve.New(repository).Resolve(im.host("trial")); err == nil {
		im.trials[key] = manifests[0].ByID[d.id()]
	}
	return im.trials[key]
}

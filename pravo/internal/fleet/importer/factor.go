package importer

import (
	"fmt"
	"path"
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// sharedPrecedence is the least that a layer of Factor has.
const sharedPrecedence = 900

// Shared returns the empty layer for what some hosts share. It takes the place of an earlier one for the same hosts,
// or for some of them, and never that of one which other hosts need.
func (im *Importer) Shared(hosts []string) *Layer {
	l := &Layer{precedence: sharedPrecedence, hosts: hosts}
	for n := 1; l.File == "" || !im.isFreeFor(l); n++ {
		l.name = "imported"
		if n > 1 {
			l.name = fmt.Sprint("imported.", n)
		}
		l.File = path.Join("shared", l.name, "layer.yaml")
	}
	for _, other := range im.repository.Layers {
		selectsOne := slices.ContainsFunc(hosts, func(name string) bool { return other.Selects(im.host(name)) })
		if selectsOne && other.At.File != l.File && other.Precedence < importedPrecedence-1 {
			l.precedence = max(l.precedence, other.Precedence+1)
		}
	}
	return l
}

func (im *Importer) isFreeFor(l *Layer) bool {
	for _, other := range im.repository.Layers {
		if other.Name != l.name && other.Dir() != path.Dir(l.File) {
			continue
		}
		isOutsider := func(h *model.Host) bool { return other.Selects(h) && !slices.Contains(l.hosts, h.Name) }
		return other.At.File == l.File && !slices.ContainsFunc(im.repository.Hosts, isOutsider)
	}
	return !slices.Contains(im.repository.Tree.Names, l.File)
}

// Factor moves into l, field by field, what all of some layers say.
func (l *Layer) Factor(layers []*Layer) {
	versions := map[string][]*document{}
	l.exclusive = layers[0].exclusive
	for _, own := range layers {
		l.exclusive = among(l.exclusive, own.exclusive)
		for _, d := range own.documents {
			versions[d.id()] = append(versions[d.id()], d)
		}
	}
	moved := map[string]bool{}
	for _, d := range layers[0].documents {
		if all := versions[d.id()]; len(all) == len(layers) {
			common := takeCommon(all)
			moved[d.id()] = common != nil
			l.add(common)
		}
	}
	for _, own := range layers {
		own.documents = slices.DeleteFunc(own.documents, func(d *document) bool {
			return moved[d.id()] && len(d.leaves) == 0 && d.adopts == ""
		})
		own.exclusive = slices.DeleteFunc(own.exclusive, func(name string) bool {
			return slices.Contains(l.exclusive, name)
		})
	}
}

// takeCommon takes out of the versions of a document what they all say, and returns that, or nil if it is nothing.
func takeCommon(versions []*document) *document {
	first := versions[0]
	inAll := func(holds func(*document) bool) bool {
		return !slices.ContainsFunc(versions, func(d *document) bool { return !holds(d) })
	}
	if !inAll(func(d *document) bool { return d.absent == first.absent }) {
		return nil
	}
	common := &document{kind: first.kind, name: first.name, absent: first.absent}
	for _, l := range first.leaves {
		if inAll(func(d *document) bool { return d.leaf(l.Path) != nil && d.leaf(l.Path).Same(l) }) {
			common.leaves = append(common.leaves, l)
		}
	}
	if inAll(func(d *document) bool { return d.adopts == first.adopts }) {
		common.adopts = first.adopts
	}
	if common.leaves == nil && common.adopts == "" && !inAll(func(d *document) bool { return len(d.leaves) == 0 }) {
		return nil
	}
	for _, d := range versions {
		d.leaves = slices.DeleteFunc(d.leaves, func(l *model.Leaf) bool { return common.leaf(l.Path) != nil })
		if common.adopts != "" {
			d.adopts = ""
		}
	}
	return common
}

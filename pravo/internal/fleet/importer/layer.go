package importer

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// A Layer is one that is to be written.
type Layer struct {
	// File is its path in the repository.
	File     string
	Warnings []string

	name       string
	precedence int
	hosts      []string
	exclusive  []string
	documents  []*document
}

// add passes over nil.
func (l *Layer) add(d *document) {
	if d == nil {
		return
	}
	l.documents = append(l.documents, d)
	if d.warning != "" {
		l.Warnings = append(l.Warnings, d.warning)
	}
}

// Text returns the content of its File.
func (l *Layer) Text() ([]byte, error) {
	nodes := []*yaml.Node{l.head()}
	for _, d := range l.documents {
		nodes = append(nodes, d.node())
	}
	return model.Format(nodes...)
}

func (l *Layer) head() *yaml.Node {
	n := model.NewDocument("Layer", l.name)
	put(n, model.Plain(strconv.Itoa(l.precedence)), "precedence")
	if len(l.hosts) == 1 {
		put(n, model.TextNode(l.hosts[0]), "match", "labels", model.HostLabel)
	} else {
		put(n, listNode(l.hosts, textNode), "match", "oneOf", model.HostLabel)
	}
	if len(l.exclusive) > 0 {
		put(n, listNode(l.exclusive, textNode), "exclusive")
	}
	return n
}

// Secrets returns the names of those that its documents refer to.
func (l *Layer) Secrets() (names []string) {
	for _, d := range l.documents {
		for _, leaf := range d.leaves {
			if leaf.Form == model.Secret {
				names = append(names, leaf.Text)
			}
		}
	}
	slices.Sort(names)
	return names
}

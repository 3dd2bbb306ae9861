package model

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/pravo/internal/escape"
)

// What a host no longer gets from a layer is removed from its router. This file finds the slips that would pass
// for such a wish: a document that is not read, and a layer that misses its hosts.

var (
	headKey = regexp.MustCompile(`(?i)^\x{feff}?(datum|type|desired)$`)
	// datumLine finds a document in text that is not well-formed.
	datumLine = regexp.MustCompile(`(?im)^[\s{\x{feff}\x{fffd}]*["']?datum["']?\s*[:=]\s*["']?` + Version)
	// nearlyYAML is a name such as rules.yaml.txt or rules.ymal.
	nearlyYAML = regexp.MustCompile(`(?i)(\.ya?ml\s*(\.txt)?|\.y[alm]{1,4}|[^.]yaml)$`)
)

// isDocument tells ours, even with a slip in it, from other YAML such as bindings.
func isDocument(n *yaml.Node) bool {
	switch n.Kind {
	case yaml.SequenceNode:
		return slices.ContainsFunc(n.Content, isDocument)
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := pair[0].Value, pair[1]
			if headKey.MatchString(key) || datumLine.MatchString(key) {
				return true
			}
			// It is indented under a key.
			if datum := member(value, "datum"); datum != nil && datum.Value == Version && !isExtension(key) {
				return true
			}
		}
		return false
	default:
		// Without spaces after its colons, a document is one text.
		return datumLine.MatchString(n.Value)
	}
}

// strayHosts finds the layers that name a host which is not declared.
func (r *Repository) strayHosts() (faults Faults) {
	var names []string
	for _, h := range r.Hosts {
		names = append(names, h.Name)
	}
	for _, l := range r.Layers {
		named := slices.Concat(l.oneOf[HostLabel], l.noneOf[HostLabel])
		if name, ok := l.labels[HostLabel]; ok {
			named = append(named, name)
		}
		for _, name := range named {
			if r.Host(name) == nil && len(faults) <= MaxFaults {
				faults.Add(l.At, "layer %s names host %s, which is not declared%s", l.Name, name, Suggest(name, names))
			}
		}
	}
	return faults
}

// Slips warns of what is allowed, but is more often a slip. A repository with faults has none, as those mislead.
// The sources are the files that documents name.
func (r *Repository) Slips(sources []string) []string {
	if len(r.Faults) > 0 {
		return nil
	}
	warnings := slices.Clone(r.tolerated)
	for _, l := range r.Layers {
		if !slices.ContainsFunc(r.Hosts, l.Selects) {
			warnings.Add(l.At, "layer %s selects no host, so no router keeps what it made%s", l.Name, r.whyNone(l))
		}
	}
	warnings = append(warnings, r.misspeltVars()...)
	for _, name := range r.Tree.Names {
		if IsYAML(name) || !nearlyYAML.MatchString(path.Base(name)) || slices.Contains(sources, name) {
			continue
		}
		if data, err := r.Tree.Read(name); err == nil && datumLine.Match(data) {
			warnings = append(warnings,
				escape.Line(name)+" has documents, but is not read, as its name does not end in .yaml or .yml")
		}
	}
	return warnings
}

// whyNone names the first label that the layer asks for and no host has, or is "".
func (r *Repository) whyNone(l *Layer) string {
	for _, key := range sortedKeys(l.labels) {
		values := map[string]bool{}
		for _, h := range r.Hosts {
			if value, ok := h.Labels[key]; ok {
				values[value] = true
			}
		}
		if wanted := l.labels[key]; !values[wanted] {
			return fmt.Sprintf(": none has %s=%s%s", key, wanted, Suggest(wanted, sortedKeys(values)))
		}
	}
	return ""
}

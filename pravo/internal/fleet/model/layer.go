package model

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Layer gives its resources to the hosts that it selects.
type Layer struct {
	Name       string
	Precedence int
	At         Position
	// Exclusive lists uci packages, and kinds, in which what no document declares is removed.
	Exclusive []string

	Matcher
	Resources map[string]*Document
}

// Dir is the directory of its resources, and of their sources.
func (l *Layer) Dir() string { return path.Dir(l.At.File) }

// A matcher selects the hosts for which every term holds.
type Matcher struct {
	labels        map[string]string
	oneOf, noneOf map[string][]string
	has, missing  []string
}

func (f *reader) readLayer(n *yaml.Node, name string) {
	members := f.members(n, "a Layer", "datum", "type", "name", "precedence", "match", "exclusive")
	terms := f.members(members["match"], "match", "labels", "oneOf", "noneOf", "has", "missing")
	l := &Layer{Name: name, Precedence: f.number(members["precedence"], "precedence"), At: f.at(n), Resources: map[string]*Document{}, Matcher: Matcher{
		labels: map[string]string{}, oneOf: map[string][]string{}, noneOf: map[string][]string{},
		has: f.texts(terms["has"], "has"), missing: f.texts(terms["missing"], "missing"),
	}}
	for key, value := range f.entries(terms["labels"], "labels") {
		l.labels[key.Value] = f.text(value, "label "+key.Value+" (for several, use oneOf)")
	}
	for term, into := range map[string]map[string][]string{"oneOf": l.oneOf, "noneOf": l.noneOf} {
		for key, value := range f.entries(terms[term], term) {
			into[key.Value] = f.texts(value, term+"."+key.Value)
		}
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(l.labels)), slices.Collect(maps.Keys(l.oneOf)), slices.Collect(maps.Keys(l.noneOf)), l.has, l.missing) {
		if strings.HasPrefix(key, "datum/") && key != HostLabel {
			f.fail(members["match"], "the only label that begins with datum/ is %s", HostLabel)
		}
	}
	if !resourceName.MatchString(name) {
		f.fail(n, "a name has up to 200 characters, and no [ or ]")
	}
	l.Exclusive = f.exclusive(members["exclusive"])
	f.layers = append(f.layers, l)
}

// exclusive tells a kind from a uci package by its capital.
func (f *reader) exclusive(n *yaml.Node) []string {
	names := f.texts(n, "exclusive")
	for _, name := range names {
		pkg, typ, hasType := strings.Cut(name, ".")
		k := Kinds()[name]
		switch {
		case k != nil && (k.Class == Section || k.Class == AuthorizedKey || k.Class == CronJob):
		case pkg == "uapi" || pkg == "apply-confirm":
			f.fail(n, "exclusive never covers package %s", pkg)
		case k != nil, !uci.ValidPackage(pkg), hasType && !uci.ValidType(typ), pkg[0] >= 'A' && pkg[0] <= 'Z':
			f.fail(n, "exclusive lists uci packages, types of section such as FirewallRule or firewall.rule, "+
				"AuthorizedKey and CronJob; not %q%s", name, Suggest(name, slices.Collect(maps.Keys(Kinds()))))
		}
	}
	return names
}

func (m *Matcher) Selects(h *Host) bool {
	has := func(key string) bool { _, ok := h.Labels[key]; return ok }
	for key, value := range m.labels {
		if !has(key) || h.Labels[key] != value {
			return false
		}
	}
	for key, values := range m.oneOf {
		if !has(key) || !slices.Contains(values, h.Labels[key]) {
			return false
		}
	}
	for key, values := range m.noneOf {
		if has(key) && slices.Contains(values, h.Labels[key]) {
			return false
		}
	}
	return !slices.ContainsFunc(m.has, func(key string) bool { return !has(key) }) && !slices.ContainsFunc(m.missing, has)
}

// why is for a host that the matcher selects.
func (m *Matcher) Why(h *Host) string {
	var terms []string
	for key, value := range m.labels {
		terms = append(terms, key+"="+value)
	}
	for key, values := range m.oneOf {
		terms = append(terms, fmt.Sprintf("%s=%s is one of %v", key, h.Labels[key], values))
	}
	for key, values := range m.noneOf {
		terms = append(terms, fmt.Sprintf("%s is none of %v", key, values))
	}
	for _, key := range m.has {
		terms = append(terms, "it has "+key)
	}
	for _, key := range m.missing {
		terms = append(terms, "it has no "+key)
	}
	slices.Sort(terms)
	return cmp.Or(strings.Join(terms, ", "), "it selects every host")
}

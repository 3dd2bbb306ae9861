package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// importedPrecedence is above that of any ordinary layer.
const importedPrecedence = 1000

// Import returns a running router's uci packages as a layer for its host, without their secrets. It writes nothing.
func (f *Fleet) Import(ctx context.Context, host string) (text []byte, warnings []string, _ error) {
	binding := f.Bindings[host]
	if binding == nil {
		return nil, nil, fmt.Errorf("host %s is unbound; give it a binding with --bindings", host)
	}
	router, err := f.connect(binding)
	if err != nil {
		return nil, nil, err
	}
	defer router.Close()
	w := &layerWriter{kinds: f.Repository.kinds, names: map[string]bool{}, modelled: map[string]bool{}}
	layer := put(NewDocument("Layer", "imported-"+host), plain(fmt.Sprint(importedPrecedence)), "precedence")
	w.add(put(layer, textNode(host), "match", "labels", hostLabel), nil)
	var packages []string
	for _, r := range resources.All() {
		packages = append(packages, r.Package)
	}
	for _, pkg := range slices.Compact(slices.Sorted(slices.Values(packages))) {
		if err := w.addPackage(ctx, router, pkg); client.Code(err) == "insufficient_scope" {
			w.warnings = append(w.warnings, fmt.Sprintf("package %s is left out, whole or in part: %v", pkg, err))
		} else if err != nil {
			return nil, nil, err
		}
	}
	text, err = Format(w.docs...)
	return text, w.warnings, err
}

// Format writes documents in one fixed style.
func Format(docs ...*yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, doc := range docs {
		if err := encoder.Encode(doc); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return text.Bytes(), err
}

type layerWriter struct {
	kinds    map[string]*kind
	docs     []*yaml.Node
	warnings []string
	// names are those in use, and modelled the sections that have a document, both as PACKAGE.NAME.
	names, modelled map[string]bool
}

func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ReplaceAll(text, "{{", literalBraces)}
}

func listNode(items []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, textNode(item))
	}
	return n
}

// put sets a value in a mapping, under keys that it adds as needed.
func put(n, value *yaml.Node, keys ...string) *yaml.Node {
	if n == nil {
		n = &yaml.Node{Kind: yaml.MappingNode}
	}
	if len(keys) > 1 && len(n.Content) > 0 && n.Content[len(n.Content)-2].Value == keys[0] {
		put(n.Content[len(n.Content)-1], value, keys[1:]...)
		return n
	} else if len(keys) > 1 {
		value = put(nil, value, keys[1:]...)
	}
	n.Content = append(n.Content, textNode(keys[0]), value)
	return n
}

// NewDocument returns the head that every document has.
func NewDocument(typ, name string) *yaml.Node {
	return put(put(put(nil, textNode(Version), "datum"), textNode(typ), "type"), textNode(name), "name")
}

func (w *layerWriter) add(doc *yaml.Node, secrets []string) {
	if w.docs = append(w.docs, doc); secrets != nil {
		doc.HeadComment = "Secrets that stay as the router has them, until given as {secret: NAME}: " + strings.Join(secrets, ", ")
	}
}

func marked(doc *yaml.Node, k *kind, pkg string, s section) *yaml.Node {
	if s.anonymous() && (k.resource == nil || !k.resource.Singleton()) {
		put(doc, textNode(k.fingerprint(pkg, s)), "adopts")
	}
	return doc
}

// leafOf returns nil for null.
func leafOf(path, value string) (*leaf, *yaml.Node) {
	l := &leaf{path: path, form: scalar, text: value}
	switch {
	case value == "null":
		return nil, nil
	case json.Unmarshal([]byte(value), &l.items) == nil:
		l.form, l.text = list, ""
		return l, listNode(l.items)
	case json.Unmarshal([]byte(value), &l.text) == nil:
		return l, textNode(l.text)
	default:
		return l, plain(value)
	}
}

func (w *layerWriter) addPackage(ctx context.Context, router *client.Client, pkg string) error {
	var paths []string
	seen := observation{}
	for _, r := range resources.OfPackage(pkg) {
		path := storedPath("/" + r.Path)
		paths = append(paths, path)
		listing, err := observe(ctx, router, []string{path})
		// A token may be older than a later resource.
		if err != nil && (!r.Later || client.Code(err) != "insufficient_scope") {
			return err
		}
		maps.Copy(seen, listing)
	}
	// Raw goes last, as a token may lack it; but its names must be known first.
	raw, rawErr := observe(ctx, router, []string{storedPath("/raw/" + pkg)})
	all := raw.sections(storedPath("/raw/" + pkg))
	for _, s := range all {
		w.names[pkg+"."+s.text("id")] = true
	}
	for i, r := range resources.OfPackage(pkg) {
		var order []string
		for _, s := range seen.sections(paths[i]) {
			if s.text("community") != "" { // a secret, but one that its type cannot do without, nor take from a binding
				w.modelled[pkg+"."+s.text("id")], w.warnings = true, append(w.warnings, fmt.Sprintf("%s.%s is left out, as it holds an SNMP community", pkg, s.text("id")))
			} else if name, ok := w.addCurated(w.kinds[TypeName(r.TypeName())], s); ok {
				w.modelled[pkg+"."+s.text("id")], order = true, append(order, name)
			}
		}
		if r.Ordered && len(order) > 1 {
			w.add(put(NewDocument(TypeName(r.TypeName())+"Order", "imported"), listNode(order), "desired", "ids"), nil)
		}
	}
	for _, s := range all {
		if !w.modelled[pkg+"."+s.text("id")] {
			w.addRaw(pkg, s)
		}
	}
	return rawErr
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor makes up the name of an anonymous section from its label or its type.
func (w *layerWriter) nameFor(pkg, typ string, s section) string {
	if !s.anonymous() && !uci.LooksAnonymous(s.text("id")) {
		return s.text("id")
	}
	stem := strings.Trim(notInName.ReplaceAllString(strings.ToLower(cmp.Or(s.text("name"), s.text("description"), typ)), "_"), "_")
	if stem = stem[:min(len(stem), 26)]; !resources.GivenID.Valid(stem) || uci.LooksAnonymous(stem) {
		stem = "s_" + stem
	}
	name := stem
	for n := 2; w.names[pkg+"."+name]; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	w.names[pkg+"."+name] = true
	return name
}

// addCurated is false for a section that holds what its type would refuse.
func (w *layerWriter) addCurated(k *kind, s section) (name string, ok bool) {
	r := &Resource{Name: "main", kind: k, fields: map[string]*setting{}, docs: []*document{{}}}
	if !k.resource.Singleton() {
		r.Name = w.nameFor(k.resource.Package, k.resource.Type, s)
	}
	doc := NewDocument(k.name, r.Name)
	var found faults
	var secrets []string
	for _, f := range k.resource.Fields {
		if s.member("has_"+f.Name) == "true" {
			secrets = append(secrets, f.Name)
		}
		if l, n := leafOf(f.Name, s.member(f.Name)); l != nil && k.fields[f.Name] != nil && r.fields[f.NameOf()] == nil {
			k.check(l, &found)
			r.fields[f.Name] = &setting{leaf: l}
			put(doc, n, append([]string{"desired"}, strings.Split(f.Name, ".")...)...)
		}
	}
	if r.check(&found); found != nil {
		return "", false
	}
	w.add(marked(doc, k, "", s), secrets)
	return r.Name, true
}

func isSecretOption(pkg string, s section, option string) bool {
	return resources.Raw(pkg).IsSecret(s.text(".type"), option, s.member(option)) || resources.Raw("").IsSecret("", option, "") || s.text(option) == resources.Mask
}

func (w *layerWriter) addRaw(pkg string, s section) {
	id := w.nameFor(pkg, s.text(".type"), s)
	doc := NewDocument("UciSection", pkg+"."+id)
	for _, pair := range [][2]string{{"package", pkg}, {"type", s.text(".type")}, {"id", id}} {
		put(doc, textNode(pair[1]), "desired", pair[0])
	}
	var secrets []string
	for _, option := range s.options() {
		if _, n := leafOf(option, s.member(option)); isSecretOption(pkg, s, option) {
			secrets = append(secrets, option)
		} else if n != nil {
			put(doc, n, "desired", "options", option)
		}
	}
	w.add(marked(doc, w.kinds["UciSection"], pkg, s), secrets)
}

package bindfile

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The edits here need not be right for all that YAML allows, since their result is parsed and compared.
// Each returns nil if it has made something that does not parse.

// A splice puts text in the place of a range of bytes.
type splice struct {
	from, to int
	text     string
}

func (t *text) spliced(splices ...splice) *text {
	slices.SortFunc(splices, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
	var data []byte
	at := 0
	for _, s := range splices {
		if s.from < at || s.to < s.from {
			return nil
		}
		data = append(data, t.data[at:s.from]...)
		data = append(data, strings.ReplaceAll(s.text, "\n", t.newline())...)
		at = s.to
	}
	next, _ := parse(t.file, append(data, t.data[at:]...))
	return next
}

func (t *text) newline() string {
	if line, _, _ := bytes.Cut(t.data, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		return "\r\n"
	}
	return "\n"
}

func (t *text) edited(host string, members []Member) *text {
	kept := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Value == "" })
	removed := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Value != "" })
	if t.members(host) == nil {
		return t.added(host, kept)
	}
	// Removals come last, so that the map is never empty.
	for _, m := range slices.Concat(kept, removed) {
		if t == nil || t.members(host)[m.Name] == m.Value {
			continue
		}
		t = t.changed(host, m).sparing(t, host, m.Name)
	}
	return t
}

// written returns the value of a key of the file as it is written. It is nil for one that comes from a merge key.
func (t *text) written(name string) *yaml.Node {
	for _, root := range t.roots {
		if _, value := find(root.Content, name); value != nil {
			return value
		}
	}
	return nil
}

func (t *text) changed(host string, m Member) *text {
	binding := t.written(host)
	if binding == nil {
		return nil
	}
	key, value := find(binding.Content, m.Name)
	if m.Value != "" || key == nil {
		return t.spliced(t.setting(binding, m))
	}
	// A null stays where the member's anchor is needed, or where an inherited value would show.
	next := t.spliced(t.removal(binding, key, value))
	if next == nil || next.members(host)[m.Name] != "" {
		return t.spliced(t.setting(binding, m))
	}
	return next
}

// sparing writes the old value of a member into each entry that has inherited the host's new one.
func (t *text) sparing(old *text, host, name string) *text {
	if t == nil || len(t.meant) != len(old.meant) {
		return nil
	}
	var splices []splice
	for i := 0; i < len(t.meant); i += 2 {
		other, was := t.meant[i].Value, valueOf(old.meant[i+1], name)
		if other == host || valueOf(t.meant[i+1], name) == was {
			continue
		}
		binding := t.written(other)
		if binding == nil {
			return nil
		}
		splices = append(splices, t.setting(binding, Member{name, was}))
	}
	if splices == nil {
		return t
	}
	return t.spliced(splices...)
}

// setting gives a map a member of its own.
func (t *text) setting(binding *yaml.Node, m Member) splice {
	if binding.Kind == yaml.AliasNode {
		merge := "{<<: *" + binding.Value + ", " + pair(m, false) + "}"
		return splice{t.start(binding), t.end(binding), merge}
	}
	key, value := find(binding.Content, m.Name)
	switch {
	case key == nil:
		return t.insertion(binding, m)
	case isBlank(value):
		return splice{t.end(key), t.skip(t.end(key), " \t:"), ": " + scalar(m.Value, false)}
	default:
		quoted := isQuoted(key) || isQuoted(value)
		return splice{t.start(value), t.end(value), scalar(m.Value, quoted)}
	}
}

// insertion puts a member after the last one whose value is a word, or else first.
func (t *text) insertion(binding *yaml.Node, m Member) splice {
	if len(binding.Content) == 0 {
		at := t.skip(t.start(binding), "{")
		return splice{at, at, pair(m, false)}
	}
	first := binding.Content[0]
	text := pair(m, isQuoted(first))
	at := t.offset(first)
	var last *yaml.Node
	for pair := range slices.Chunk(binding.Content, 2) {
		if isWord(pair[1]) {
			last = pair[1]
		}
	}
	switch {
	case isFlow(binding) && last == nil:
		return splice{at, at, text + ", "}
	case isFlow(binding):
		return splice{t.end(last), t.end(last), ", " + text}
	case last == nil:
		return splice{at, at, text + "\n" + indentOf(first)}
	default:
		at = t.lineEnd(t.end(last))
		return splice{at, at, "\n" + indentOf(first) + text}
	}
}

func (t *text) removal(binding, key, value *yaml.Node) splice {
	from, to := t.offset(key), t.end(value)
	if !isFlow(binding) {
		return splice{t.lineEnd(t.lines[max(key.Line-2, 0)]), t.lineEnd(to), ""}
	}
	if after := t.skip(to, spaces); t.has(after, ",") {
		return splice{from, t.skip(after+1, spaces), ""}
	}
	return splice{len(bytes.TrimRight(t.data[:from], spaces+",")), to, ""}
}

// added puts a new binding at the end of the file, in the manner of the last one. In braces, it comes first.
func (t *text) added(host string, members []Member) *text {
	root := new(yaml.Node)
	if len(t.roots) > 0 {
		root = t.roots[len(t.roots)-1]
	}
	if isFlow(root) {
		return t.addedInBraces(root, host, members)
	}
	outer, entry := "", scalar(host, false)+":"
	last := new(yaml.Node)
	if n := len(root.Content); n > 0 {
		outer, last = indentOf(root.Content[0]), root.Content[n-1]
	}
	inner := outer + "  "
	if last.Kind == yaml.MappingNode && !isFlow(last) {
		inner = indentOf(last.Content[0])
	}
	if last.Kind == yaml.MappingNode && isFlow(last) {
		entry += " {" + pairs(members, false, ", ") + "}\n"
	} else {
		entry += "\n" + inner + pairs(members, false, "\n"+inner) + "\n"
	}

	end, newline := len(t.data), ""
	if end > t.lines[len(t.lines)-1] {
		newline = "\n"
	}
	if next := t.spliced(splice{end, end, newline + outer + entry}); next != nil {
		return next
	}
	// The last document has been closed.
	return t.spliced(splice{end, end, newline + "---\n" + outer + entry})
}

// addedInBraces keeps a file that is JSON so.
func (t *text) addedInBraces(root *yaml.Node, host string, members []Member) *text {
	quoted := len(root.Content) == 0 || isQuoted(root.Content[0])
	entry := scalar(host, quoted) + ": {" + pairs(members, quoted, ", ") + "}"
	if len(root.Content) == 0 {
		at := t.skip(t.start(root), "{")
		return t.spliced(splice{at, at, entry})
	}
	first := root.Content[0]
	at := t.offset(first)
	return t.spliced(splice{at, at, entry + ",\n" + indentOf(first)})
}

func indentOf(key *yaml.Node) string { return strings.Repeat(" ", key.Column-1) }

func pairs(members []Member, quoted bool, separator string) string {
	var all []string
	for _, m := range members {
		all = append(all, pair(m, quoted))
	}
	return strings.Join(all, separator)
}

func pair(m Member, quoted bool) string {
	return scalar(m.Name, quoted) + ": " + scalar(m.Value, quoted)
}

// plain is what needs no quotes, in a block or in braces.
var plain = regexp.MustCompile(`^[A-Za-z0-9/]([A-Za-z0-9/._:@+=-]*[A-Za-z0-9/=])?$`)

// scalar also quotes what another program would take for a number, such as a token that has only digits.
func scalar(value string, quoted bool) string {
	asRead := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	switch {
	case value == "":
		return "null"
	case quoted || !plain.MatchString(value) || asRead.ShortTag() != "!!str":
		return strconv.Quote(value)
	default:
		return value
	}
}

package model

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Values are read as they are written, and typed by their fields. So YAML
// never decides that 0640 is a number, or that no is false.

// A yamlFile reads the nodes of one file, and gathers its faults.
type yamlFile struct {
	file   string
	faults Faults
	// private keeps the file's keys out of its faults.
	private bool
	// aliased is the bytes that aliases have expanded to, in this file and in those of the tree before it.
	aliased   int
	overLimit bool
}

func (f *yamlFile) at(n *yaml.Node) Position { return Position{File: f.file, Line: n.Line} }

func (f *yamlFile) fail(n *yaml.Node, format string, args ...any) {
	f.faults.Add(f.at(n), format, args...)
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// documents leaves out the empty ones. The rest have no aliases, and no merge keys.
func (f *yamlFile) documents(data []byte) (all []*yaml.Node) {
	for _, meant := range f.parse(data) {
		if !isNull(meant) {
			all = append(all, meant)
		}
	}
	return all
}

// parse yields the root of each document as it is written, and with its aliases and merge keys expanded.
func (f *yamlFile) parse(data []byte) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(written, meant *yaml.Node) bool) {
		if countMarks(data) > maxMarks {
			start := Position{File: f.file, Line: 1}
			f.faults.Add(start, "it has more than %d of the marks , : [ { ? and -; split it", maxMarks)
			return
		}
		if !f.checkEncoding(data) {
			return
		}
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		for {
			var doc yaml.Node
			err := decoder.Decode(&doc)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				f.failToParse(err, data)
				return
			}
			meant := f.expand(doc.Content[0], 0, false)
			if f.overLimit || !yield(doc.Content[0], meant) {
				return
			}
		}
	}
}

func (f *yamlFile) failToParse(err error, data []byte) {
	const advice = `Indent with spaces, and quote a value that begins with one of * & ! % @ { [ or holds ": "`
	at := Position{File: f.file, Line: 1}
	if found := yamlError.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
		at.Line, _ = strconv.Atoi(found[1]) // they are digits
	}
	message := yamlError.ReplaceAllString(err.Error(), "")
	if rest, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		before, _, _ := bytes.Cut(data, []byte("*"+name))
		at.Line = 1 + bytes.Count(before, []byte("\n"))
		message = "unknown anchor" // its name may be the start of a secret
	}
	f.faults.Add(at, "%s. %s", message, advice)
}

func (f *yamlFile) expand(n *yaml.Node, depth int, viaAlias bool) *yaml.Node {
	if !f.admits(n, depth, viaAlias) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: n.Line}
	}
	if n.Kind == yaml.AliasNode {
		return f.expand(n.Alias, depth+1, true)
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") || n.Tag == "!!binary" {
		f.fail(n, "YAML takes what begins with ! for a tag; put the value in quotes")
	}
	if len(n.Content) == 0 {
		return n
	}
	expanded := *n
	expanded.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		expanded.Content[i] = f.expand(child, depth+1, viaAlias)
	}
	if n.Kind == yaml.MappingNode && !f.overLimit {
		expanded.Content = f.merged(expanded.Content)
	}
	return &expanded
}

// merged takes keys and values in turn. A key of its own wins over one from "<<".
func (f *yamlFile) merged(content []*yaml.Node) (pairs []*yaml.Node) {
	var inherited []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind != yaml.ScalarNode:
			f.fail(key, `a value that begins with {{ needs quotes, as in "{{ host }}"`)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			inherited = append(inherited, value.Content...)
		case key.Tag == "!!merge":
			inherited = append(inherited, value)
		case seen[key.Value] && f.private:
			f.fail(key, "a key is given twice")
		case seen[key.Value]:
			f.fail(key, "%s is given twice; is a --- missing between two documents?", key.Value)
		default:
			seen[key.Value] = true
			pairs = append(pairs, pair...)
		}
	}
	for _, from := range inherited {
		for key, value := range f.entries(from, "<<") {
			if !seen[key.Value] {
				seen[key.Value] = true
				pairs = append(pairs, key, value)
			}
		}
	}
	return pairs
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// isBlank is true of a null that was not written out, and so is most likely a slip.
func isBlank(n *yaml.Node) bool { return n != nil && isNull(n) && n.Value == "" }

// quoteIt is the usual cure for a blank.
const quoteIt = "write a space after its colon, and put a value in quotes if it begins with # or holds a comma"

// isExtension is true of a key that is passed over, so that it can hold anchors.
func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }

// member returns nil unless the node is a map with that key.
func member(n *yaml.Node, name string) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return nil
}

// entries takes null for the empty map.
func (f *yamlFile) entries(n *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if isNull(n) {
			return
		}
		if n.Kind != yaml.MappingNode {
			f.fail(n, "%s must be a map", what)
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// members refuses other keys, but for extensions.
func (f *yamlFile) members(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	all := map[string]*yaml.Node{}
	for key, value := range f.entries(n, what) {
		all[key.Value] = value
		switch {
		case slices.Contains(known, key.Value):
		case f.private && isBlank(value):
			f.fail(key, "%s has a key without a value; %s", what, quoteIt)
		case isExtension(key.Value):
		case f.private:
			f.fail(key, "%s takes only %s%s", what, strings.Join(known, ", "), Suggest(key.Value, known))
		default:
			f.fail(key, "%s has no field %s%s", what, key.Value, Suggest(key.Value, known))
		}
	}
	return all
}

// text is "" for null.
func (f *yamlFile) text(n *yaml.Node, what string) string {
	if isNull(n) {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		f.fail(n, "%s must be a single value", what)
	}
	return n.Value
}

// texts takes a single value for a list of one.
func (f *yamlFile) texts(n *yaml.Node, what string) []string {
	items := []string{}
	switch {
	case isNull(n):
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			items = append(items, f.text(item, "each item of "+what))
			if isNull(item) {
				f.fail(item, "%s has an empty item; if it is the word null or ~, put it in quotes", what)
			}
		}
	default:
		items = append(items, f.text(n, what))
	}
	return items
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}

func (f *yamlFile) flag(n *yaml.Node, what string) bool {
	value, ok := parseBool(f.text(n, what))
	if !ok && !isNull(n) {
		f.fail(n, "%s must be true or false", what)
	}
	return value
}

// ParseInt refuses 010, which some read as 8.
func ParseInt(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

const wantDecimal = "must be a whole number in decimal, without a leading zero"

func (f *yamlFile) number(n *yaml.Node, what string) int {
	value, ok := ParseInt(f.text(n, what))
	if !ok && !isNull(n) {
		f.fail(n, "%s %s", what, wantDecimal)
	}
	return int(value)
}

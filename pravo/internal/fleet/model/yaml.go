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

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Values are read as they are written, and typed by the provider's definitions. So YAML
// never decides that 0640 is a number, or that no is false.

// A yamlFile reads the nodes of one file, and gathers its faults.
type yamlFile struct {
	file   string
	faults Faults
	// aliased is the bytes that aliases have expanded to, in this file and in those of the tree before it.
	aliased   int
	overLimit bool
}

func (f *yamlFile) at(n *yaml.Node) Position { return Position{f.file, n.Line} }

func (f *yamlFile) fail(n *yaml.Node, format string, args ...any) {
	f.faults.Add(f.at(n), format, args...)
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// documents leaves out the empty ones. The rest have no aliases, and no merge keys.
func (f *yamlFile) documents(data []byte) (all []*yaml.Node) {
	if countMarks(data) > maxMarks {
		f.faults.Add(Position{f.file, 1}, "it has more than %d of the marks , : [ { ? and -; split it", maxMarks)
		return nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			f.failToParse(err, data)
			return all
		}
		n := f.expand(doc.Content[0], 0, false)
		if f.overLimit {
			return all
		}
		if !isNull(n) {
			all = append(all, n)
		}
	}
}

func (f *yamlFile) failToParse(err error, data []byte) {
	line, message := 1, yamlError.ReplaceAllString(err.Error(), "")
	if found := yamlError.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
		line, _ = strconv.Atoi(found[1])
	} else if name, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		name, _, _ = strings.Cut(name, "'")
		before, _, _ := bytes.Cut(data, []byte("*"+name))
		line, message = 1+bytes.Count(before, []byte("\n")), "unknown anchor" // its name may be the start of a secret
	}
	f.faults.Add(Position{f.file, line}, "%s. Indent with spaces, and quote a value that begins with one of * & ! %% @ { [ or holds \": \"", message)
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
		case seen[key.Value]:
			f.fail(key, "%s is given twice; is a --- missing between two documents?", key.Value)
		default:
			seen[key.Value], pairs = true, append(pairs, pair...)
		}
	}
	for _, from := range inherited {
		for key, value := range f.entries(from, "<<") {
			if !seen[key.Value] {
				seen[key.Value], pairs = true, append(pairs, key, value)
			}
		}
	}
	return pairs
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// entries takes null for the empty map.
func (f *yamlFile) entries(n *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if isNull(n) {
			return
		} else if n.Kind != yaml.MappingNode {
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

// members refuses other keys, but for those that begin with x-, which can hold anchors.
func (f *yamlFile) members(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	all := map[string]*yaml.Node{}
	for key, value := range f.entries(n, what) {
		if all[key.Value] = value; !slices.Contains(known, key.Value) && !strings.HasPrefix(key.Value, "x-") {
			f.fail(key, "%s has no field %s%s", what, key.Value, Suggest(key.Value, known))
		}
	}
	return all
}

// text is "" for null.
func (f *yamlFile) text(n *yaml.Node, what string) string {
	if isNull(n) {
		return ""
	} else if n.Kind != yaml.ScalarNode {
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
			if items = append(items, f.text(item, "each item of "+what)); isNull(item) {
				f.fail(item, "%s has an empty item; if it is the word null or ~, put it in quotes", what)
			}
		}
	default:
		items = append(items, f.text(n, what))
	}
	return items
}

func parseBool(text string) (value, ok bool) {
	i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text))
	return i >= 0 && i < 3, i >= 0
}

func (f *yamlFile) flag(n *yaml.Node, what string) bool {
	value, ok := parseBool(f.text(n, what))
	if !ok && !isNull(n) {
		f.fail(n, "%s must be true or false", what)
	}
	return value
}

// parseInt refuses 010, which some read as 8.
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

// suggest names the candidate that a misspelt word most likely means.
func Suggest(word string, candidates []string) string {
	best, least := "", min(3, len(word)/2+1)
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(c), nil); d < least || strings.HasSuffix(c, "."+word) && least > 0 {
			best, least = c, min(d, least-1)
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

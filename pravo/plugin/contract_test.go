package plugin

import (
	"encoding/json"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

func TestKeeps(t *testing.T) {
	a, b, unknown, null := cty.StringVal("a"), cty.StringVal("b"), cty.UnknownVal(cty.String), cty.NullVal(cty.String)
	list := func(items ...cty.Value) cty.Value { return cty.ListVal(items) }
	set := func(items ...cty.Value) cty.Value { return cty.SetVal(items) }
	entry := func(key string, v cty.Value) cty.Value { return cty.MapVal(map[string]cty.Value{key: v}) }
	for name, c := range map[string]struct {
		planned, now cty.Value
		want         bool
	}{
		"the same":               {a, a, true},
		"another":                {a, b, false},
		"lost":                   {a, null, false},
		"gained":                 {null, a, false},
		"no longer known":        {a, unknown, false},
		"now known":              {unknown, a, true},
		"now known to be null":   {unknown, null, true},
		"promised not to be":     {unknown.RefineNotNull(), null, false},
		"anything":               {cty.DynamicVal, list(a), true},
		"list filled in":         {list(a, unknown), list(a, b), true},
		"list changed":           {list(a, unknown), list(b, b), false},
		"list longer":            {list(unknown), list(a, b), false},
		"map filled in":          {entry("k", unknown), entry("k", a), true},
		"map with another key":   {entry("k", unknown), entry("l", a), false},
		"set filled in":          {set(a, unknown), set(a, b), true},
		"set shrunk":             {set(a, unknown), set(a), true},
		"set lost what it knew":  {set(a, unknown), set(b), false},
		"set larger":             {set(unknown), set(a, b), false},
		"empty is not null":      {cty.ListValEmpty(cty.String), cty.NullVal(cty.List(cty.String)), false},
		"a number, another size": {cty.NumberFloatVal(0.1), cty.MustParseNumberVal("0.1"), true},
	} {
		if got := keeps(c.planned, c.now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

const sampleSchema = `{"attributes": {
	"plain": {"type": "string", "optional": true},
	"either": {"type": "string", "optional": true, "computed": true},
	"rule": {"block": true, "optional": true, "nesting": "list", "nested": {"attributes": {
		"port": {"type": "number", "optional": true}, "next": {"type": "number", "computed": true}
	}}},
	"peers": {"optional": true, "computed": true, "nesting": "map", "nested": {"attributes": {
		"key": {"type": "string", "optional": true}, "seen": {"type": "string", "computed": true}
	}}},
	"facts": {"computed": true, "nesting": "single", "nested": {"attributes": {
		"key": {"type": "string", "optional": true}
	}}}
}}`

// sample returns a schema, and a parser of its objects.
func sample(t *testing.T) (*Schema, func(string) cty.Value) {
	s := new(Schema)
	if err := json.Unmarshal([]byte(sampleSchema), s); err != nil {
		t.Fatal(err)
	}
	return s, func(text string) cty.Value {
		v, err := ctyjson.Unmarshal([]byte(text), s.Type())
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestCheckPlan(t *testing.T) {
	s, parse := sample(t)
	for name, c := range map[string]struct {
		prior, config, planned string
		valid                  bool
	}{
		"computed":            {`null`, `{}`, `{"either": "x", "facts": {"key": "x"}}`, true},
		"not computed":        {`null`, `{}`, `{"plain": "x"}`, false},
		"overridden":          {`null`, `{"either": "x"}`, `{"either": "y"}`, false},
		"the prior spelling":  {`{"plain": "X"}`, `{"plain": "x"}`, `{"plain": "X"}`, true},
		"not removed":         {`{"plain": "x"}`, `{}`, `{"plain": "x"}`, false},
		"no blocks, as null":  {`null`, `{"rule": []}`, `{}`, true},
		"computed in a block": {`null`, `{"rule": [{"port": 1}]}`, `{"rule": [{"port": 1, "next": 2}]}`, true},
		"changed in a block":  {`null`, `{"rule": [{"port": 1}]}`, `{"rule": [{"port": 2}]}`, false},
		"another block":       {`null`, `{"rule": [{"port": 1}]}`, `{"rule": [{"port": 1}, {}]}`, false},
		"computed in a map":   {`null`, `{"peers": {"a": {}}}`, `{"peers": {"a": {"seen": "now"}}}`, true},
		"another key":         {`null`, `{"peers": {"a": {}}}`, `{"peers": {"b": {}}}`, false},
	} {
		if err := s.checkPlan(parse(c.prior), parse(c.config), parse(c.planned), false); (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestProposeKeepsOnlyWhatWasComputed(t *testing.T) {
	s, parse := sample(t)
	for prior, want := range map[string]string{
		`{"plain": "x", "either": "y"}`:                `{"either": "y"}`,
		`{"peers": {"a": {"seen": "now"}}}`:            `{"peers": {"a": {"seen": "now"}}}`,
		`{"peers": {"a": {"seen": "now", "key": ""}}}`: `{}`,
		`{"facts": {"key": "x"}}`:                      `{"facts": {"key": "x"}}`,
	} {
		if got := s.Propose(parse(prior), parse(`{}`)); !got.RawEquals(parse(want)) {
			t.Errorf("from %s it proposes %#v", prior, got)
		}
	}
}

package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
)

// A task is an engine.Task with its CUE.
type task struct {
	*engine.Task
	*place
	source, formerly string
	// alias is the provider struct that this one refers to.
	alias *task

	// fixed is the configuration, with null for the attributes in refs.
	fixed cty.Value
	// refs has the attributes that refer to other tasks.
	refs map[string]found
	// wanted is the attributes that other tasks refer to; "" stands for all.
	wanted map[string]bool
	// ephemeral is the attributes that hold ephemeral values.
	ephemeral []string
}

var modes = map[string]engine.Mode{
	"provider":       engine.Provider,
	"resource":       engine.Managed,
	"data":           engine.Data,
	"ephemeral":      engine.Ephemeral,
	"call":           engine.Call,
	"output":         engine.Output,
	"env":            engine.Env,
	"secret_env":     engine.SecretEnv,
	"remote_outputs": engine.RemoteOutputs,
}

func textOf(v cue.Value, name string) string {
	text, _ := field(v, name).String() // "" is refused where it matters
	return text
}

// NameOf is the last part of an address, without quotes.
func NameOf(path []cue.Selector) string {
	name := path[len(path)-1].String()
	if unquoted, err := strconv.Unquote(name); err == nil {
		return unquoted
	}
	return name
}

func (r *Root) addTask(p *place) error {
	t := &task{place: p, refs: map[string]found{}, source: textOf(p.value, "$source"), Task: &engine.Task{
		Addr: p.addr, Name: NameOf(p.path), Mode: modes[textOf(p.value, "$kind")], Type: textOf(p.value, "$type"),
	}}
	if t.Mode == "" {
		return r.errorAt(p.value, "%s has a $kind that pravo does not know", p.addr)
	}
	for selector, member := range members(p.value) {
		if !strings.HasPrefix(selector.String(), "$") && holdsTask(member) {
			return r.errorAt(member, "%s holds another struct with a $kind; refer to that one's attributes instead",
				join(p.addr, step(selector)))
		}
	}
	t.Schema = builtinSchemas()[t.Mode]
	p.task = t
	r.tasks = append(r.tasks, t)
	return cmp.Or(
		r.decodeStrictly(field(p.value, "$lifecycle"), &t.Lifecycle),
		r.decodeStrictly(field(p.value, "$import"), &t.Import),
		r.addMove(p, false),
	)
}

// builtinSchemas are those of the tasks that no provider describes.
var builtinSchemas = sync.OnceValue(func() map[engine.Mode]*plugin.Schema {
	type attributes = map[string]*plugin.Attribute
	text, anything := &cty.String, &cty.DynamicPseudoType
	return map[engine.Mode]*plugin.Schema{
		engine.Output: {Attributes: attributes{
			"value":     {Plain: anything, Required: true},
			"sensitive": {Plain: &cty.Bool, Optional: true},
		}},
		engine.Call: {Attributes: attributes{
			"args":   {Plain: anything, Optional: true},
			"result": {Plain: anything, Computed: true},
		}},
		engine.RemoteOutputs: {Attributes: attributes{
			"state":   {Plain: anything, Required: true},
			"outputs": {Plain: anything, Computed: true},
		}},
		engine.SecretEnv: {Attributes: attributes{
			"name":  {Plain: text, Required: true},
			"value": {Plain: text, Computed: true, Sensitive: true},
		}},
		engine.Env: {Attributes: attributes{
			"name":    {Plain: text, Required: true},
			"default": {Plain: text, Optional: true},
			"value":   {Plain: text, Computed: true},
		}},
	}
})

func (r *Root) checkLifecycle(t *task) error {
	for _, name := range t.Lifecycle.IgnoreChanges {
		if name != "*" && !slices.Contains(t.Schema.Names(), name) {
			return r.errorAt(field(t.value, "$lifecycle"), "%s: ignore_changes names %s, which is no attribute of %s",
				t.Addr, name, t.Type)
		}
	}
	return nil
}

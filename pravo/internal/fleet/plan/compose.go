package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// compatVersion describes the device's flash, so no manifest that is silent on it removes it.
const compatVersion = "compat_version"

// A composition is what a resource makes of one section. Hosts share it, so it must not be changed.
type composition struct {
	next *uci.Section
	// set is the edit of the options, and fields the same in the document's terms.
	set    map[string]transact.Value
	fields []FieldChange
	from   []string
	// was and print are those of the declared options before and after.
	was, print string
	// asImported means that the section says what its document said when it was imported.
	asImported bool
	// undeclared are the options that stay although the resource does not name them.
	undeclared []uci.Option
	err        error
}

// A draft is all that decides a composition.
type draft struct {
	*declaration
	r *resolve.Resource
	// old is nil for a new section. Its secrets are revealed where they are known to be the wanted ones.
	old *uci.Section
	// owned are the options that the fleet has set before.
	owned []string
	// whole means that the document says all of the section. Of one that was taken over by its name, it does not.
	whole, exclusive bool
	// secrets are the wanted ones, by path.
	secrets map[string][]string
	// wereSecret are the options that held a secret at the last apply, which the router may not know for one.
	wereSecret []string
}

type compositionKey struct {
	r    *resolve.Resource
	rest string
}

func (planner *Planner) compose(d draft) *composition {
	if len(d.declaration.secrets)+len(d.wereSecret) > 0 {
		return d.compose()
	}
	b := appendWords(nil, d.owned...)
	b = strconv.AppendBool(strconv.AppendBool(b, d.whole), d.exclusive)
	if d.old != nil {
		b = appendWords(b, d.old.Type)
		for _, o := range d.old.Options {
			b = appendOption(b, o)
		}
	}
	key := compositionKey{d.r, string(b)}
	if known, ok := planner.compositions.Load(key); ok {
		return known.(*composition)
	}
	c := d.compose()
	planner.compositions.Store(key, c)
	return c
}

func (d draft) compose() *composition {
	pkg := d.r.Package()
	fields, options := maps.Clone(d.fields), slices.Clone(d.options)
	for path, value := range d.secrets {
		if d.r.Kind.Fields[path] != nil {
			fields[path] = value
		} else {
			list := d.r.Fields[path].Form == model.List || IsListOption(pkg, typeOf(d.r), optionOf(d.r, path))
			options = append(options, uci.Option{Name: optionOf(d.r, path), Values: value, List: list})
		}
	}
	if d.old != nil {
		options = append(d.unset(fields), options...)
	}
	c := &composition{set: map[string]transact.Value{}}
	c.next, c.err = build(d.r, d.old, fields, options)
	for _, name := range (uci.Change{Old: d.old, New: c.next}).Options() {
		o, _ := c.next.Option(name)
		c.set[name] = transact.ValueOf(o)
	}
	c.fields = describeSection(d.r.Kind, pkg, d.old, c.next, d.hiddenOptions())
	c.from = layersOf(d.r, c.fields)
	c.print = printOf(pkg, c.next, without(d.set, d.secretOptions()))
	if d.old != nil {
		c.was = printOf(pkg, d.old, without(d.owned, d.hiddenOptions()))
	}
	c.asImported = d.r.Adopts != "" && Fingerprint(pkg, resourceOf(d.r), c.next) == d.r.Adopts
	for _, o := range c.next.Options {
		if _, edited := c.set[o.Name]; !slices.Contains(d.set, o.Name) && !edited {
			c.undeclared = append(c.undeclared, o)
		}
	}
	return c
}

func (d draft) secretOptions() (options []string) {
	for _, path := range d.declaration.secrets {
		options = append(options, optionOf(d.r, path))
	}
	return options
}

// hiddenOptions are those that take a secret or have held one, whatever they are named.
func (d draft) hiddenOptions() []string { return append(d.secretOptions(), d.wereSecret...) }

func without(options, secret []string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(name string) bool { return slices.Contains(secret, name) })
}

// unset adds to fields those that go from the old section, and returns the other options that do. Even a whole section
// keeps its secrets, and what its document may have been written without knowing: later fields and extra.
func (d draft) unset(fields resources.Values) (options []uci.Option) {
	undeclared := d.old.Options
	if r := resourceOf(d.r); r != nil {
		proto := cmp.Or(d.old.Get("proto"), "none")
		for name := range r.Stored(d.old) {
			f := d.r.Kind.Fields[name]
			option := f.Rules.StoredAs()
			ours := d.whole && !f.Rules.LaterFor(proto) || slices.Contains(d.owned, option) || d.exclusive && !f.TakesSecret
			stays := f.Private || option == compatVersion
			if ours && !stays && !slices.Contains(d.set, option) {
				fields[name] = nil
			}
		}
		undeclared = r.Extra(d.old)
	}
	for _, o := range undeclared {
		saysAll := (d.exclusive || d.whole && resourceOf(d.r) == nil) && o.Name != compatVersion
		goes := slices.Contains(d.owned, o.Name) || saysAll && !IsSecret(d.r.Package(), d.old.Type, o)
		if goes && !slices.Contains(d.set, o.Name) {
			options = append(options, uci.Option{Name: o.Name})
		}
	}
	return options
}

// describeSection tells how two versions of a section differ, in the terms of a kind. Either may be nil.
// The options in secret are hidden, as are all that look like secrets.
func describeSection(k *model.Kind, pkg string, old, next *uci.Section, secret []string) []FieldChange {
	var all fieldChanges
	changed := (uci.Change{Old: old, New: next}).Options()
	hides := func(option string) bool {
		was, _ := old.Option(option)
		is, _ := next.Option(option)
		typ := cmp.Or(next, old).Type
		return slices.Contains(secret, option) || IsSecret(pkg, typ, was) || IsSecret(pkg, typ, is)
	}
	was, wasExtra := viewOf(k, old)
	is, isExtra := viewOf(k, next)
	for _, name := range sortedKeys(was, is) {
		f := k.Fields[name]
		switch option := f.Rules.StoredAs(); {
		case slices.Equal(was[name], is[name]):
		case hides(option):
			all.addSecret(name, was[name] != nil, is[name] != nil)
		default:
			all.add(name, spell(f.Form, was[name]), spell(f.Form, is[name]))
		}
	}
	for _, option := range changed {
		before, had := wasExtra.Option(option)
		after, has := isExtra.Option(option)
		switch path := k.OptionHolder() + "." + option; {
		case !had && !has:
		case hides(option):
			all.addSecret(path, had, has)
		default:
			all.add(path, spellOption(before), spellOption(after))
		}
	}
	slices.SortFunc(all, func(a, b FieldChange) int { return strings.Compare(a.Field, b.Field) })
	return all
}

// viewOf splits a section, which may be nil, into a kind's fields and the other options.
func viewOf(k *model.Kind, s *uci.Section) (resources.Values, *uci.Section) {
	if s == nil || k.Class != model.Section {
		return nil, s
	}
	return k.Resource.Stored(s), &uci.Section{Options: k.Resource.Extra(s)}
}

func sortedKeys[V any](all ...map[string]V) []string {
	var keys []string
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

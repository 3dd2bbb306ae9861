package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// A declaration is a resource in uci's terms. It is the same for every host that has the resource.
type declaration struct {
	// sum leaves out the secrets that are written in the documents, since it goes in the ledger.
	sum string

	// The rest is for a section. fields and options are what it sets, but for its secrets, which are paths.
	fields  resources.Values
	options []uci.Option
	secrets []string
	// set lists the uci options of all three.
	set []string
	// fresh is the section that it would make, without its secrets.
	fresh *uci.Section
	// meaning is that of fresh, and olderMeaning that of its fields which the first release had.
	meaning, olderMeaning string
}

func (planner *Planner) declarationOf(r *resolve.Resource) *declaration {
	if known, ok := planner.declarations.Load(r); ok {
		return known.(*declaration)
	}
	d := &declaration{fields: resources.Values{}}
	spelled := appendWords(nil, r.Adopts)
	for _, path := range r.Paths() {
		s := r.Fields[path]
		isSecret := isSecretSetting(r, path)
		if !isSecret || s.Form == model.Secret {
			spelled = appendWords(spelled, path, s.Canonical())
		}
		option := optionOf(r, path)
		if option != "" && (itemsOf(s.Leaf) != nil) {
			d.set = withName(d.set, option)
		}
		switch {
		case option == "":
		case isSecret && itemsOf(s.Leaf) != nil:
			d.secrets = append(d.secrets, path)
		case r.Kind.Fields[path] != nil:
			d.fields[path] = itemsOf(s.Leaf)
		default:
			d.options = append(d.options, uci.Option{Name: option, Values: itemsOf(s.Leaf), List: s.Form == model.List})
		}
	}
	d.sum = shortSum(spelled)
	slices.Sort(d.set)
	if r.Kind.IsSection() {
		d.fresh, _ = build(r, nil, d.fields, d.options) // the plan reports its faults
		d.meaning = Meaning(r.Package(), resourceOf(r), d.fresh)
		d.olderMeaning = olderMeaning(r.Package(), resourceOf(r), d.fresh)
	}
	planner.declarations.Store(r, d)
	return d
}

// build returns a copy of a section, or a new one, with fields and then options set. What is nil is unset.
func build(r *resolve.Resource, old *uci.Section, fields resources.Values, options []uci.Option) (*uci.Section, error) {
	var next *uci.Section
	var err error
	switch {
	case r.Kind.Class == model.Section:
		next, err = r.Kind.Resource.Compose(old, fields)
	case old != nil:
		next = old.Clone()
	default:
		next = &uci.Section{Type: r.Text("type")}
	}
	for _, o := range options {
		if o.List || o.Values == nil {
			next.SetList(o.Name, o.Values)
		} else {
			next.Set(o.Name, o.Values[0])
		}
	}
	return next, err
}

// Fresh returns the section that a resource would make, without its secrets. It must not be changed.
func (planner *Planner) Fresh(r *resolve.Resource) *uci.Section {
	return planner.declarationOf(r).fresh
}

// SumOf is the Sum of a resource's Entry.
func (planner *Planner) SumOf(r *resolve.Resource) string { return planner.declarationOf(r).sum }

// Meaning spells what a section says to its daemon, secrets aside. Sections of equal meaning differ only in spelling.
// r is the section's resource, or nil to take its options as they are.
func Meaning(pkg string, r *resources.Resource, s *uci.Section) string {
	return meaning(pkg, r, s, func(*resources.Field) bool { return true })
}

func olderMeaning(pkg string, r *resources.Resource, s *uci.Section) string {
	return meaning(pkg, r, s, func(f *resources.Field) bool { return f != nil && !f.LaterFor(s.Get("proto")) })
}

// meaning takes only the fields that count, and the other options if nil counts.
func meaning(pkg string, r *resources.Resource, s *uci.Section, counts func(*resources.Field) bool) string {
	b := appendWords(nil, s.Type)
	options := s.Options
	if r != nil {
		stored, kind := r.Stored(s), model.KindOf(r)
		for i := range r.Fields {
			f := &r.Fields[i]
			value := stored[f.Name]
			if value != nil && stored[f.NameOf()] == nil && counts(f) && !kind.Fields[f.Name].TakesSecret {
				b = appendWords(appendWords(b, f.Name), value...)
			}
		}
		options = r.Extra(s)
	}
	if !counts(nil) {
		return string(b)
	}
	byName := func(a, b uci.Option) int { return strings.Compare(a.Name, b.Name) }
	for _, o := range slices.SortedFunc(slices.Values(options), byName) {
		if !IsSecret(pkg, s.Type, o) {
			b = appendOption(b, o)
		}
	}
	return string(b)
}

func appendOption(b []byte, o uci.Option) []byte {
	if o.List {
		b = append(b, '[')
	}
	return appendWords(appendWords(b, o.Name), o.Values...)
}

// PrintOf is the Print of an Entry whose public options are these, in order.
func PrintOf(pkg string, s *uci.Section, options []string) string { return printOf(pkg, s, options) }

// printOf sums up some options of a section. Those that are secrets count only as being there.
func printOf(pkg string, s *uci.Section, options []string) string {
	b := appendWords(nil, s.Type)
	for _, name := range options {
		if o, _ := s.Option(name); IsSecret(pkg, s.Type, o) {
			b = appendWords(b, name)
		} else {
			b = appendOption(b, o)
		}
	}
	return shortSum(b)
}

// Fingerprint is what an import writes as "adopts", by which a document finds its anonymous section once it no
// longer says the same. Documents hold it, so it must never change: it leaves out secrets and later fields.
// r is nil for a UciSection.
func Fingerprint(pkg string, r *resources.Resource, s *uci.Section) string {
	members := map[string]string{}
	if r == nil {
		for _, o := range s.Options {
			isSecret := IsSecret(pkg, s.Type, o) || resources.Raw("").IsSecret("", o.Name, "")
			if !isSecret && !resources.Raw(pkg).Hides(o.Name) {
				members[o.Name] = spellJSON(o.List, o.Values)
			}
		}
	} else {
		stored, kind := r.Stored(s), model.KindOf(r)
		for i := range r.Fields {
			f := &r.Fields[i]
			if value := stored[f.Name]; value != nil && !kind.Fields[f.Name].TakesSecret && !f.LaterFor(s.Get("proto")) {
				members[f.Name] = string(fieldJSON(f, value))
			}
		}
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		fmt.Fprintln(sum, name, members[name])
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func spellJSON(list bool, value []string) string {
	valid := make([]string, len(value))
	for i, item := range value {
		valid[i] = string([]rune(item))
	}
	if list {
		return model.Quote(valid)
	}
	return model.Quote(valid[0])
}

// fieldJSON is a field's value as the API shows it.
func fieldJSON(f *resources.Field, value []string) json.RawMessage {
	if value == nil {
		return json.RawMessage("null")
	}
	switch _, isNumber := model.ParseInt(value[0]); {
	case f.Kind == resources.Bool:
		return toJSON(value[0] == "1")
	case isNumber && (f.Kind == resources.Int || f.Kind == resources.IntOrString):
		return json.RawMessage(value[0])
	default:
		return json.RawMessage(spellJSON(f.Kind == resources.List, value))
	}
}

// Package generate makes seeded bodies that the catalogue accepts, for any resource. It knows no resource by name.
package generate

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/resources"
)

// A Generator makes bodies for one router.
type Generator struct {
	Rand   *rand.Rand
	Config resources.Config
	Files  resources.Files
	// Skip, unless nil, keeps a field out of the bodies.
	Skip func(r *resources.Resource, f *resources.Field) bool
}

// fields are a body's values by the field's name.
type fields map[string]json.RawMessage

// Write returns a create, or for a singleton a PATCH, that the catalogue accepts. It tries to set about extra
// fields more than it must. It reports false if it finds none.
func (g *Generator) Write(r *resources.Resource, id string, extra int) (resources.Write, bool) {
	for range 50 {
		body, ok := g.mend(r, id, g.start(r))
		if !ok {
			continue
		}
		for range extra {
			wider := maps.Clone(body)
			g.set(r, wider, g.pickField(r, body))
			if mended, ok := g.mend(r, id, wider); ok && len(mended) >= len(body) {
				body = mended
			}
		}
		return g.writeOf(r, id, body), true
	}
	return resources.Write{}, false
}

func (g *Generator) start(r *resources.Resource) fields {
	body := fields{}
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Required && f.Protos == nil {
			g.set(r, body, f)
		}
	}
	g.set(r, body, g.pickField(r, body))
	return body
}

// pickField prefers, for an interface, the fields that its proto takes.
func (g *Generator) pickField(r *resources.Resource, body fields) *resources.Field {
	proto := strings.Trim(string(body["proto"]), `"`)
	for {
		f := &r.Fields[g.Rand.IntN(len(r.Fields))]
		if f.Protos == nil || slices.Contains(f.Protos, proto) {
			return f
		}
	}
}

func (g *Generator) set(r *resources.Resource, body fields, f *resources.Field) {
	if f.ReadOnly() || g.Skip != nil && g.Skip(r, f) {
		return
	}
	for range 200 {
		if value := g.value(f); f.Check(value) == nil {
			body[f.Name] = value
			return
		}
	}
}

// mend gives each field that is found fault with another value, or drops it.
func (g *Generator) mend(r *resources.Resource, id string, body fields) (fields, bool) {
	for range 8 {
		_, _, err := r.Apply(g.writeOf(r, id, body), g.Config)
		faults, invalid := errors.AsType[resources.Invalid](err)
		if !invalid {
			return body, err == nil
		}
		for _, fault := range faults {
			name, _, _ := strings.Cut(fault.Field, "[")
			at := slices.IndexFunc(r.Fields, func(f resources.Field) bool { return f.Name == name })
			if at < 0 {
				return nil, false
			}
			if body[name] != nil && g.Rand.IntN(4) == 0 {
				delete(body, name)
			} else {
				g.set(r, body, &r.Fields[at])
			}
		}
	}
	return nil, false
}

func (g *Generator) writeOf(r *resources.Resource, id string, body fields) resources.Write {
	w := resources.Write{Verb: resources.Merge, ULID: "0", Privileged: true, Files: g.Files}
	members := fields{}
	if !r.Singleton() {
		w.Verb = resources.Create
	}
	if !r.Singleton() && id != "" {
		members["id"] = encode(id)
	}
	nested := map[string]fields{}
	for name, value := range body {
		object, key, isNested := strings.Cut(name, ".")
		if !isNested {
			members[name] = value
			continue
		}
		if nested[object] == nil {
			nested[object] = fields{}
		}
		nested[object][key] = value
		members[object] = encode(nested[object])
	}
	w.Body = encode(members)
	return w
}

func encode[T string | []string | fields](value T) json.RawMessage {
	data, _ := json.Marshal(value) //nolint:errchkjson // Text and JSON always encode.
	return data
}

// value may be one that the field refuses.
func (g *Generator) value(f *resources.Field) json.RawMessage {
	switch {
	case f.Kind == resources.Bool:
		return json.RawMessage(strconv.FormatBool(g.Rand.IntN(2) == 0))
	case f.Kind == resources.Int, f.Kind == resources.IntOrString && g.Rand.IntN(2) == 0:
		b := f.Bounds()
		n := pick(g.Rand, []int64{b.Min, b.Max, b.Min + 1, 1, 2, 6, 36, 64, 100, 1280, 1500, 3600})
		return json.RawMessage(strconv.FormatInt(n, 10))
	case f.Kind == resources.List:
		items := make([]string, 1+g.Rand.IntN(2))
		for i := range items {
			items[i] = g.text(f)
		}
		return encode(slices.Compact(items))
	default:
		return encode(g.text(f))
	}
}

func (g *Generator) text(f *resources.Field) string {
	if names := g.namesFor(f.Refers); names != nil && g.Rand.IntN(3) > 0 {
		return pick(g.Rand, names)
	}
	if f.Enum != nil && (f.Format == nil || g.Rand.IntN(4) > 0) {
		return pick(g.Rand, f.Enum)
	}
	if f.Format == nil {
		return pick(g.Rand, everydayValues)
	}
	fitting := slices.DeleteFunc(slices.Clone(everydayValues), func(v string) bool { return !f.Format.Valid(v) })
	if f.Format.Pattern != "" && (len(fitting) == 0 || g.Rand.IntN(3) == 0) {
		return matching(g.Rand, f.Format.Pattern)
	}
	if len(fitting) == 0 {
		return "?"
	}
	return pick(g.Rand, fitting)
}

func (g *Generator) namesFor(ref *resources.Reference) (names []string) {
	if ref == nil {
		return nil
	}
	p, err := g.Config(ref.Package)
	if err != nil {
		return nil
	}
	for _, s := range p.OfType(ref.Type) {
		if ref.By == "" {
			names = append(names, s.Name)
		} else {
			names = append(names, s.Get(ref.By))
		}
	}
	return names
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

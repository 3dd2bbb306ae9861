package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

// A Difference is one attribute, or one member of one. A side that is not set is "".
type Difference struct{ Path, Before, After string }

// concerns reports whether the difference is at or under a path, or is a collection that the path leads into.
func (d Difference) concerns(path string) bool {
	rest, ok := strings.CutPrefix(d.Path, path)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[') || strings.HasPrefix(path, d.Path+"[")
}

// Differences compares two objects, either of which may be absent. Sensitive has dotted names.
func Differences(before, after engine.Value, sensitive []string) (all []Difference) {
	var compare func(path, names string, was, now cty.Value)
	compare = func(path, names string, was, now cty.Value) {
		masked := slices.Contains(sensitive, names)
		switch {
		case was.IsNull() && now.IsNull(), !was.IsNull() && !now.IsNull() && was.RawEquals(now):
		case masked || !opens(was) || !opens(now) || len(parts(was))+len(parts(now)) == 0:
			inside := func(name string) bool { return strings.HasPrefix(name, names+".") }
			masked = masked || slices.ContainsFunc(sensitive, inside)
			all = append(all, Difference{path, side(was, masked), side(now, masked)})
		default:
			old, fresh := parts(was), parts(now)
			keys := maps.Clone(old)
			maps.Copy(keys, fresh)
			for _, key := range slices.SortedFunc(maps.Keys(keys), byLengthIfIndex) {
				inner := names
				if key[0] == '.' {
					inner = strings.TrimPrefix(names+key, ".")
				}
				compare(strings.TrimPrefix(path+key, "."), inner, old[key], fresh[key])
			}
		}
	}
	compare("", "", before.Value, after.Value)
	return all
}

func byLengthIfIndex(a, b string) int {
	if a[0] == '[' && a[1] != '"' && len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// opens is true of what is shown member by member: all but a plain value, or a list of those.
func opens(v cty.Value) bool {
	if v.IsNull() {
		return true
	}
	typ := v.Type()
	structured := typ.IsCollectionType() && !typ.ElementType().IsPrimitiveType()
	return v.IsKnown() && (typ.IsObjectType() || typ.IsMapType() || structured)
}

func parts(v cty.Value) map[string]cty.Value {
	all := map[string]cty.Value{}
	if v.IsNull() {
		return all
	}
	for key, element := range v.Elements() {
		name := "[" + strconv.Itoa(len(all)) + "]"
		if v.Type().IsMapType() || v.Type().IsObjectType() && !plainName(key.AsString()) {
			name = "[" + strconv.Quote(key.AsString()) + "]"
		} else if v.Type().IsObjectType() {
			name = "." + key.AsString()
		}
		all[name] = element
	}
	return all
}

func plainName(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func side(v cty.Value, masked bool) string {
	if v.IsNull() {
		return ""
	}
	return Spell(v, masked)
}

// Spell writes a value on one line.
func Spell(v cty.Value, masked bool) string {
	switch {
	case v.IsNull():
		return "null"
	case masked:
		return "(sensitive)"
	case !v.IsKnown():
		return "(known after apply)"
	case v.Type() == cty.String:
		return strconv.Quote(v.AsString())
	case v.Type().IsPrimitiveType():
		return string(engine.Value{Value: v}.JSON())
	}
	keyed, items := v.Type().IsObjectType() || v.Type().IsMapType(), []string{}
	for key, element := range v.Elements() {
		item := Spell(element, false)
		if !keyed {
			items = append(items, item)
		} else if !element.IsNull() {
			items = append(items, Spell(key, false)+": "+item)
		}
	}
	if keyed {
		return "{" + strings.Join(items, ", ") + "}"
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// Diff writes the attributes that differ.
func (p Printer) Diff(before, after engine.Value, sensitive, forcing []string) {
	all, width := Differences(before, after, sensitive), 0
	for _, d := range all {
		width = max(width, len(d.Path))
	}
	for _, d := range all {
		symbol, text := "~", d.Before+" -> "+d.After
		if d.Before == "" {
			symbol, text = "+", d.After
		} else if d.After == "" {
			symbol, text = "-", d.Before
		}
		if slices.ContainsFunc(forcing, d.concerns) {
			text += " " + p.Paint(Red, "# forces replacement")
		}
		p.Printf("      %s %-*s = %s\n", p.marker(symbol), width, d.Path, text)
	}
}

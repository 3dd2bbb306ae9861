package plan

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/resources"
)

// Hidden stands for an old value that the reader must not see.
const Hidden = "(hidden)"

// attributes are those of an object as the Terraform provider has them, which is what policies read. A nested
// one has a dotted name. No secret is among them.
type attributes map[string]json.RawMessage

var null = json.RawMessage("null")

// Attributes returns the object before and after an action, or nil where there is none. With hideOld, nothing is
// told of the old options that no field shows, nor of an old file.
func (a Action) Attributes(hideOld bool) (before, after json.RawMessage) {
	switch {
	case a.Kind.IsSection():
		if a.Old != nil {
			before = a.ofSection(a.Old, hideOld).encode()
		}
		if a.New != nil {
			after = a.ofSection(a.New, hideOld).encode()
		}
	case a.Action == Create:
		after = a.ofOther(false, false).encode()
	case a.Action == Update:
		before, after = a.ofOther(true, hideOld).encode(), a.ofOther(false, false).encode()
	default:
		before = a.ofOther(true, hideOld).encode()
	}
	return before, after
}

func (a Action) common() attributes {
	all := attributes{"origin": toJSON("taken_over")}
	if a.Made || a.Action == Create {
		all["origin"] = toJSON("created")
	}
	for path, f := range a.Kind.Fields {
		if path != "state" && path != "source" || !f.Own && a.Kind.Class == model.Section {
			all[path] = null
		}
	}
	if a.Declared != nil && a.Declared.Text("on_destroy") != "" {
		all["on_destroy"] = toJSON(a.Declared.Text("on_destroy"))
	}
	return all
}

func (a Action) ofSection(s *uci.Section, hide bool) attributes {
	all := a.common()
	name := s.Name
	if s == a.New && a.Declared.SectionID() != "" {
		name = a.Declared.SectionID()
	}
	all["id"], all["managed"] = toJSON(name), toJSON(s == a.New || !s.Anonymous)
	plain, lists := "extra", "extra_lists"
	if a.Kind.Class == model.RawSection {
		plain, lists = "options", "lists"
		all["package"], all["type"] = toJSON(a.Package), toJSON(s.Type)
	}
	fields, rest := viewOf(a.Kind, s)
	for name, value := range fields {
		f := a.Kind.Fields[name]
		switch {
		case f.Private:
			all["has_"+name] = toJSON(true)
		case a.takesSecret(name), s == a.Old && slices.Contains(a.secrets, f.Rules.StoredAs()):
		case f.Rules.Kind == resources.IntOrString:
			all[name] = toJSON(value[0])
		default:
			all[name] = fieldJSON(f.Rules, value)
		}
	}
	all[plain], all[lists] = null, null
	for _, o := range rest.Options {
		wasSecret := s == a.Old && slices.Contains(a.secrets, o.Name)
		if wasSecret || IsSecret(a.Package, s.Type, o) || a.takesSecret(a.Kind.OptionHolder()+"."+o.Name) {
			continue
		}
		// What the new section only keeps is an old value too.
		if hide && (s == a.Old || a.Declared.Fields[a.Kind.OptionHolder()+"."+o.Name] == nil) {
			o.Values = []string{Hidden}
		}
		holder := plain
		if o.List {
			holder = lists
		}
		delete(all, holder)
		all[holder+"."+o.Name] = json.RawMessage(spellJSON(o.List, o.Values))
	}
	return all
}

func (a Action) takesSecret(path string) bool {
	return a.Declared != nil && a.Declared.Fields[path] != nil && a.Declared.Fields[path].Form == model.Secret
}

// ofOther takes the document's values, and for the old object lays the changed fields' old ones over them.
func (a Action) ofOther(old, hide bool) attributes {
	all := a.common()
	_, name, _ := strings.Cut(strings.TrimSuffix(a.Resource, "]"), "[")
	all["id"] = toJSON(name)
	if class := a.Kind.Class; class == model.Package || class == model.Feed || class == model.Service || class == model.User {
		all["name"] = toJSON(name)
	}
	if a.Declared != nil {
		for path, s := range a.Declared.Fields {
			if s.Form == model.Secret || s.Masked {
				continue
			}
			if path == "content" {
				all["content_base64"] = toJSON(base64.StdEncoding.EncodeToString([]byte(s.Text)))
			} else {
				all.set(a.Kind, path, s.Canonical())
			}
		}
	}
	for _, f := range a.Fields {
		value := f.New
		if old {
			value = f.Old
		}
		if f.Field == "content" && old {
			all["content_base64"] = null
		} else if f.Field != "content" && value != Sensitive {
			all.set(a.Kind, f.Field, value)
		}
	}
	if hide && a.Kind.Class == model.File {
		all["content_base64"] = toJSON(Hidden)
	}
	return all
}

// set takes a value as JSON, or as a bare word.
func (all attributes) set(k *model.Kind, path, value string) {
	word := strings.Trim(value, `"`)
	switch {
	case path == "state" && k.Class == model.Service:
		all["running"] = toJSON(word == "running")
	case path == "state" && k.Class == model.Package:
		all["installed"] = toJSON(word == "present")
	case path == "state":
	case value == "":
		all[path] = null
	case json.Valid([]byte(value)):
		all[path] = json.RawMessage(value)
	default:
		text, _ := strconv.Unquote(value)
		all[path] = toJSON(text)
	}
}

func (all attributes) encode() json.RawMessage {
	flat, nested := attributes{}, map[string]attributes{}
	for path, value := range all {
		holder, key, isNested := strings.Cut(path, ".")
		if !isNested {
			flat[path] = value
			continue
		}
		if nested[holder] == nil {
			nested[holder] = attributes{}
		}
		nested[holder][key] = value
	}
	for holder, members := range nested {
		flat[holder] = toJSON(map[string]json.RawMessage(members))
	}
	return toJSON(map[string]json.RawMessage(flat))
}

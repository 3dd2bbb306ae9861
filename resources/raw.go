package resources

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
	"github.com/uapi/uapi/scopes"
)

// Raw is a uci package as /raw shows it: any section, with its options as text.
type Raw string

// Mask stands for a secret in a raw read. Sent back, it keeps the stored value.
const Mask = "********"

// envelope is the members that are not options. An option with one of these names
// cannot be read or written, and so survives a PUT.
var envelope = []string{"id", ".type", "managed", "reloaded", "reload_services", "reload_note"}

// Hides reports whether an option can be neither read nor written.
func (pkg Raw) Hides(option string) bool {
	ofBearer := option == "salt" || option == "hash" || option == "next_hash"
	return slices.Contains(envelope, option) || pkg == "uapi" && ofBearer
}

func (pkg Raw) masks(s *uci.Section, option string) bool {
	return pkg.IsSecret(s.Type, option, s.Get(option))
}

// IsSecret reports whether an option is a secret, by its name or by its value.
func (pkg Raw) IsSecret(typ, option, value string) bool {
	return IsSecret(string(pkg), typ, option) || catalogue.PasswordInURL.Valid(value)
}

// Resource returns the resource that models a section type, or nil.
func (pkg Raw) Resource(typ string) *Resource {
	for _, r := range published {
		if r.Package == string(pkg) && r.Holds(typ) {
			return r
		}
	}
	return nil
}

// Scopes returns every path that a token needs for sections of a type. With no
// type, that is for the whole package.
func (pkg Raw) Scopes(typ string) []scopes.Path {
	paths := []scopes.Path{scopes.Path("raw:" + pkg)}
	r := pkg.Resource(typ)
	if r != nil {
		paths = append(paths, r.Scope())
	}
	// The original uapi asks for the whole domain in these three.
	if r == nil || pkg == "mwan3" || pkg == "openvpn" || pkg == "usteer" {
		paths = append(paths, scopes.Path(pkg))
	}
	return paths
}

// View renders a section. Without reveal, its secrets are masked.
func (pkg Raw) View(s *uci.Section, reveal bool) json.RawMessage {
	b := appendString([]byte(`{"id":`), s.Name)
	b = fmt.Appendf(appendString(append(b, `,".type":`...), s.Type), `,"managed":%t`, !s.Anonymous)
	for _, o := range s.Options {
		if pkg.Hides(o.Name) {
			continue
		}
		b = pkg.appendOption(append(appendString(append(b, ','), o.Name), ':'), s, o, reveal)
	}
	return append(b, '}')
}

// StoredView is View for a client that keeps state. It adds ".etag", and in
// ".digests" one for every option: only the client knows all that it keeps secret.
func (pkg Raw) StoredView(s *uci.Section, reveal bool, digest Digest) json.RawMessage {
	b := pkg.View(s, reveal)
	b = append(appendString(append(b[:len(b)-1], `,".etag":`...), pkg.etag(s, digest)), `,".digests":{`...)
	for _, o := range s.Options {
		if !pkg.Hides(o.Name) {
			b = append(appendString(appendKey(b, o.Name), digest.ofOption(string(pkg), s, o.Name, o.Values)), ',')
		}
	}
	return append(bytes.TrimSuffix(b, []byte(",")), "}}"...)
}

// etag is keyed, as it covers the secrets.
func (pkg Raw) etag(s *uci.Section, digest Digest) string { return digest(string(pkg.View(s, true))) }

// Masked renders one option for a reader who may see no secret. An unset one is null.
func (pkg Raw) Masked(s *uci.Section, option string) json.RawMessage {
	if o, ok := s.Option(option); ok {
		return pkg.appendOption(nil, s, o, false)
	}
	return json.RawMessage("null")
}

func (pkg Raw) appendOption(b []byte, s *uci.Section, o uci.Option, reveal bool) []byte {
	switch {
	case !reveal && pkg.masks(s, o.Name):
		return appendString(b, Mask)
	case o.List:
		return appendList(b, o.Values)
	default:
		return appendString(b, o.Values[0])
	}
}

// TypeIn returns the section type that a body names, if it does.
func (Raw) TypeIn(data []byte) string {
	var b body
	var typ string
	_ = json.Unmarshal(data, &b) // Apply says what is wrong with it
	_ = json.Unmarshal(b[".type"], &typ)
	return typ
}

// Apply is Resource.Apply without a model: anonymous sections can be written, and
// a PUT replaces every option.
func (pkg Raw) Apply(w Write, p *uci.Package) (*uci.Package, *uci.Section, error) {
	var old *uci.Section
	if w.Verb != Create {
		if old = p.Section(w.ID); old == nil {
			return nil, nil, ErrNotFound
		}
	}
	if old != nil && w.IfMatch != "" && w.Digest != nil {
		if view := (View{ETag: pkg.etag(old, w.Digest)}); !view.Matches(w.IfMatch) {
			return nil, nil, ErrPrecondition
		}
	}
	if w.Verb == Delete {
		return edit(p, old, nil)
	}
	if w.Verb == Adopt {
		return adoptRaw(w, p, old)
	}
	var faults Invalid
	b, ok := parseObject(w.Body, &faults)
	if !ok {
		return nil, nil, faults
	}
	next := rawHeader(b, old, w.ULID, &faults)
	if w.Verb == Replace {
		leftOut := func(o uci.Option) bool { return b[o.Name] == nil && !pkg.Hides(o.Name) }
		next.Options = slices.DeleteFunc(next.Options, leftOut)
	}
	for _, name := range slices.Sorted(maps.Keys(b)) {
		masked := string(b[name]) == `"`+Mask+`"`
		switch {
		case slices.Contains(envelope, name), masked && old.Get(name) != "" && pkg.masks(old, name):
		case masked && IsSecret(string(pkg), next.Type, name):
			faults.Add(name, InvalidFormat, "is the mask of a secret, and none is stored")
		default:
			setRaw(next, name, b[name], &faults)
		}
	}
	if faults != nil {
		return nil, nil, faults
	}
	if old == nil && p.Section(next.Name) != nil {
		return nil, nil, fmt.Errorf("section %s: %w", next.Name, ErrExists)
	}
	return w.Place.apply(p, old, next, func(string) bool { return true })
}

func adoptRaw(w Write, p *uci.Package, old *uci.Section) (*uci.Package, *uci.Section, error) {
	if !old.Anonymous {
		return p, old, nil
	}
	var faults Invalid
	header := body{".type": appendString(nil, old.Type)}
	maps.Copy(header, idIn(w.Body))
	next := old.Clone()
	next.Name = rawHeader(header, nil, w.ULID, &faults).Name
	next.Anonymous = false
	if p.Section(next.Name) != nil {
		faults.Add("id", Conflict, "is taken by a section of type %s", p.Section(next.Name).Type)
	}
	if faults != nil {
		return nil, nil, faults
	}
	return edit(p, old, next)
}

// rawHeader returns the section to fill in, with its name and type.
func rawHeader(b body, old *uci.Section, ulid string, faults *Invalid) *uci.Section {
	text := func(name string) (value string) {
		if b[name] != nil && json.Unmarshal(b[name], &value) != nil {
			faults.Add(name, InvalidType, "must be a string")
		}
		return value
	}
	id, typ := text("id"), text(".type")
	if old != nil {
		if id != "" && id != old.Name {
			faults.Add("id", ReadOnly, "cannot be changed")
		}
		if typ != "" && typ != old.Type {
			faults.Add(".type", ReadOnly, "cannot be changed")
		}
		return old.Clone()
	}
	if id != "" && (!uci.ValidName(id) || uci.LooksAnonymous(id) || len(id) > maxRawName) {
		faults.Add("id", InvalidFormat,
			"must be up to %d letters, digits or _, and not like the id of an anonymous section", maxRawName)
	}
	if typ == "" && !faults.has(".type", InvalidType) {
		faults.Add(".type", Required, "is required")
	} else if typ != "" && (!uci.ValidType(typ) || len(typ) > maxRawName) {
		faults.Add(".type", InvalidFormat,
			`must be up to %d printable ASCII characters without space, quotes, #, ; or \`, maxRawName)
	}
	prefix := strings.ToLower(typ[:min(len(typ), 1)])
	if prefix < "a" || prefix > "z" {
		prefix = "u"
	}
	return &uci.Section{Name: cmp.Or(id, prefix+"_"+ulid), Type: typ}
}

const (
	maxRawName    = 255
	maxRawOptions = 1000
)

func setRaw(s *uci.Section, name string, raw json.RawMessage, faults *Invalid) {
	if !uci.ValidName(name) || len(name) > maxRawName {
		faults.Add(name, InvalidFormat, "an option's name must be up to %d letters, digits or _", maxRawName)
		return
	}
	if len(s.Options) >= maxRawOptions && s.Get(name) == "" {
		faults.Add("", OutOfRange, "a section has at most %d options", maxRawOptions)
		return
	}
	if countItems(raw) > maxItems {
		faults.Add(name, OutOfRange, "has more than %d items", maxItems)
		return
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		s.Set(name, rawText(name, raw, faults))
		return
	}
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = rawText(fmt.Sprintf("%s[%d]", name, i), item, faults)
	}
	if len(values) > 0 && string(items[0]) == `""` {
		// "uci set" could never make such a list, and shell functions misread it.
		if len(values) > 1 {
			faults.Add(name, InvalidFormat, `a list cannot begin with ""`)
		}
		values = nil
	}
	s.SetList(name, values)
}

func rawText(path string, raw json.RawMessage, faults *Invalid) (text string) {
	switch raw[0] {
	case '"':
		_ = json.Unmarshal(raw, &text) // it is well-formed
	case 't':
		text = on
	case 'f':
		text = off
	case '{', '[', 'n':
		faults.Add(path, InvalidType, "must be a string, a number or a boolean")
	default:
		text = string(raw)
	}
	if len(text) > maxText {
		faults.Add(path, OutOfRange, "is longer than %d bytes", maxText)
	}
	return text
}

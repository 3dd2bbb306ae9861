package resources

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A View is a section as clients read it, without its runtime member.
type View struct {
	ID      string
	Managed bool
	JSON    []byte
	// ETag depends on JSON alone, so a secret leaves no trace in it.
	ETag string
}

// View renders a section of the resource.
func (r *Resource) View(s *uci.Section) View {
	v := r.render(s, nil)
	sum := sha256.Sum256(v.JSON)
	v.ETag = `"` + hex.EncodeToString(sum[:6]) + `"`
	return v
}

// A Digest is a hash under a key that never leaves the router. It shows that a
// secret has changed, and is no help in guessing it.
type Digest func(parts ...string) string

// StoredView is View for a client that keeps state. An unset option is null, not its
// default; each secret has a <name>_digest; extra has the options that no field shows;
// and the ETag of the View is a member.
func (r *Resource) StoredView(s *uci.Section, digest Digest) View {
	v := r.render(s, digest)
	v.ETag = r.View(s).ETag
	b := v.JSON[:len(v.JSON)-1]
	if r.hasExtra() {
		b = r.appendExtra(b, s, digest)
	}
	v.JSON = append(append(append(b, `,"etag":`...), v.ETag...), '}')
	return v
}

// ofOption binds a digest to its place, so that writing a guess elsewhere cannot test it.
func (digest Digest) ofOption(pkg string, s *uci.Section, option string, values []string) string {
	name := s.Name
	if s.Anonymous {
		name = "" // it changes with the section's position
	}
	return digest(append([]string{pkg, name, option}, values...)...)
}

// render makes the stored view if it has a digest.
func (r *Resource) render(s *uci.Section, digest Digest) View {
	v := View{ID: s.Name, Managed: r.Singleton() || !s.Anonymous}
	b := appendString(append(make([]byte, 0, 1024), `{"id":`...), v.ID)
	b = strconv.AppendBool(append(b, `,"managed":`...), v.Managed)
	proto := protoOf(s)
	open := "" // the nested object that is being written
	for i := range r.Fields {
		f := &r.Fields[i]
		if !f.takenBy(proto) {
			continue
		}
		object, key := f.Member()
		// The first release's provider knows an anonymous section by a sum of its members that are not null.
		if digest != nil && (object != "" || f.Secret) && f.LaterFor(proto) && r.read(f, s) == nil {
			continue
		}
		if object != open && open != "" {
			b = append(b, '}')
		}
		b = append(b, ',')
		if object != open && object != "" {
			b = append(appendKey(b, object), '{')
		}
		open = object
		switch {
		case f.Secret:
			value := r.read(f, s)
			b = strconv.AppendBool(appendKey(b, "has_"+key), value != nil)
			if digest != nil && value != nil {
				b = appendKey(append(b, ','), key+"_digest")
				b = appendString(b, digest.ofOption(r.Package, s, f.StoredAs(), value))
			}
		case digest != nil:
			b = r.appendValue(appendKey(b, key), f, r.read(f, s))
		default:
			b = r.appendValue(appendKey(b, key), f, r.shown(f, s))
		}
	}
	if open != "" {
		b = append(b, '}')
	}
	b = append(b, '}')
	v.JSON = b
	return v
}

func (r *Resource) appendValue(b []byte, f *Field, value []string) []byte {
	if value == nil && (f.Kind != List || !r.lenient) {
		return append(b, "null"...)
	}
	switch f.Kind {
	case Bool:
		return strconv.AppendBool(b, value[0] == on)
	case Int, IntOrString:
		if n, err := strconv.ParseInt(value[0], 10, 64); err == nil {
			return strconv.AppendInt(b, n, 10)
		}
	case List:
		return appendList(b, value)
	case String:
	}
	return appendString(b, value[0])
}

func appendList(b []byte, items []string) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(b, item)
	}
	return append(b, ']')
}

// appendKey is for the catalogue's names, which need no escaping.
func appendKey(b []byte, name string) []byte {
	return append(append(append(b, '"'), name...), `":`...)
}

func appendString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) //nolint:errchkjson // A string always encodes.
	return append(b, quoted...)
}

// AppendTo appends the whole resource, with runtime as its live state. A nil
// runtime is the empty object.
func (v View) AppendTo(b []byte, runtime json.RawMessage) []byte {
	if runtime == nil {
		runtime = json.RawMessage("{}")
	}
	b = slices.Grow(b, len(v.JSON)+len(`,"runtime":`)+len(runtime))
	b = append(append(b, v.JSON[:len(v.JSON)-1]...), `,"runtime":`...)
	return append(append(b, runtime...), '}')
}

// Matches reports whether the view has one of the tags of an If-Match or
// If-None-Match header. Quotes and "W/" are optional.
func (v View) Matches(tags string) bool {
	for tag := range strings.SplitSeq(tags, ",") {
		tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
		if tag == "*" || tag == strings.Trim(v.ETag, `"`) {
			return true
		}
	}
	return false
}

package resources

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A body is a request's members by field name, with nested objects flattened.
type body map[string]json.RawMessage

func isNull(raw json.RawMessage) bool { return string(raw) == "null" }

// parseObject takes well-formed JSON. No body is the empty object.
func parseObject(data []byte, faults *Invalid) (body, bool) {
	members := body{}
	if len(data) > 0 && (json.Unmarshal(data, &members) != nil || members == nil) {
		faults.Add("", InvalidType, "the body must be a JSON object")
		return nil, false
	}
	return members, true
}

// parseBody is parseObject, with nested objects flattened.
func (d *draft) parseBody(data []byte) (body, bool) {
	members, ok := parseObject(data, &d.faults)
	if !ok {
		return nil, false
	}
	flat := body{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if nested := d.r.nestedIn(key); nested != nil {
			d.flatten(flat, key, members[key], nested)
		} else if strings.Contains(key, ".") {
			d.unknown(key)
		} else {
			flat[key] = members[key]
		}
	}
	return flat, true
}

func (r *Resource) nestedIn(object string) []string {
	var names []string
	for i := range r.Fields {
		if holder, _ := r.Fields[i].Member(); holder == object && object != "" {
			names = append(names, r.Fields[i].Name)
		}
	}
	return names
}

func (d *draft) flatten(flat body, object string, raw json.RawMessage, fields []string) {
	var members body
	err := json.Unmarshal(raw, &members)
	if err != nil {
		d.faults.Add(object, InvalidType, "must be an object")
	}
	for _, name := range fields {
		if err != nil {
			d.bad[name] = true
		} else if members == nil {
			flat[name] = raw // null removes every member
		}
	}
	for key, value := range members {
		flat[object+"."+key] = value
	}
}

// decode checks each member by itself, and keeps the good ones in d.sent.
func (d *draft) decode(b body) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		f := d.r.field(name)
		if f == nil && !d.r.tolerates(name) {
			d.unknown(name)
		}
		if f != nil && f.derived() && !isNull(b[name]) {
			d.sent[name] = nil // it is not stored, but a rule may ask whether it was sent
		}
		if f == nil || f.derived() || f.Secret && (isNull(b[name]) || string(b[name]) == `""`) {
			continue
		}
		if value, ok := d.decodeField(f, b[name]); ok {
			d.sent[name] = value
		} else {
			d.bad[name] = true
		}
	}
}

// tolerates lets a read be sent straight back, in either view.
func (r *Resource) tolerates(name string) bool {
	secret := strings.TrimSuffix(strings.TrimPrefix(name, "has_"), "_digest")
	if f := r.field(secret); f != nil {
		return f.Secret
	}
	if name == extraMember || name == extraDigests || name == "etag" {
		return r.hasExtra()
	}
	return name == "id" || name == "managed" || name == "runtime"
}

func (d *draft) unknown(name string) {
	if d.r.lenient || len(d.faults) >= maxFaults {
		return
	}
	hint := ""
	for i := range d.r.Fields {
		if f := &d.r.Fields[i]; !f.ReadOnly() && (f.StoredAs() == name || strings.HasSuffix(f.Name, "."+name)) {
			hint = "; did you mean " + f.Name + "?"
		}
	}
	d.faults.Add(name, UnknownField, "is not a field of %s%s", d.r.Path, hint)
}

// Check returns the faults that a JSON value has by itself, whatever else is configured.
func (f *Field) Check(value json.RawMessage) Invalid {
	d := new(Resource).draft(nil, nil)
	d.decodeField(f, value)
	return d.faults
}

func (d *draft) decodeField(f *Field, raw json.RawMessage) ([]string, bool) {
	if isNull(raw) {
		return nil, true
	}
	isString := raw[0] == '"'
	switch {
	case f.Kind == Bool:
		var b bool
		if json.Unmarshal(raw, &b) != nil {
			return nil, d.refuse(f.Name, InvalidType, "must be true or false")
		}
		if b {
			return scalar(on), true
		}
		return scalar(off), true
	case f.Kind == Int && isString && f.quirks().Names != nil && !d.r.lenient:
		return d.decodeName(f, raw)
	case f.Kind == Int, f.Kind == IntOrString && !isString:
		return d.decodeInt(f, string(raw))
	case f.Kind == List && (!f.declared().Loose || !isString):
		return d.decodeList(f, raw)
	case f.declared().Loose && raw[0] == '[':
		items, ok := d.decodeList(f, raw)
		return scalar(strings.Join(items, " ")), ok
	default:
		text, ok := d.decodeString(f, f.Name, raw)
		return scalar(text), ok
	}
}

func (d *draft) decodeInt(f *Field, text string) ([]string, bool) {
	if strings.Trim(text, "-0123456789") != "" {
		return nil, d.refuse(f.Name, InvalidType, "must be an integer")
	}
	n, err := strconv.ParseInt(text, 10, 64)
	text = strconv.FormatInt(n, 10)
	if b := f.Bounds(); err != nil || (n < b.Min || n > b.Max) && !d.stored(f, text) {
		return nil, d.refuse(f.Name, OutOfRange, "must be from %d to %d", b.Min, b.Max)
	}
	return scalar(text), true
}

// decodeName takes a name for an integer, as the field that is its NameOf would.
func (d *draft) decodeName(f *Field, raw json.RawMessage) ([]string, bool) {
	at := slices.IndexFunc(d.r.Fields, func(twin Field) bool { return twin.NameOf() == f.Name })
	if at < 0 || strings.Trim(string(raw), `"0123456789`) == "" {
		return nil, d.refuse(f.Name, InvalidType, "must be an integer")
	}
	name, ok := d.decodeString(&d.r.Fields[at], f.Name, raw)
	return scalar(name), ok
}

func (d *draft) decodeList(f *Field, raw json.RawMessage) (value []string, ok bool) {
	if countItems(raw) > max(f.Items(), len(d.r.read(f, d.old))) {
		return nil, d.refuse(f.Name, OutOfRange, "has too many items: the most is %d", f.Items())
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return nil, d.refuse(f.Name, InvalidType, "must be a list of strings")
	}
	ok = true
	for i, item := range items {
		path := fmt.Sprintf("%s[%d]", f.Name, i)
		text, good := d.decodeString(f, path, item)
		if good && text == "" && !d.stored(f, "") {
			good = d.refuse(path, InvalidFormat, "must not be empty")
		}
		value = append(value, text)
		ok = ok && good
	}
	return value, ok
}

func (d *draft) decodeString(f *Field, path string, raw json.RawMessage) (string, bool) {
	var text string
	if raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return "", d.refuse(path, InvalidType, "must be a string")
	}
	code, message := f.checkText(text)
	// What is already stored may be sent back, even if these rules would not let it in.
	if code == "" || d.stored(f, text) {
		return text, true
	}
	return "", d.refuse(path, code, "%s", message)
}

func (d *draft) stored(f *Field, text string) bool {
	if d.old == nil || len(d.faults) >= maxFaults {
		return false
	}
	return slices.Contains(d.r.read(f, d.old), text) || slices.Contains(d.r.shown(f, d.old), text)
}

func (f *Field) checkText(text string) (Code, string) {
	b := f.Bounds()
	switch {
	case text == "" || slices.Contains(f.Enum, text):
		return "", ""
	case f.Enum != nil && (f.Format == nil || !f.Format.Valid(text)):
		message := "must be one of " + strings.Join(f.Enum, ", ")
		if f.Format != nil {
			message += ", or " + f.Format.Noun
		}
		return NotInEnum, message
	case strings.Contains(text, "\x00") || !f.declared().Multiline && strings.ContainsAny(text, "\r\n"):
		// Init scripts paste values into their daemons' files, line by line.
		return InvalidFormat, "must be a single line"
	case f.Kind != IntOrString && (int64(len(text)) < b.Min || int64(len(text)) > b.Max):
		return OutOfRange, fmt.Sprintf("must be %d to %d bytes long", b.Min, b.Max)
	case f.Format != nil && !f.Format.Valid(text):
		return InvalidFormat, "must be " + f.Format.Noun
	default:
		return "", ""
	}
}

// countItems takes no memory, where splitting a list takes many times its size.
func countItems(list json.RawMessage) int {
	var items []skipped
	_ = json.Unmarshal(list, &items) // what is not a list has none
	return len(items)
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

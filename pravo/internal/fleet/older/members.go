package older

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/uapi/uapi/resources"
)

// members are those of a section in a listing, or the attributes of a record. What is absent, null or of
// another type reads as nothing.
type members map[string]json.RawMessage

// at follows a dotted path.
func (m members) at(path string) json.RawMessage {
	if holder, key, nested := strings.Cut(path, "."); nested {
		return m.object(holder)[key]
	}
	return m[path]
}

func (m members) object(name string) (inner members) {
	_ = json.Unmarshal(m[name], &inner) // anything else is empty
	return inner
}

// items spells a value as uci does.
func (m members) items(path string) (items []string) {
	var text string
	switch value := m.at(path); {
	case len(value) == 0 || string(value) == "null" || value[0] == '{':
	case string(value) == "true":
		text = "1"
	case string(value) == "false":
		text = "0"
	case value[0] == '[':
		if json.Unmarshal(value, &items) == nil && len(items) > 0 {
			return items
		}
	case json.Unmarshal(value, &text) != nil:
		text = string(value) // a number
	}
	if text == "" {
		return nil
	}
	return []string{text}
}

func (m members) text(path string) string { return strings.Join(m.items(path), "\n") }

func (m members) isList(name string) bool { return strings.HasPrefix(string(m[name]), "[") }

func (m members) isAnonymous() bool { return m.text("managed") == "0" }

// fields returns those of a resource that are set, secrets aside.
func (m members) fields(r *resources.Resource) resources.Values {
	values := resources.Values{}
	for i := range r.Fields {
		if f := &r.Fields[i]; !f.Secret && !f.ReadOnly() && m.items(f.Name) != nil {
			values[f.Name] = m.items(f.Name)
		}
	}
	return values
}

// setField spells a value as the API takes it.
func (m members) setField(f *resources.Field, value []string) {
	var spelled json.RawMessage
	switch number, err := strconv.ParseInt(strings.Join(value, " "), 10, 64); {
	case value == nil || f.Kind == resources.List:
		spelled = toJSON(value)
	case f.Kind == resources.Bool:
		spelled = toJSON(value[0] == "1")
	case err == nil && (f.Kind == resources.Int || f.Kind == resources.IntOrString):
		spelled = toJSON(number)
	default:
		spelled = toJSON(value[0])
	}
	holder, key := f.Member()
	if holder == "" {
		m[key] = spelled
		return
	}
	inner := m.object(holder)
	if inner == nil {
		inner = members{}
	}
	inner[key] = spelled
	m[holder] = toJSON(inner)
}

func toJSON[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) //nolint:errchkjson // It is plain data.
	return data
}

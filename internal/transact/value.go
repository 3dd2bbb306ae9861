package transact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Value is that of a uci option. In JSON it is one of:
//
//	"text", ["a", "b"]                   an option, or a list
//	{"base64": "..." or ["...", "..."]}  the same, for bytes that JSON or the daemon would not take
//	{"digest": "...", "match": "..."}    a secret, in a read; a list has "list": true
//	null                                 no value, in a write
type Value struct {
	Items []string
	List  bool
	Secret
}

// A Secret stands for a value that is never given out.
type Secret struct {
	// Digest is keyed by the router. It shows a change, and is no help in guessing.
	Digest string `json:"digest,omitempty"`
	// Match is the one of the query's Secrets that it equals, if the token may write it.
	Match string `json:"match,omitempty"`
}

// withheld is the JSON of an option that is a secret.
type withheld struct {
	Secret
	List bool `json:"list,omitempty"`
}

// ValueOf returns the zero Value for the zero Option.
func ValueOf(o uci.Option) Value { return Value{Items: o.Values, List: o.List} }

func needsEncoding(text string) bool {
	isControl := func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0x7f }
	return !utf8.ValidString(text) || strings.ContainsFunc(text, isControl)
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.Digest != "":
		return json.Marshal(withheld{v.Secret, v.List})
	case len(v.Items) == 0:
		return []byte("null"), nil
	case slices.ContainsFunc(v.Items, needsEncoding):
		encoded := Value{List: v.List}
		for _, item := range v.Items {
			encoded.Items = append(encoded.Items, base64.StdEncoding.EncodeToString([]byte(item)))
		}
		inner, err := encoded.MarshalJSON()
		return []byte(`{"base64":` + string(inner) + "}"), err
	case v.List:
		return json.Marshal(v.Items)
	default:
		return json.Marshal(v.Items[0])
	}
}

var errValue = errors.New(`option's value that is not a string, a list of strings, {"base64": ...} or null`)

// UnmarshalJSON implements json.Unmarshaler. Its error never quotes the value.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value{}
	var err error
	switch data[0] {
	case 'n':
	case '"':
		v.Items = []string{string(data[1 : len(data)-1])}
		if slices.Contains(data, '\\') {
			err = json.Unmarshal(data, &v.Items[0])
		}
	case '[':
		v.List = true
		err = json.Unmarshal(data, &v.Items)
	default:
		err = v.unmarshalObject(data)
	}
	if err != nil {
		return errValue
	}
	return nil
}

func (v *Value) unmarshalObject(data []byte) error {
	var object struct {
		withheld
		Base64 json.RawMessage `json:"base64"`
	}
	if err := json.Unmarshal(data, &object); err != nil || object.Digest != "" {
		v.Secret, v.List = object.Secret, object.List
		return err
	}
	if len(object.Base64) == 0 || object.Base64[0] == '{' || v.UnmarshalJSON(object.Base64) != nil {
		return errValue
	}
	for i, item := range v.Items {
		decoded, err := base64.StdEncoding.DecodeString(item)
		if err != nil {
			return err
		}
		v.Items[i] = string(decoded)
	}
	return nil
}

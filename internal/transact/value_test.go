package transact

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestAValueSurvivesJSON(t *testing.T) {
	for text, value := range map[string]Value{
		`null`:                       {},
		`"a\"b\n"`:                   {Items: []string{"a\"b\n"}},
		`["one"]`:                    {Items: []string{"one"}, List: true},
		`{"base64":"Q2Fm6Q=="}`:      {Items: []string{"Caf\xe9"}},
		`{"base64":["YQ==","Gw=="]}`: {Items: []string{"a", "\x1b"}, List: true},
		`{"digest":"d","match":"m"}`: {Secret: Secret{"d", "m"}},
	} {
		if got, err := json.Marshal(value); string(got) != text || err != nil {
			t.Errorf("%+v is spelled %s (%v), want %s", value, got, err, text)
		}
		var got Value
		if err := json.Unmarshal([]byte(text), &got); !reflect.DeepEqual(got, value) || err != nil {
			t.Errorf("%s is read as %+v (%v), want %+v", text, got, err, value)
		}
	}
}

func TestAValueIsNeverGuessed(t *testing.T) {
	for _, text := range []string{`1`, `true`, `[1]`, `{}`, `{"base64":"?"}`, `{"base64":{"base64":"YQ=="}}`} {
		if err := json.Unmarshal([]byte(text), new(Value)); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
}

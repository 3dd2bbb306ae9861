package policy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/policy"
)

func TestPolicies(t *testing.T) {
	const document = `{"summary": {"destroy": 1}, "ssid": "café"}`
	for name, c := range map[string]struct{ source, want string }{
		"it holds":         {"summary: destroy: <2", ""},
		"it is violated":   {"summary: destroy: 0", "violates"},
		"an absent value":  {"summary: add: <2", "violates"},
		"bad syntax":       {"summary: {", "cannot be used"},
		"a foreign import": {`import "example.org/x"`, "only the standard library"},
		"not UTF-8":        {"ssid: !=\"caf\xe9\"", "illegal UTF-8"},
	} {
		rule, err := policy.Compile("rule.cue", []byte(c.source))
		if err == nil {
			err = rule.Judge([]byte(document))
		}
		if c.want == "" && err == nil {
			continue
		}
		refusal, ok := errors.AsType[*policy.Error](err)
		if !ok || c.want == "" || !strings.Contains(refusal.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

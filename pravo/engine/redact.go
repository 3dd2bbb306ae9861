package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
)

// Redact takes out of a text the secrets that a value of the task holds.
func (t *Task) Redact(text string, value cty.Value) string {
	hidden := slices.Concat(t.Masked(), t.Schema.Paths(func(a *plugin.Attribute) bool { return a.WriteOnly }))
	_ = cty.Walk(value, func(path cty.Path, v cty.Value) (bool, error) {
		var names []string
		for _, step := range path {
			if attribute, ok := step.(cty.GetAttrStep); ok {
				names = append(names, attribute.Name)
			}
		}
		dotted := strings.Join(names, ".")
		masked := slices.ContainsFunc(hidden, func(name string) bool { return within(dotted, name) })
		secret := masked || t.Mode == Ephemeral
		if secret && v.Type() == cty.String && v.IsKnown() && !v.IsNull() && v.AsString() != "" {
			quoted := strconv.Quote(v.AsString())
			escaped := quoted[1 : len(quoted)-1]
			text = strings.NewReplacer(escaped, "(sensitive)", v.AsString(), "(sensitive)").Replace(text)
		}
		return true, nil
	})
	return text
}

// within reports whether a dotted path is an attribute's own, or leads into it.
func within(path, attribute string) bool { return strings.HasPrefix(path+".", attribute+".") }

// A redacted error keeps its cause for errors.Is.
type redacted struct {
	error
	text string
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.error }

// redactError is for a provider's answer to a configuration, which it may quote.
func (t *Task) redactError(err error, config cty.Value) error {
	if err == nil {
		return nil
	}
	return redacted{err, t.Redact(err.Error(), config)}
}

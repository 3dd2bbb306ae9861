package resources

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/uapi/uapi/resources/internal/catalogue"
)

// A Form is the body of a write to something that is not a uci section. It is
// declared and checked as a resource is.
type Form struct {
	// Name is that of its schema.
	Name   string
	Fields []Field

	decl *catalogue.Form
}

// Values are the fields that a body sent, in uci's spelling. A null is not sent.
type Values map[string][]string

// Get returns a scalar, or "" if it was not sent.
func (v Values) Get(name string) string { return first(v[name]) }

// Has reports whether a field was sent, even if empty.
func (v Values) Has(name string) bool {
	_, ok := v[name]
	return ok
}

// Decode checks a well-formed body. With lenient, unknown members are dropped.
func (f *Form) Decode(data []byte, lenient bool) (Values, error) {
	declared := cmp.Or(f.decl, &catalogue.Form{})
	r := &Resource{Path: "this request", Fields: f.Fields, lenient: lenient}
	r.decl = &catalogue.Resource{Rules: declared.Rules}
	d := r.draft(nil, nil)
	if b, ok := parseObject(data, &d.faults); ok {
		for _, name := range declared.Ignored.List() {
			delete(b, name)
		}
		maps.DeleteFunc(b, func(_ string, raw json.RawMessage) bool { return isNull(raw) })
		d.fill(b, true)
		d.judge()
	}
	return d.sent, d.result()
}

// The forms.
var (
	TokenForm    = publishForm(catalogue.TokenForm)
	PackageForm  = publishForm(catalogue.PackageForm)
	FeedForm     = publishForm(catalogue.FeedForm)
	PasswordForm = publishForm(catalogue.PasswordForm)
	KeyForm      = publishForm(catalogue.KeyForm)
	KeysForm     = publishForm(catalogue.KeysForm)
	CronForm     = publishForm(catalogue.CronForm)
	FileForm     = publishForm(catalogue.FileForm)
	ServiceForm  = publishForm(catalogue.ServiceForm)
)

// Names that also come in a path.
var (
	PackageName = publishFormat(catalogue.PackageName)
	FeedName    = publishFormat(catalogue.FeedName)
)

// Package routers is all that pravo knows of uapi: the guard that wraps an apply in a
// confirm window, and what the catalogue adds to the provider's CUE definitions.
package routers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/resources"
)

// Source is that of the provider.
const Source = config.BuiltinPrefix + "uapi"

var byType = sync.OnceValue(func() map[string]*resources.Resource {
	all := map[string]*resources.Resource{}
	for _, r := range resources.All() {
		all[r.TypeName()] = r
	}
	return all
})

// Resource returns nil for a type that is not in the catalogue.
func Resource(typ string) *resources.Resource { return byType()[typ] }

// forms are those of the provider's types that are no uci sections.
var forms = map[string]*resources.Form{
	"uapi_package":         resources.PackageForm,
	"uapi_package_feed":    resources.FeedForm,
	"uapi_file":            resources.FileForm,
	"uapi_authorized_key":  resources.KeyForm,
	"uapi_cron_job":        resources.CronForm,
	"uapi_system_password": resources.PasswordForm,
}

// Field returns the catalogue's word on an attribute, or nil. A nested one has a dotted name.
func Field(typ, name string) *resources.Field {
	var fields []resources.Field
	if form := forms[typ]; form != nil {
		fields = form.Fields
	} else if r := Resource(typ); r != nil {
		fields = r.Fields
	}
	if i := slices.IndexFunc(fields, func(f resources.Field) bool { return f.Name == name }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// Refinements make a bad value fail at evaluation, with its file and line.
func Refinements() config.Refinements {
	return config.Refinements{Provider: guardDefinition, Attribute: constraint}
}

const guardDefinition = `	// The confirm window around each apply.
	$guard?: {
		enabled?: __bool
		// Seconds without contact until the router rolls back.
		timeout?: __int & >=1
		// Seconds past that to wait for the outcome.
		wait?: __int & >=1
		// Where the API is once the changes are loaded, if they move it.
		ack_endpoint?: __string
		ack_via?: __string
		// Commands that must succeed before the ack, each a program with its arguments.
		checks?: [...[__string, ...__string]]
		reload?: "deferred" | "each"
		// Load the changes even if the router foresees a lockout.
		force?: __bool
		// Interfaces and services, or "ssh", that may be down at the ack.
		allow_down?: [...__string]
	}
`

func constraint(typ, name string) string {
	f := Field(typ, name)
	switch {
	case name == "on_destroy":
		return `"delete" | "keep"`
	case f == nil || f.Secret || f.ReadOnly() || f.Kind == resources.Bool: // CUE would quote a secret in its error
		return ""
	case f.Kind == resources.Int:
		return fmt.Sprintf("__int & >=%d & <=%d", f.Bounds().Min, f.Bounds().Max)
	case f.Kind == resources.IntOrString: // the provider takes it as text
		return fmt.Sprintf("__int & >=%d & <=%d | __string", f.Bounds().Min, f.Bounds().Max)
	case f.Format != nil && f.Format.Pattern == "", f.Format == nil && f.Enum == nil:
		return ""
	}
	var choices []string
	for _, value := range f.Enum {
		choices = append(choices, strconv.Quote(value))
	}
	if f.Format != nil {
		choices = append(choices, "=~"+strconv.Quote(f.Format.Pattern))
	}
	if f.Kind == resources.List {
		return "[...(" + strings.Join(choices, " | ") + ")]"
	}
	return strings.Join(choices, " | ")
}

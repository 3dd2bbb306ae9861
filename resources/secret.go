package resources

import (
	"github.com/uapi/uapi/internal/secretname"
	"github.com/uapi/uapi/openwrt/uci"
)

// IsSecret reports whether an option holds a secret: a write-only field, or one
// that the catalogue does not model and whose name says so.
func IsSecret(pkg, typ, option string) bool {
	for _, r := range published {
		if r.Package != pkg || !r.Holds(typ) {
			continue
		}
		for i := range r.Fields {
			if f := &r.Fields[i]; f.StoredAs() == option {
				return f.Secret || f.quirks().Sensitive
			}
		}
	}
	return secretname.Suggests(pkg, option)
}

// Secrets returns the secret values in a package, for keeping them out of messages.
func Secrets(pkg string, p *uci.Package) []string {
	var values []string
	for _, s := range p.Sections() {
		for _, o := range s.Options {
			if IsSecret(pkg, s.Type, o.Name) {
				values = append(values, o.Values...)
			}
		}
	}
	return values
}

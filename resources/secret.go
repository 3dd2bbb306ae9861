package resources

import (
	"slices"
	"strings"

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
	return namesSecret(option) || slices.Contains(secretsOfPackage[pkg], option)
}

// secretsOfPackage have names that mean a secret only there. trapsess is a command line with passwords.
var secretsOfPackage = map[string][]string{
	"snmpd": {"community", "Community", "CommunityName", "trapsess"},
	"frpc":  {"sk"},
	"frps":  {"sk"},
}

var (
	// secretEndings mark a secret as the last word of a name, and secretWords anywhere in it.
	secretEndings = []string{"psk", "pass", "pwd", "pin", "pincode", "puk", "pukcode", "hash", "salt"}
	secretWords   = []string{"password", "passwd", "passphrase", "secret", "credential"}
)

func namesSecret(option string) bool {
	name := strings.TrimRight(strings.ToLower(option), "0123456789")
	last := name[strings.LastIndexByte(name, '_')+1:]
	if strings.HasSuffix(name, "key") {
		return !strings.Contains(name, "pub") && last != "rekey"
	}
	inName := func(word string) bool { return strings.Contains(name, word) }
	return slices.Contains(secretEndings, last) || strings.HasSuffix(name, "token") ||
		slices.ContainsFunc(secretWords, inName)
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

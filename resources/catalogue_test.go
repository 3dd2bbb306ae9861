package resources_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/secretname"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// reservedNames are members of every resource, attributes that the provider adds, and words of Terraform.
var reservedNames = strings.Fields(`id managed runtime etag extra extra_lists extra_secrets extra_digests origin
	on_destroy write_id lazy_adoption connection count depends_on for_each lifecycle locals provider provisioner`)

// apply-confirm masks a diff without the catalogue.
func TestEverySecretIsKnownByItsName(t *testing.T) {
	for _, r := range resources.All() {
		for i := range r.Fields {
			option := r.Fields[i].StoredAs()
			if resources.IsSecret(r.Package, r.Type, option) && !secretname.MayHold(r.Package, option) {
				t.Errorf("package secretname must list %s.%s", r.Package, option)
			}
		}
	}
}

func TestDeclarationsAreWhole(t *testing.T) {
	typeNames := map[string]bool{}
	for _, r := range resources.All() {
		_, badScope := scopes.ParsePath(string(r.Scope()))
		if !isSentence(r.Doc) || len(r.Reloads) == 0 || !uci.ValidPackage(r.Package) || badScope != nil {
			t.Errorf("%s is incomplete", r.Path)
		}
		if typeNames[r.TypeName()] {
			t.Errorf("%s shares its type's name, %s", r.Path, r.TypeName())
		}
		typeNames[r.TypeName()] = true
		for i := range r.Fields {
			checkDeclaration(t, r, i)
		}
		view := r.View(&uci.Section{Type: r.Type}).AppendTo(nil, nil)
		if !json.Valid(view) || strings.Count(string(view), `"match":{`) > 1 {
			t.Errorf("%s reads as %s", r.Path, view)
		}
	}
}

func isSentence(doc string) bool { return strings.HasSuffix(doc, ".") }

func checkDeclaration(t *testing.T, r *resources.Resource, i int) {
	t.Helper()
	f := &r.Fields[i]
	fail := func(why string) { t.Errorf("%s: %s %s", r.Path, f.Name, why) }
	if !isSentence(f.Doc) || !uci.ValidName(f.StoredAs()) {
		fail("is undocumented or unstorable")
	}
	if slices.Contains(reservedNames, f.Name) || f.Name != strings.ToLower(f.Name) || f.Name[0] <= '9' {
		fail("has a name that Terraform cannot give an attribute")
	}
	if f.LaterFor("") && f.Required {
		fail("would refuse the clients that do not know it")
	}
	if f.Secret && (f.Default != "" || strings.Contains(f.Name, ".")) {
		fail("is a secret that has a default, or is nested")
	}
	if f.Format != nil {
		if _, err := regexp.Compile(f.Format.Pattern); err != nil || f.Format.Noun == "" {
			fail("has a broken format")
		}
	}
	if f.Default != "" && f.Check(spell(f, f.Default)) != nil {
		fail("does not take its own default")
	}
	for _, other := range r.Fields[:i] {
		sameProto := f.Protos == nil || other.Protos == nil ||
			slices.ContainsFunc(f.Protos, func(proto string) bool { return slices.Contains(other.Protos, proto) })
		sameOption := other.StoredAs() == f.StoredAs() && !f.ReadOnly() && !other.ReadOnly() && f.NameOf() == ""
		if other.Name == f.Name || sameOption && sameProto {
			fail("repeats " + other.Name)
		}
	}
}

// spell turns a value from uci's spelling into JSON.
func spell(f *resources.Field, value string) json.RawMessage {
	quoted, _ := json.Marshal(value) //nolint:errchkjson // A string always encodes.
	switch {
	case f.Kind == resources.Bool:
		return json.RawMessage(map[string]string{"1": "true", "0": "false"}[value])
	case f.Kind == resources.List:
		return slices.Concat([]byte("["), quoted, []byte("]"))
	case f.Kind != resources.String && strings.Trim(value, "-0123456789") == "":
		return json.RawMessage(value)
	default:
		return quoted
	}
}

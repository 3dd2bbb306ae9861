package resources

import (
	"reflect"
	"testing"

	"github.com/uapi/uapi/resources/internal/catalogue"
)

// A member that is added to a declaration and to its public type is easily forgotten in between.
func TestEveryPublicMemberComesFromItsDeclaration(t *testing.T) {
	declared := catalogue.All()
	for i, r := range All() {
		sameMembersSet(t, r.Path, r, declared[i])
		if len(r.Fields) != len(declared[i].Fields)+len(declared[i].LaterFields) {
			t.Errorf("%s: not every field is published", r.Path)
		}
		for j := range r.Fields {
			f, decl := &r.Fields[j], r.Fields[j].decl
			sameMembersSet(t, r.Path+" "+f.Name, f, decl)
			got, want := f.Format, decl.Format
			if got != nil && (got.Noun != want.Describe() || got.Pattern != want.Anchored()) {
				t.Errorf("%s %s: its format is not published as it is declared", r.Path, f.Name)
			}
			if f.Refers != nil {
				sameMembersSet(t, r.Path+" "+f.Name, f.Refers, decl.Refers)
			}
		}
	}
}

func sameMembersSet[Public, Declared any](t *testing.T, what string, public *Public, declared *Declared) {
	t.Helper()
	for member, value := range reflect.ValueOf(public).Elem().Fields() {
		// These two are also set by a field's Quirks, or by its being a later one.
		if !member.IsExported() || member.Name == "MaxItems" || member.Name == "Sticky" {
			continue
		}
		source := reflect.ValueOf(declared).Elem().FieldByName(member.Name)
		if !source.IsValid() || source.IsZero() != value.IsZero() {
			t.Errorf("%s: %s is not published as it is declared", what, member.Name)
		}
	}
}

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
		for j := range r.Fields {
			f, decl := &r.Fields[j], &declared[i].Fields[j]
			sameMembersSet(t, r.Path+" "+f.Name, f, decl)
			if f.Format != nil {
				sameMembersSet(t, r.Path+" "+f.Name, f.Format, decl.Format)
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
		if !member.IsExported() {
			continue
		}
		source := reflect.ValueOf(declared).Elem().FieldByName(member.Name)
		if !source.IsValid() || source.IsZero() != value.IsZero() {
			t.Errorf("%s: %s is not published as it is declared", what, member.Name)
		}
	}
}

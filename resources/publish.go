package resources

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/resources/internal/catalogue"
)

// This file turns the catalogue's declarations into the public types. They are not aliases of one another, so that
// a declaration can gain members without promising them to outside programs.

func publishAll(declared []*catalogue.Resource) []*Resource {
	all := make([]*Resource, len(declared))
	for i, r := range declared {
		all[i] = publish(r)
		all[i].Fields = publishFields(r.Fields, r.LaterFields)
	}
	return all
}

// publish leaves the fields to its caller.
func publish(r *catalogue.Resource) *Resource {
	return &Resource{
		Path:    r.Path,
		Package: r.Package,
		Type:    r.Type,
		Prefix:  r.Prefix,
		Reloads: r.Reloads.List(),
		Ordered: r.Ordered,
		Later:   r.Later,
		Doc:     r.Doc,
		decl:    r,
	}
}

func publishForm(f *catalogue.Form) *Form {
	return &Form{Name: f.Name, Fields: publishFields(f.Fields, nil), decl: f}
}

// publishFields keeps the members of a nested object together.
func publishFields(declared, later []catalogue.Field) []Field {
	fields := make([]Field, len(declared), len(declared)+len(later))
	for i := range declared {
		fields[i] = publishField(&declared[i], false)
	}
	for i := range later {
		f := publishField(&later[i], true)
		at := len(fields)
		if object, _ := f.Member(); object != "" {
			for at > 0 && !strings.HasPrefix(fields[at-1].Name, object+".") {
				at--
			}
		}
		fields = slices.Insert(fields, at, f)
	}
	return fields
}

func publishField(declared *catalogue.Field, later bool) Field {
	f := Field{
		Name:     declared.Name,
		Kind:     Kind(declared.Kind),
		Option:   declared.Option,
		Required: declared.Required,
		Default:  declared.Default,
		Enum:     declared.Enum.List(),
		Format:   publishFormat(declared.Format),
		Range:    (*Range)(declared.Range),
		Refers:   publishReference(declared.Refers),
		Unique:   declared.Unique,
		Secret:   declared.Secret,
		Sticky:   declared.Sticky || later,
		Doc:      declared.Doc,
		later:    later,
		decl:     declared,
	}
	f.MaxItems = f.quirks().MaxItems
	f.Protos = slices.Concat(declared.Protos.List(), f.quirks().MoreProtos.List())
	return f
}

func publishFormat(f *catalogue.Format) *Format {
	if f == nil {
		return nil
	}
	return &Format{Noun: f.Describe(), Pattern: f.Anchored(), valid: f.Valid}
}

func publishReference(ref *catalogue.Reference) *Reference {
	if ref == nil {
		return nil
	}
	return &Reference{
		Package:  ref.Package,
		Type:     ref.Type,
		By:       ref.By,
		Where:    ref.Where,
		Wildcard: ref.Wildcard,
		Noun:     ref.Noun,
		names:    ref.Names,
		also:     ref.Also,
	}
}

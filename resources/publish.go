package resources

import "github.com/uapi/uapi/resources/internal/catalogue"

// This file turns the catalogue's declarations into the public types. They are not aliases of one another, so that
// a declaration can gain members without promising them to outside programs.

func publishAll(declared []*catalogue.Resource) []*Resource {
	all := make([]*Resource, len(declared))
	for i, r := range declared {
		all[i] = &Resource{
			Path:    r.Path,
			Package: r.Package,
			Type:    r.Type,
			Prefix:  r.Prefix,
			Reloads: r.Reloads,
			Ordered: r.Ordered,
			Doc:     r.Doc,
			Fields:  publishFields(r.Fields),
			creates: r.Creates,
			rules:   r.Rules,
		}
	}
	return all
}

func publishForm(f *catalogue.Form) *Form {
	return &Form{Name: f.Name, Fields: publishFields(f.Fields), ignored: f.Ignored, rules: f.Rules}
}

func publishFields(declared []catalogue.Field) []Field {
	fields := make([]Field, len(declared))
	for i := range declared {
		f := &declared[i]
		fields[i] = Field{
			Name:     f.Name,
			Kind:     Kind(f.Kind),
			Option:   f.Option,
			Required: f.Required,
			Default:  f.Default,
			Enum:     f.Enum,
			Format:   publishFormat(f.Format),
			Range:    (*Range)(f.Range),
			MaxItems: f.MaxItems,
			Refers:   publishReference(f.Refers),
			Unique:   f.Unique,
			Secret:   f.Secret,
			Sticky:   f.Sticky,
			Protos:   f.Protos,
			Doc:      f.Doc,
			decl:     f,
		}
	}
	return fields
}

func publishFormat(f *catalogue.Format) *Format {
	if f == nil {
		return nil
	}
	return &Format{Noun: f.Noun, Pattern: f.Pattern, valid: f.Valid}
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
		also:     ref.Also,
	}
}

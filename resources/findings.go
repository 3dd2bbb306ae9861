package resources

import (
	"fmt"
	"slices"
	"strings"
)

// A Finding is a fault that a write leaves in the configuration, and that a further write could mend.
// It holds no secret.
type Finding struct {
	// FieldError is the fault of the section that Resource and Section name.
	FieldError
	Resource string `json:"resource"`
	Section  string `json:"section"`
	// Value is that of the field, or of the item.
	Value string `json:"value"`
	// Relational means that the fault lies between the section and another, or a file.
	Relational bool `json:"relational"`
	// Cause is set if the write was to another section.
	Cause *Cause `json:"cause,omitempty"`
}

// A Cause is a write to one section that breaks another.
type Cause struct {
	// Kind is that of the written section, as PACKAGE.TYPE.
	Kind string `json:"kind"`
	// Field is the one of the write to blame, if any one is.
	Field string `json:"field"`
	// Named means that the other section names something that is gone.
	Named bool `json:"named"`
}

// Findings are those of one write or several.
type Findings []Finding

func (f Finding) member() string {
	name, _, _ := strings.Cut(f.Field, "[")
	return name
}

// A subject is what makes two findings the same, wherever their section or their item has moved to.
type subject struct {
	member, value string
	code          Code
}

func (f Finding) subject() subject { return subject{f.member(), f.Value, f.Code} }

func (f Finding) repeats(old Finding) bool {
	return f.subject() == old.subject() && (f.Relational || f.Message == old.Message)
}

func (found Findings) count() map[subject]int {
	counts := map[subject]int{}
	for _, f := range found {
		counts[f.subject()]++
	}
	return counts
}

func (f Finding) place() string {
	if r := lookUp(f.Resource); r != nil && r.Singleton() {
		return f.Resource
	}
	return f.Resource + "/" + f.Section
}

// Standing returns the findings that a later configuration has not mended, as they read now.
func (found Findings) Standing(config Config, files Files) (Findings, error) {
	router := newRouter(config, files)
	type check struct{ resource, section, cause string }
	var checks []check
	sought := map[check]map[subject]Finding{}
	for _, f := range found {
		c := check{resource: f.Resource, section: f.Section}
		if f.Cause != nil { // the section may be anonymous, and have another id by now
			c = check{resource: f.Resource, cause: f.Cause.Kind}
		}
		if sought[c] == nil {
			checks = append(checks, c)
			sought[c] = map[subject]Finding{}
		}
		sought[c][f.subject()] = f
	}
	var standing Findings
	for _, c := range checks {
		for _, now := range recheck(lookUp(c.resource), c.section, c.cause, router) {
			if was, stands := sought[c][now.subject()]; stands {
				now.Cause = was.Cause
				standing = append(standing, now)
			}
		}
	}
	return standing, router.err
}

// recheck judges the section with an id, or with a cause all that depend on that kind.
func recheck(r *Resource, id, cause string, router *router) Findings {
	if r == nil {
		return nil
	}
	if cause != "" {
		return r.dependents(cause, router)
	}
	s := r.Find(router.load(r.Package), id)
	if s == nil {
		return nil
	}
	d := r.asStored(router, s)
	d.rechecking = true
	d.checkWhole()
	return d.findings
}

// Err returns the findings as the answer to the write that they come from, or nil if there are none.
func (found Findings) Err() error { return found.addTo(nil).Err() }

// Located returns the findings as the answer to many writes, with each section's path before the field.
func (found Findings) Located() Invalid {
	var faults Invalid
	for _, f := range found {
		faults.Add(f.place()+" "+f.Field, f.Code, "%s", f.Message)
	}
	return faults
}

// addTo makes one fault of all the sections that a field of the write breaks.
func (found Findings) addTo(faults Invalid) Invalid {
	faults = slices.Clone(faults)
	var blamed []string
	broken := map[string]Findings{}
	for _, f := range found {
		if f.Cause == nil {
			faults.Add(f.Field, f.Code, "%s", f.Message)
			continue
		}
		if broken[f.Cause.Field] == nil {
			blamed = append(blamed, f.Cause.Field)
		}
		broken[f.Cause.Field] = append(broken[f.Cause.Field], f)
	}
	for _, field := range blamed {
		faults.Add(field, Conflict, "%s", broken[field].describeBroken())
	}
	return faults
}

// maxNamed bounds the sections that one fault lists.
const maxNamed = 50

func (found Findings) describeBroken() string {
	var parts []string
	for _, f := range found[:min(len(found), maxNamed)] {
		if f.Cause.Named {
			parts = append(parts, fmt.Sprintf("%s, whose %s names %.100q", f.place(), f.member(), f.Value))
		} else {
			parts = append(parts, fmt.Sprintf("%s, whose %s %s", f.place(), f.Field, f.Message))
		}
	}
	if len(found) > maxNamed {
		parts = append(parts, fmt.Sprintf("and %d more", len(found)-maxNamed))
	}
	return "would break " + strings.Join(parts, "; ") + ". Change or delete those first, or in the same batch"
}

package resources_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/resources"
)

const referencePage = "../docs/resources.md"

var update = flag.Bool("update", false, "write "+referencePage)

func TestReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(referencePage)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("run make docs:\n%s", diff)
	}
}

func reference() string {
	var b strings.Builder
	b.WriteString("# Resources\n\n" +
		"`make docs` generates this page from the catalogue. " +
		"It shows v3; the [API manual](api.md) explains the methods.\n\n" +
		"A default is what an unset field reads as, and is never written. " +
		"A *sticky* field survives a PUT that leaves it out.\n" +
		"A service marked `?` is reloaded only while it runs.\n\n")
	for _, r := range resources.All() {
		fmt.Fprintf(&b, "[%s](#%s)\n", r.Path, strings.ReplaceAll(r.Path, "/", ""))
	}
	for _, r := range resources.All() {
		shape := "Collection"
		if r.Singleton() {
			shape = "Singleton"
		}
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n", r.Path, r.Doc)
		fmt.Fprintf(&b, "%s of `%s` sections in `/etc/config/%s`. ", shape, r.Type, r.Package)
		fmt.Fprintf(&b, "Reloads %s.\n\n", code(r.Reloads...))
		b.WriteString("| Field | Type | Values | Meaning |\n|---|---|---|---|\n")
		for _, f := range r.Fields {
			cells := []string{code(f.Name), typeOf(&f), valuesOf(&f), meaningOf(&f)}
			for _, cell := range cells {
				b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
			}
			b.WriteString("|\n")
		}
	}
	return b.String()
}

func code(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

func typeOf(f *resources.Field) string {
	words := []string{[...]string{"string", "integer", "boolean", "list", "integer or string"}[f.Kind]}
	for word, applies := range map[string]bool{
		"**required**": f.Required,
		"unique":       f.Unique,
		"write-only":   f.Secret,
		"sticky":       f.Sticky,
		"read-only":    f.ReadOnly(),
	} {
		if applies {
			words = append(words, word)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, ", ")
}

func valuesOf(f *resources.Field) string {
	var rules []string
	if f.Enum != nil {
		rules = append(rules, code(f.Enum...))
	}
	if f.Format != nil {
		rules = append(rules, strings.ReplaceAll(f.Format.Noun, "*", `\*`))
	}
	if f.Range != nil && (f.Kind == resources.String || f.Kind == resources.List) {
		rules = append(rules, fmt.Sprintf("%d to %d bytes", f.Range.Min, f.Range.Max))
	} else if f.Range != nil {
		rules = append(rules, fmt.Sprintf("%d to %d", f.Range.Min, f.Range.Max))
	}
	if f.Refers != nil {
		rules = append(rules, "names "+f.Refers.Noun)
	}
	if f.Default != "" && f.Kind == resources.Bool {
		rules = append(rules, "default "+code(fmt.Sprint(f.Default == "1")))
	} else if f.Default != "" {
		rules = append(rules, "default "+code(f.Default))
	}
	return strings.Join(rules, "; ")
}

func meaningOf(f *resources.Field) string {
	text := f.Doc
	if f.Protos != nil {
		text += " Only for proto " + code(f.Protos...) + "."
	}
	if _, key := f.Member(); f.StoredAs() != key {
		text += " Stored as " + code(f.StoredAs()) + "."
	}
	return text
}

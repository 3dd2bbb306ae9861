package resources_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

const docs = "../docs/"

var update = flag.Bool("update", false, "write the reference in "+docs)

func TestReferenceIsCurrent(t *testing.T) {
	pages := reference()
	stale, _ := filepath.Glob(docs + "resources/*")
	for _, path := range stale {
		if pages[strings.TrimPrefix(path, docs)] == "" {
			t.Errorf("remove %s, which is of no domain", path)
		}
	}
	for name, want := range pages {
		if *update {
			err := errors.Join(os.MkdirAll(docs+"resources", 0o755), os.WriteFile(docs+name, []byte(want), 0o644))
			if err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(docs + name); string(got) != want {
			t.Errorf("docs/%s is out of date; run make docs", name)
		}
	}
}

const indexHead = `# Resources

Each resource is one type of uci section. Find it below, and follow the link for its fields. The pages show API v3,
and ` + "`make docs`" + ` generates them from the catalogue. [Reading and changing a section](sections.md) explains
defaults, later fields and references, and the [API manual](api.md) explains the methods.

| Mark | Meaning |
|---|---|
| **required** | A new section needs the field. |
| default | What OpenWrt does while the option is unset. A read shows it, and it is not written. |
| unique | No two sections may have the same value. |
| write-only | A secret. A read only says whether it is set. |
| sticky | A PUT that leaves the field out keeps it. |
| later | Sticky, and Terraform and fleets remove it only if they have set it. |
| root | The value is run as root, so changing it takes the scopes of a raw write. |
| ` + "`SERVICE?`" + ` | The service is reloaded only while it runs. |
`

// reference returns the index, and a page for each domain.
func reference() map[string]string {
	index := indexHead
	pages := map[string]string{}
	for _, r := range resources.All() {
		domain, _ := r.Scope().Split()
		page := "resources/" + domain + ".md"
		if pages[page] == "" {
			pages[page] = "# " + domain + "\n\n" +
				"The [index](../resources.md) lists every resource, and explains the marks.\n"
			index += "\n## " + domain + "\n\n| Resource | uci type | Holds |\n|---|---|---|\n"
		}
		summary, _, _ := strings.Cut(strings.TrimSuffix(r.Doc, "."), ". ")
		link := fmt.Sprintf("[%s](%s#%s)", r.Path, page, strings.ReplaceAll(r.Path, "/", ""))
		index += row(link, code(r.Type), summary+".")
		pages[page] += chapter(r)
	}
	pages["resources.md"] = index
	return pages
}

func chapter(r *resources.Resource) string {
	var b strings.Builder
	shape := "This is a collection of `%s` sections in `/etc/config/%s`. "
	if r.Singleton() {
		shape = "This is the first `%s` section in `/etc/config/%s`. "
	}
	fmt.Fprintf(&b, "\n## %s\n\n%s\n\n", r.Path, r.Doc)
	fmt.Fprintf(&b, shape+"A write reloads %s. Its Terraform type is `%s`.\n",
		r.Type, r.Package, code(r.Reloads...), r.TypeName())
	if r.NeedsRawScopes() {
		b.WriteString("It names what runs as root, so a write takes the scopes of a raw one.\n")
	}
	b.WriteString(fieldsByProto(r))
	b.WriteString("\n| Field | Type | Values | Meaning |\n|---|---|---|---|\n")
	for _, f := range r.Fields {
		b.WriteString(row(code(f.Name), typeOf(&f), valuesOf(&f), meaningOf(&f)))
	}
	return b.String()
}

// fieldsByProto is "" unless the resource's fields depend on its proto.
func fieldsByProto(r *resources.Resource) string {
	taken := map[string][]string{}
	for _, f := range r.Fields {
		for _, proto := range f.Protos {
			taken[proto] = append(taken[proto], f.Name)
		}
	}
	if len(taken) == 0 {
		return ""
	}
	table := "\n| Proto | Fields beside those that every proto takes |\n|---|---|\n"
	for _, proto := range slices.Sorted(maps.Keys(taken)) {
		table += row(code(proto), code(taken[proto]...))
	}
	return table
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func code(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

func typeOf(f *resources.Field) string {
	words := []string{[...]string{"string", "integer", "boolean", "list", "integer or string"}[f.Kind]}
	for word, applies := range map[string]bool{
		"**required**": f.Required,
		"unique":       f.Unique,
		"write-only":   f.Secret,
		"sticky":       f.Sticky && !f.LaterFor(""),
		"later":        f.LaterFor(""),
		"root":         f.NeedsRawScopes(),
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

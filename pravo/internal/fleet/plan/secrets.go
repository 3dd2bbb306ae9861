package plan

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// ImportedPrefix begins the names of the secrets that an import refers to. Such a secret need not be bound
// for a router that has a value already.
const ImportedPrefix = "imported."

// withheld begins what stands in a section for a secret that the router has not given out. No uci value has it.
const withheld = "\x00"

// Withheld reports whether an option's value is one that the router has not given out.
func Withheld(o uci.Option) bool {
	return len(o.Values) == 1 && strings.HasPrefix(o.Values[0], withheld)
}

// SectionOf returns a section that was read, with its options by name. No document can give a name of the form that
// uci makes up, as "uci -n export" writes them, so a section that has one counts as anonymous.
func SectionOf(s transact.Section) *uci.Section {
	section := &uci.Section{Name: s.ID, Type: s.Type, Options: make([]uci.Option, 0, len(s.Options))}
	section.Anonymous = s.Anonymous || uci.LooksAnonymous(s.ID)
	for name, v := range s.Options {
		if v.Digest != "" {
			v.Items = []string{withheld + v.Digest}
		}
		if len(v.Items) > 0 {
			section.Options = append(section.Options, uci.Option{Name: name, Values: v.Items, List: v.List})
		}
	}
	slices.SortFunc(section.Options, func(a, b uci.Option) int { return strings.Compare(a.Name, b.Name) })
	return section
}

// IsSecret reports whether an option of a section must be kept out of documents and plans.
func IsSecret(pkg, typ string, o uci.Option) bool {
	return Withheld(o) || resources.Raw(pkg).IsSecret(typ, o.Name, strings.Join(o.Values, " "))
}

// IsListOption reports whether the catalogue knows an option as a list. The secret of one has an item on each line.
func IsListOption(pkg, typ, option string) bool {
	r := resources.Raw(pkg).Resource(typ)
	return r != nil && slices.ContainsFunc(r.Fields, func(f resources.Field) bool {
		return f.Kind == resources.List && f.StoredAs() == option
	})
}

// optionOf returns the uci option that a path of a section's document sets, or "".
func optionOf(r *resolve.Resource, path string) string {
	if f := r.Kind.Fields[path]; f != nil && r.Kind.Class == model.Section && !f.Own {
		return f.Rules.StoredAs()
	}
	return r.Kind.Option(path)
}

// isSecretSetting reports whether a document's value is a secret, from the binding or written out.
func isSecretSetting(r *resolve.Resource, path string) bool {
	s := r.Fields[path]
	if f := r.Kind.Fields[path]; s.Form == model.Secret || s.Masked || f != nil {
		return s.Form == model.Secret || s.Masked || f.TakesSecret && r.Kind.Class == model.Section
	}
	typ := r.Text("type")
	if r.Kind.Class == model.Section {
		typ = r.Kind.Resource.Type
	}
	return IsSecret(r.Package(), typ, uci.Option{Name: r.Kind.Option(path), Values: itemsOf(s.Leaf)})
}

// writtenSecrets returns the secrets that stand in a resource's documents, each with its items on lines.
func writtenSecrets(r *resolve.Resource) (values []string) {
	for path, s := range r.Fields {
		if s.Form != model.Secret && isSecretSetting(r, path) {
			values = append(values, strings.Join(itemsOf(s.Leaf), "\n"))
		}
	}
	return values
}

// itemsOf returns a leaf's value in uci's spelling, or nil for an empty one.
func itemsOf(l *model.Leaf) []string {
	switch {
	case l.Form == model.List && len(l.Items) > 0:
		return l.Items
	case l.Form == model.Flag && l.Text == "true":
		return []string{"1"}
	case l.Form == model.Flag:
		return []string{"0"}
	case l.Form == model.List || l.Text == "":
		return nil
	default:
		return []string{l.Text}
	}
}

// bound returns the value of a secret. It reports false, and fails the plan unless the router's own value may stay,
// if the binding lacks it.
func (p *planning) bound(r *resolve.Resource, name string, routerHasOne bool) (string, bool) {
	value := p.Secrets[name]
	if value == "" && (!routerHasOne || !strings.HasPrefix(name, ImportedPrefix)) {
		p.fail("%s: its binding has no secret %s", r.ID, name)
	}
	return value, value != ""
}

// A comparison is what is known of a secret on the router, and of the one that is wanted there.
type comparison struct {
	transact.Secret
	// compared means that the router has compared it with the query's secrets.
	compared bool
	mark     Mark
	wanted   []string
}

// holds reports whether the router has the wanted secret.
func (p *planning) holds(c comparison) bool {
	switch {
	case c.Digest == "":
		return false
	case c.compared || c.Match != "":
		return c.Match == transact.Candidate(c.wanted...)
	case p.JustWritten:
		return true
	case c.mark.Digest != c.Digest:
		return false
	case c.mark.Version == "":
		p.warn("the token may not write, so the router's secrets were not compared with the binding's; " +
			"none has changed on the router since it was applied")
		return true
	default:
		return c.mark.Version == Version(p.Router.Facts.ID, c.wanted...)
	}
}

// markOf is for a secret that the router holds. It vouches for no version that was not compared.
func (p *planning) markOf(c comparison) Mark {
	if !c.compared && c.Match == "" && !p.JustWritten {
		return c.mark
	}
	return Mark{Digest: c.Digest, Version: Version(p.Router.Facts.ID, c.wanted...)}
}

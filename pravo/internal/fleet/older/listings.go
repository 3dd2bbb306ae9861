package older

import (
	"context"
	"errors"
	"slices"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/client"
)

// ReadsTyped reports whether the token sees some package only through the listings of its resources.
func (d *Daemon) ReadsTyped() bool {
	return slices.ContainsFunc(resources.All(), func(r *resources.Resource) bool {
		return d.may(scopes.Read, r.Scope()) && !d.may(scopes.Read, resources.Raw(r.Package).Scopes("")...)
	})
}

func (r *reading) readPackages(ctx context.Context) error {
	names := touched.Without(r.query.Packages, "*")
	if slices.Contains(r.query.Packages, "*") {
		for _, resource := range resources.All() {
			names = touched.With(names, resource.Package)
		}
	}
	r.Packages = map[string]*transact.Package{}
	for _, name := range names {
		if err := r.readPackage(ctx, resources.Raw(name)); err != nil {
			return err
		}
	}
	return nil
}

// readPackage takes the raw listing, which loses nothing, or else the typed ones that the token may read.
func (r *reading) readPackage(ctx context.Context, pkg resources.Raw) error {
	p := &transact.Package{Partial: !r.mayRead(pkg.Scopes("")...)}
	readable := true
	var err error
	if p.Partial {
		r.Denied = touched.With(r.Denied, "raw:"+string(pkg)+":ro")
		p.Sections, readable, err = r.typedSections(ctx, pkg)
	} else {
		p.Sections, err = r.rawSections(ctx, pkg)
	}
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Code == "internal_error" {
		r.Packages[string(pkg)] = &transact.Package{Error: refusal.Message}
		return nil
	}
	if len(p.Sections) > 0 || p.Partial && slices.Contains(r.query.Packages, string(pkg)) {
		r.Packages[string(pkg)] = p
	}
	if readable {
		r.Hashes["uci:"+string(pkg)] = hashOfSections(p.Sections)
	}
	return err
}

// hashOfSections is the same whatever secrets the query has named.
func hashOfSections(sections []transact.Section) string {
	plain := make([]*uci.Section, len(sections))
	for i, s := range sections {
		plain[i] = plan.SectionOf(s)
	}
	return hashOf(plain)
}

func (r *reading) rawSections(ctx context.Context, pkg resources.Raw) ([]transact.Section, error) {
	listed, err := list[members](ctx, r.Daemon, "/raw/"+string(pkg)+"?view=stored")
	sections := make([]transact.Section, len(listed))
	for i, m := range listed {
		sections[i] = r.rawSection(pkg, m)
	}
	return sections, err
}

// rawSection withholds the secrets that the daemon shows to a token that could replace them, and compares them.
func (r *reading) rawSection(pkg resources.Raw, m members) transact.Section {
	section := transact.Section{
		ID: m.text("id"), Type: members{"type": m[".type"]}.text("type"), Anonymous: m.isAnonymous(),
		Options: map[string]transact.Value{},
	}
	digests := m.object(".digests") // it names every option
	for name := range digests {
		section.Options[name] = transact.Value{Items: m.items(name), List: m.isList(name)}
	}
	shown, resource := plan.SectionOf(section), pkg.Resource(section.Type)
	revealed := r.may(scopes.ReadWrite, pkg.Scopes(section.Type)...)
	for _, o := range shown.Options {
		if !pkg.Withholds(resource, shown, o) && (revealed || o.Values[0] != resources.Mask) {
			continue
		}
		secret := transact.Secret{Digest: digests.text(o.Name)}
		if candidate := transact.Candidate(o.Values...); revealed && slices.Contains(r.query.Secrets, candidate) {
			secret.Match = candidate
		}
		section.Options[o.Name], section.Compared = transact.Value{Secret: secret}, revealed
	}
	return section
}

// typedSections has the order of each resource's sections, and not that between resources.
func (r *reading) typedSections(
	ctx context.Context, pkg resources.Raw,
) (all []transact.Section, readable bool, _ error) {
	for _, resource := range resources.OfPackage(string(pkg)) {
		if !r.models(resource) {
			r.Denied = touched.With(r.Denied, string(resource.Scope())+":ro")
			continue
		}
		if !r.mayRead(resource.Scope()) {
			continue
		}
		readable = true
		listed, err := r.listTyped(ctx, resource)
		if code := client.Code(err); err != nil && code != "not_found" && code != "config_missing" {
			return nil, false, err
		}
		for _, m := range listed {
			all = append(all, typedSection(resource, m))
		}
	}
	return all, readable, nil
}

func (d *Daemon) listTyped(ctx context.Context, r *resources.Resource) ([]members, error) {
	if !r.Singleton() {
		return list[members](ctx, d, "/"+r.Path+"?view=stored&limit=500")
	}
	var one members
	if err := d.get(ctx, "/"+r.Path+"?view=stored", &one); err != nil {
		return nil, err
	}
	return []members{one}, nil
}

// typedSection returns a section that means what a stored view says, in the catalogue's spelling.
func typedSection(r *resources.Resource, m members) transact.Section {
	spelled, _ := r.Compose(&uci.Section{Type: r.Type}, m.fields(r)) // what the router holds need not be valid
	section := transact.Section{
		ID: m.text("id"), Type: spelled.Type, Options: map[string]transact.Value{},
		Anonymous: m.isAnonymous() || r.Singleton() && uci.LooksAnonymous(m.text("id")),
	}
	for _, o := range spelled.Options {
		section.Options[o.Name] = transact.ValueOf(o)
	}
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Secret && m.text(f.Name+"_digest") != "" {
			section.Options[f.StoredAs()] = transact.Value{Secret: transact.Secret{Digest: m.text(f.Name + "_digest")}}
		}
	}
	extra, digests := m.object("extra"), m.object("extra_digests")
	for name := range extra {
		section.Options[name] = transact.Value{Items: extra.items(name), List: extra.isList(name)}
		if extra.text(name) == resources.Mask {
			section.Options[name] = transact.Value{Secret: transact.Secret{Digest: digests.text(name)}}
		}
	}
	return section
}

package older

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// Warning says what an upgrade would add.
func (d *Daemon) Warning() string {
	return "this router has uapi " + d.Version() + ", so only this state knows what the fleet made there, " +
		"and only uci is guarded; upgrade it for a ledger on the router, one transaction, a window over files, keys, " +
		"jobs, services and packages, and undo"
}

// Admit fails for each resource that the daemon cannot manage.
func (d *Daemon) Admit(m *resolve.Manifest) error {
	var faults []error
	for _, r := range m.Resources {
		var err error
		switch raw := resources.Raw(r.Package()); {
		case r.Kind.Class == model.User:
			err = d.errTooOld("manage users")
		case r.Kind.Class == model.Package && r.Text("version") != "":
			err = d.errTooOld("choose a package's version")
		case r.Kind.Class == model.PackageOrder && !d.may(scopes.Read, raw.Scopes("")...):
			err = d.errNeedsRaw("order a whole package", raw.Scopes(""))
		case r.Kind.Class == model.Section && !d.models(r.Kind.Resource) && !d.may(scopes.Read, raw.Scopes("")...):
			err = d.errNeedsRaw("manage this type", raw.Scopes(""))
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", r.ID, err))
		}
	}
	return errors.Join(faults...)
}

func (d *Daemon) errNeedsRaw(what string, needed []scopes.Path) error {
	return fmt.Errorf("%w, or give the token %s",
		d.errTooOld(what+" but through /raw"), strings.Join(d.granted.Missing(needed, scopes.ReadWrite), " and "))
}

// Adapt marks the actions that the daemon's window does not guard, and names the scopes of that as the daemon does.
func (d *Daemon) Adapt(p *plan.Plan) {
	for i, a := range p.Actions {
		isUCI := a.Kind.IsSection() || a.Kind.Class == model.KindOrder || a.Kind.Class == model.PackageOrder
		p.Actions[i].Unguarded = a.Unguarded || !isUCI && a.Action != plan.Release
	}
	for _, r := range resources.All() {
		if at := slices.Index(p.Scopes, string(r.Scope())); at >= 0 && !d.models(r) {
			p.Scopes[at] = "raw:" + r.Package
		}
	}
	slices.Sort(p.Scopes)
	p.Scopes = slices.Compact(p.Scopes)
}

var scopesOfObjects = map[string]scopes.Path{
	ledger.FileObject: touched.Files, ledger.KeyObject: touched.Keys, ledger.CronJobObject: touched.CronJobs,
	ledger.ServiceObject: touched.Services, ledger.PackageObject: touched.Packages, ledger.FeedObject: touched.Feeds,
	ledger.PasswordObject: touched.Passwords,
}

// Hides returns the scope for want of which a read does not show whether an object exists, or "".
func Hides(now *transact.State, object string) string {
	kind, _, _ := strings.Cut(object, " ")
	needed := scopesOfObjects[kind]
	if pkg, typ, _, isSection := splitSection(object); isSection {
		needed = scopes.Path("raw:" + pkg)
		if r := resources.Raw(pkg).Resource(typ); r != nil {
			needed = r.Scope()
		}
	}
	if scope := string(needed) + ":ro"; slices.Contains(now.Denied, scope) {
		return scope
	}
	return ""
}

func splitSection(object string) (pkg, typ, name string, isSection bool) {
	rest, isSection := strings.CutPrefix(object, ledger.SectionObject+" ")
	pkg, rest, _ = strings.Cut(rest, " ")
	typ, name, _ = strings.Cut(rest, " ")
	return pkg, typ, name, isSection
}

// sectionsOf returns those of a type, which may be a resource's that ends in "*".
func sectionsOf(now *transact.State, pkg, typ string) (found []transact.Section) {
	if now.Packages[pkg] == nil {
		return nil
	}
	r := resources.Raw(pkg).Resource(typ)
	for _, s := range now.Packages[pkg].Sections {
		if s.Type == typ || r != nil && r.Holds(s.Type) {
			found = append(found, s)
		}
	}
	return found
}

// Has reports whether a read shows an object of a ledger, under its name.
func Has(now *transact.State, object string) (exists bool) {
	switch kind, name, _ := strings.Cut(object, " "); kind {
	case ledger.SectionObject:
		pkg, typ, name, _ := splitSection(object)
		exists = slices.ContainsFunc(sectionsOf(now, pkg, typ), func(s transact.Section) bool {
			return name == resolve.TheOne || !s.Anonymous && s.ID == name
		})
	case ledger.FileObject:
		_, exists = now.Files[name]
	case ledger.KeyObject:
		exists = slices.ContainsFunc(now.Keys, func(k transact.Key) bool { return k.ID == name })
	case ledger.CronJobObject:
		exists = slices.ContainsFunc(now.CronJobs, func(job transact.CronJob) bool { return plan.JobID(job) == name })
	case ledger.ServiceObject:
		_, exists = now.Services[name]
	case ledger.PackageObject:
		_, exists = now.Installed[name]
	case ledger.FeedObject:
		_, exists = now.Feeds[name]
	case ledger.PasswordObject:
		_, exists = now.Users[name]
	}
	return exists
}

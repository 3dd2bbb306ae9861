package plan

import (
	"slices"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/variant"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

func (p *planning) planPackage(r *resolve.Resource) {
	version, exists := p.Router.Installed[r.Name]
	wanted := Versioned{r.Name, r.Text("version")}
	var fields fieldChanges
	switch {
	case r.Absent() && exists:
		fields.add("state", "present", "absent")
		p.Software.Uninstall = append(p.Software.Uninstall, r.Name)
		p.act(r, Action{Action: Update, Fields: fields, Unguarded: true, AfterAck: true})
	case r.Absent():
	case !exists:
		fields.add("state", "", "present")
		fields.add("version", "", spellText(wanted.Version))
		p.Software.Install = append(p.Software.Install, wanted)
		p.act(r, Action{Action: Create, Fields: fields})
	case wanted.Version != "" && wanted.Version != version:
		fields.add("version", spellText(version), spellText(wanted.Version))
		p.Software.Upgrade = append(p.Software.Upgrade, wanted)
		p.act(r, Action{Action: Update, Fields: fields, Unguarded: true, AfterAck: true})
	}
	if !r.Absent() {
		p.note(r, !exists, Entry{})
	}
}

// leavePackage keeps the entry of one that is to go, until a later plan finds it gone.
func (p *planning) leavePackage(name string, e Entry) ([]FieldChange, bool) {
	version, exists := p.Router.Installed[name]
	if exists && e.Deletes() {
		p.Software.Uninstall = append(p.Software.Uninstall, name)
		p.Plan.Entries[ledger.PackageObject+" "+name] = e
	}
	return []FieldChange{{Field: "version", Old: spellText(version)}}, exists
}

// orderSoftware finds what the installs need before them.
func (p *planning) orderSoftware() {
	if len(p.Software.Install) == 0 {
		return
	}
	p.guardWhatMayCome()
	p.Prerequisites = map[string]bool{}
	for _, feed := range p.Manifest.OfClass(model.Feed) {
		p.require(feed)
	}
	for _, wanted := range p.Software.Install {
		p.require(p.Manifest.ByID["Package["+wanted.Name+"]"])
	}
	// Two variants of one package hold the same files, so the old one must go first.
	for _, name := range slices.Clone(p.Software.Uninstall) {
		replaces := func(wanted Versioned) bool { return variant.Among([]string{wanted.Name}, name) != nil }
		if !p.Prerequisites["Package["+name+"]"] && !slices.ContainsFunc(p.Software.Install, replaces) {
			continue
		}
		p.Software.First = append(p.Software.First, name)
		p.Software.Uninstall = slices.DeleteFunc(p.Software.Uninstall, func(other string) bool { return other == name })
		for _, wanted := range p.Software.Install {
			if replaces(wanted) {
				p.markUnguarded("Package[" + wanted.Name + "]")
			}
		}
		p.markUnguarded("Package[" + name + "]")
	}
}

// guardWhatMayCome is for the uci packages that an install may bring, and from which sections would then have to go.
func (p *planning) guardWhatMayCome() {
	guard := func(pkg, scope string) {
		if pkg != "" && !isDaemons(pkg) && p.Router.Packages[pkg] == nil {
			p.Scopes = append(p.Scopes, scope)
			p.warn("if an install brings sections in package %s that are exclusive or declared absent, they are removed", pkg)
		}
	}
	for _, name := range p.Manifest.Exclusive {
		pkg := packageOfExclusive(name)
		if known := resources.OfPackage(pkg); len(known) > 0 {
			guard(pkg, string(known[0].Scope()))
		} else {
			guard(pkg, "raw:"+pkg)
		}
	}
	for _, r := range p.Manifest.Resources {
		if r.Kind.IsSection() && r.Absent() {
			guard(r.Package(), scopeOf(r))
		}
	}
}

func (p *planning) require(r *resolve.Resource) {
	if p.Prerequisites[r.ID] {
		return
	}
	p.Prerequisites[r.ID] = true
	for _, id := range r.Related("requires") {
		p.require(p.Manifest.ByID[id])
	}
}

// markUnguarded is for a change that is made inside the window, and that its rollback leaves.
func (p *planning) markUnguarded(id string) {
	for _, actions := range [][]Action{p.Actions, p.leaving} {
		if i := slices.IndexFunc(actions, func(a Action) bool { return a.Resource == id }); i >= 0 {
			actions[i].Unguarded, actions[i].AfterAck = true, false
		}
	}
}

package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// The scopes of what is not uci.
const (
	filesScope     = "files"
	keysScope      = "system:authorized_keys"
	jobsScope      = "system:cron_jobs"
	passwordsScope = "system:password"
	servicesScope  = "services"
	packagesScope  = "packages:installed"
	feedsScope     = "packages:feeds"
)

// planOthers takes the declared resources that are neither sections nor services.
func (p *planning) planOthers() {
	planners := map[model.Class]struct {
		scope string
		plan  func(*resolve.Resource)
	}{
		model.File:          {filesScope, p.planFile},
		model.AuthorizedKey: {keysScope, p.planKey},
		model.CronJob:       {jobsScope, p.planJob},
		model.Password:      {passwordsScope, p.planPassword},
		model.User:          {passwordsScope, p.planUser},
		model.Feed:          {feedsScope, p.planFeed},
		model.Package:       {packagesScope, p.planPackage},
	}
	for _, r := range p.Manifest.Resources {
		if planner, known := planners[r.Kind.Class]; known && p.concerns(r) && p.mayRead(r.ID, planner.scope) {
			planner.plan(r)
		}
	}
}

func createOrUpdate(exists bool) string {
	if exists {
		return Update
	}
	return Create
}

// planLeaving deletes or releases what has left the manifest, but for sections.
func (p *planning) planLeaving() {
	for _, object := range sortedKeys(p.Input.Entries) {
		kind, name, _ := strings.Cut(object, " ")
		e := p.Input.Entries[object]
		switch {
		case p.declared[object] || kind == ledger.SectionObject || kind == ledger.Found:
		case p.Only != nil:
			p.Plan.Entries[object] = e
		default:
			p.leave(kind, name, e)
		}
	}
	p.orderSoftware()
}

func (p *planning) leave(kind, name string, e Entry) {
	a := Action{Resource: e.Resource, Action: Remove, Kind: kindOfEntry(e, model.Kinds()["File"]), Made: e.Made, Cause: ByGit}
	var exists bool
	deletes := e.Deletes()
	switch kind {
	case ledger.FileObject:
		a.Fields, exists = p.leaveFile(name, deletes)
	case ledger.KeyObject, ledger.CronJobObject:
		// A document that now names another key or job replaces its old one, whoever put that there.
		successor := p.Manifest.ByID[e.Resource]
		deletes = deletes || successor != nil && e.OnDestroy != "keep" || p.isExclusive(a.Kind.Name)
		a.Fields, exists = p.leaveLine(kind, name, deletes)
	case ledger.FeedObject:
		a.Fields, exists = p.leaveFeed(name, deletes)
	case ledger.PackageObject:
		a.Fields, exists = p.leavePackage(name, e)
		a.Unguarded, a.AfterAck = true, true
	case ledger.ServiceObject:
		a.Fields, exists = p.leaveService(name, deletes)
	case ledger.UserObject:
		a.Fields, exists = p.leaveUser(name, deletes)
	default: // a password can only be forgotten
		exists, deletes = true, false
	}
	if !deletes {
		a = released(a)
	}
	if exists {
		p.leaving = append(p.leaving, a)
	}
}

func (p *planning) planFeed(r *resolve.Resource) {
	url, exists := p.Router.Feeds[r.Name]
	p.note(r, !exists, Entry{})
	if url == r.Text("url") {
		return
	}
	p.Transaction.Feeds = append(p.Transaction.Feeds, transact.FeedEdit{Name: r.Name, URL: r.Text("url")})
	p.act(r, Action{Action: createOrUpdate(exists), Fields: []FieldChange{{"url", spellURL(url), spellURL(r.Text("url"))}}})
}

// spellURL hides one that has a password in it.
func spellURL(url string) string {
	if IsSecret("", "", optionWith(url)) {
		return Sensitive
	}
	return spellText(url)
}

func (p *planning) leaveFeed(name string, deletes bool) ([]FieldChange, bool) {
	url, exists := p.Router.Feeds[name]
	if exists && deletes {
		p.Transaction.Feeds = append(p.Transaction.Feeds, transact.FeedEdit{Name: name})
	}
	return []FieldChange{{Field: "url", Old: spellURL(url)}}, exists
}

// planServices comes last, since a service follows the changes of other resources.
func (p *planning) planServices() {
	for _, r := range p.Manifest.OfClass(model.Service) {
		if p.concerns(r) && p.mayRead(r.ID, servicesScope) {
			p.planService(r)
		}
	}
}

func (p *planning) planService(r *resolve.Resource) {
	now, exists := p.Router.Services[r.Name]
	bringsScript := func(f transact.FileEdit) bool { return f.Path == "/etc/init.d/"+r.Name && !f.Delete }
	if !exists && len(p.Software.Install) == 0 && !slices.ContainsFunc(p.Transaction.Files, bringsScript) {
		p.fail("%s: the router has no init script of that name; declare its Package too", r.ID)
		return
	}
	p.note(r, false, Entry{})
	e := transact.ServiceEdit{Name: r.Name}
	var fields fieldChanges
	if state := r.Text("state"); state != "" && (!exists || state != stateOf(now)) {
		e.Running = new(state == "running")
		fields.add("state", ifExists(exists, stateOf(now)), state)
	}
	if enabled := r.Text("enabled"); enabled != "" && (!exists || enabled != strconv.FormatBool(now.Enabled)) {
		e.Enabled = new(enabled == "true")
		fields.add("enabled", ifExists(exists, strconv.FormatBool(now.Enabled)), enabled)
	}
	a := Action{Action: Update, Fields: fields}
	then, reasons, upgraded := p.triggersOf(r)
	if reasons != nil && r.Text("state") != "stopped" && (e.Running == nil || !exists) {
		a.Reason, a.Cause = strings.Join(reasons, ", "), ByGit
		if upgraded {
			a.Unguarded, a.AfterAck = true, fields == nil
			p.AfterAck.Services = append(p.AfterAck.Services, transact.ServiceEdit{Name: r.Name, Then: then})
		} else {
			e.Then = then
		}
	}
	if fields != nil || e.Then != "" {
		p.Transaction.Services = append(p.Transaction.Services, e)
	}
	if fields != nil || a.Reason != "" {
		p.act(r, a)
	}
}

// triggersOf says what a service must do for the resources that change, and whether one does so only after the ack.
func (p *planning) triggersOf(r *resolve.Resource) (then string, reasons []string, afterAck bool) {
	for _, action := range []string{"restart", "reload"} {
		for _, id := range r.Related(action + "On") {
			if p.changes[id] {
				then, reasons = action, append(reasons, action+"On "+id)
				afterAck = afterAck || slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Resource == id && a.AfterAck })
			}
		}
	}
	return then, reasons, afterAck
}

func stateOf(s transact.Service) string {
	if s.Running {
		return "running"
	}
	return "stopped"
}

func ifExists(exists bool, value string) string {
	if exists {
		return value
	}
	return ""
}

func (p *planning) leaveService(name string, deletes bool) ([]FieldChange, bool) {
	now, exists := p.Router.Services[name]
	if exists && deletes {
		p.Transaction.Services = append(p.Transaction.Services,
			transact.ServiceEdit{Name: name, Running: new(false), Enabled: new(false)})
	}
	return []FieldChange{{Field: "enabled", Old: strconv.FormatBool(now.Enabled)}, {Field: "state", Old: stateOf(now)}}, exists
}

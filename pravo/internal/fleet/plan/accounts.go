package plan

import (
	"slices"
	"strconv"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

const passwordMark = "password"

func optionWith(value string) uci.Option { return uci.Option{Values: []string{value}} }

// comparePassword gives a resource its entry, and reports whether the user has a secret already. That is the
// password, or its hash.
func (p *planning) comparePassword(r *resolve.Resource, creates bool, now transact.User, secret string) bool {
	c := comparison{now.Password, now.Compared, p.Input.Entries[r.Object].Secrets[passwordMark], []string{secret}}
	// The router's ledger cannot say which password was applied, so without the state it is set again.
	if now.Writable && c.mark.Version == "" {
		c.mark = Mark{}
	}
	if !p.holds(c) {
		p.note(r, creates, Entry{})
		return false
	}
	p.note(r, creates, Entry{Secrets: map[string]Mark{passwordMark: p.markOf(c)}})
	return true
}

func (p *planning) planPassword(r *resolve.Resource) {
	user := r.Text("user")
	now := p.Router.Users[user]
	password := r.Text("password")
	if r.Fields["password"].Form == model.Secret {
		var isBound bool
		if password, isBound = p.bound(r, password, false); !isBound {
			return
		}
	}
	if p.comparePassword(r, false, now, password) {
		return
	}
	p.Transaction.Passwords = append(p.Transaction.Passwords, transact.PasswordEdit{User: user, Password: password})
	var fields fieldChanges
	fields.addSecret("password", now.Password.Digest != "", true)
	p.act(r, Action{Action: Update, Fields: fields})
}

func (p *planning) planUser(r *resolve.Resource) {
	now, exists := p.Router.Users[r.Name]
	if r.Absent() {
		if fields, exists := p.leaveUser(r.Name, true); exists {
			p.act(r, Action{Action: Remove, Fields: fields})
		}
		return
	}
	p.note(r, !exists, Entry{})
	e := transact.UserEdit{Name: r.Name, System: r.Text("system") == "true"}
	var fields fieldChanges
	differs := func(field, value string) string {
		if wanted := r.Text(field); wanted != "" && wanted != value {
			fields.add(field, spellText(value), spellText(wanted))
			return wanted
		}
		return ""
	}
	e.PrimaryGroup = differs("primaryGroup", now.PrimaryGroup)
	e.Home = differs("home", now.Home)
	e.Shell = differs("shell", now.Shell)
	if r.Fields["comment"] != nil && r.Text("comment") != now.Comment {
		e.Comment = new(r.Text("comment"))
		fields.add("comment", spellText(now.Comment), spellText(*e.Comment))
	}
	have, want := slices.Sorted(slices.Values(now.Groups)), slices.Compact(slices.Sorted(slices.Values(r.Items("groups"))))
	if r.Fields["groups"] != nil && !slices.Equal(have, want) {
		e.Groups = new(append([]string{}, want...))
		fields.add("groups", spell(model.List, have), spell(model.List, want))
	}
	if uid, err := strconv.Atoi(r.Text("uid")); err == nil && !exists {
		e.UID = &uid
		fields.add("uid", "", r.Text("uid"))
	} else if err == nil && uid != now.UID {
		p.warn("%s has uid %d, and not %d. That is left as it is, since its files would lose their owner", r.ID, now.UID, uid)
	}
	if name := r.Text("passwordRef"); name != "" {
		if hash, isBound := p.bound(r, name, false); isBound && !p.comparePassword(r, !exists, now, hash) {
			e.PasswordHash = hash
			fields.addSecret("passwordRef", now.Password.Digest != "", true)
		}
	}
	if fields != nil || !exists {
		p.Transaction.Users = append(p.Transaction.Users, e)
		p.act(r, Action{Action: createOrUpdate(exists), Fields: fields})
	}
}

func (p *planning) leaveUser(name string, deletes bool) ([]FieldChange, bool) {
	now, exists := p.Router.Users[name]
	if exists && deletes {
		p.Transaction.Users = append(p.Transaction.Users, transact.UserEdit{Name: name, Delete: true})
	}
	return []FieldChange{{Field: "uid", Old: strconv.Itoa(now.UID)}}, exists
}

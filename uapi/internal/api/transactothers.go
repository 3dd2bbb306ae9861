package api

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/files"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/users"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// prepareOthers checks a transaction's edits of what is not uci, and makes steps of them.
func (s *Server) prepareOthers(req *request, t *transaction) error {
	expectsFile := false
	for key := range t.Expect {
		expectsFile = expectsFile || strings.HasPrefix(key, "file:")
	}
	for _, part := range []struct {
		edits   int
		scope   scopes.Path
		prepare func(*request, *transaction) error
	}{
		{len(t.Users) + len(t.Passwords), touched.Passwords, s.prepareAccounts},
		{len(t.Files), touched.Files, s.prepareFiles},
		{len(t.Feeds), touched.Feeds, s.prepareFeeds},
		{len(t.Keys.Add) + len(t.Keys.Remove), touched.Keys, s.prepareKeys},
		{len(t.CronJobs.Add) + len(t.CronJobs.Remove), touched.CronJobs, s.prepareCronJobs},
		{len(t.Services), touched.Services, s.prepareServices},
	} {
		if part.edits > maxNamed {
			return problem.TooLarge.New("a transaction has at most %d edits under %s", maxNamed, part.scope)
		}
		// A file's hash is its plain sum, so expecting one tests a guess at its content.
		if part.edits == 0 && (part.scope != touched.Files || !expectsFile) {
			continue
		}
		if err := req.requireScope(part.scope); err != nil {
			return err
		}
		if err := part.prepare(req, t); err != nil {
			return err
		}
	}
	return nil
}

// checkForm holds an edit to the form of its own route. what names it in an error.
func checkForm(what string, form *resources.Form, members map[string]string) (resources.Values, error) {
	body, _ := json.Marshal(members) //nolint:errchkjson // Text always encodes.
	values, err := form.Decode(body, false)
	return values, about(what, err)
}

func about(what string, err error) error {
	if err == nil {
		return nil
	}
	p := problem.From(err)
	p.Message = openwrt.OneLine(what) + ": " + p.Message
	return p
}

func (s *Server) prepareAccounts(_ *request, t *transaction) error {
	accounts, err := s.editedAccounts(t.Users)
	if err != nil {
		return err
	}
	if len(t.Users) > 0 {
		t.first = append(t.first, func(x *writes.Exclusive) error { return s.writeAccounts(x, t.Users) })
	}
	for _, p := range t.Passwords {
		what := "the password of " + p.User
		members := map[string]string{"user": p.User, "password": p.Password}
		if _, err := checkForm(what, resources.PasswordForm, members); err != nil {
			return err
		}
		if _, _, exists := accounts.Describe(p.User); !exists && p.User != "root" {
			return problem.ValidationFailed.New("%s: there is no such user", what)
		}
		t.first = append(t.first, func(x *writes.Exclusive) error { return s.writePassword(x, p.User, p.Password) })
	}
	return nil
}

func (s *Server) editedAccounts(edits []transact.UserEdit) (*users.Accounts, error) {
	accounts, err := s.readAccounts()
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		if err := accounts.Edit(e); err != nil {
			return nil, problem.ValidationFailed.New("user %.40q: %v", e.Name, err)
		}
	}
	return accounts, nil
}

func (s *Server) writeAccounts(x *writes.Exclusive, edits []transact.UserEdit) error {
	accounts, err := s.editedAccounts(edits)
	if err != nil {
		return err
	}
	return x.WriteFiles(s.fileWrite(touched.Passwords, accountFiles, func(check func() error) error {
		for i, table := range []users.Table{accounts.Passwd, accounts.Group, accounts.Shadow} {
			f, err := s.root.ReadFile(accountFiles[i])
			if err != nil {
				return err
			}
			if f == nil && accountFiles[i] == touched.ShadowFile {
				f = openwrt.NewFile(nil, 0o600)
			}
			f = cmp.Or(f, openwrt.NewFile(nil, 0o644))
			f.Data = []byte(table.Text())
			if err := s.root.WriteFileIf(accountFiles[i], f, check); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (s *Server) prepareFiles(req *request, t *transaction) error {
	for _, e := range t.Files {
		members := map[string]string{"mode": e.Mode, "owner": e.Owner, "group": e.Group, "service": e.Service}
		if e.ContentBase64 != nil {
			members["content_base64"] = *e.ContentBase64
		}
		form, err := checkForm(e.Path, resources.FileForm, members)
		if err != nil {
			return err
		}
		if !strings.HasPrefix(e.Path, "/") {
			return problem.BadRequest.New("the path of a file begins with a slash")
		}
		editOf := func(p *files.Path, err error) (files.Edit, error) {
			switch {
			case err != nil:
				return files.Edit{}, err
			case e.Delete:
				return p.Remove()
			default:
				return p.Write(form)
			}
		}
		// Its owner may be a user that the transaction has yet to make.
		if _, err := editOf(files.Check(s.root, e.Path)); err != nil && (len(t.Users) == 0 || e.Owner+e.Group == "") {
			return about(e.Path, err)
		}
		t.first = append(t.first, func(x *writes.Exclusive) error {
			edit, err := editOf(s.changeableFile(x, e.Path))
			if err == nil {
				err = changeFile(req, x, edit, e.Service)
			}
			return about(e.Path, err)
		})
	}
	return nil
}

func (s *Server) prepareFeeds(_ *request, t *transaction) error {
	manager := s.feedManager()
	for _, e := range t.Feeds {
		// A removal has only a name to check.
		members := map[string]string{"name": e.Name, "url": cmp.Or(e.URL, "https://localhost/")}
		if _, err := checkForm("feed "+e.Name, resources.FeedForm, members); err != nil {
			return err
		}
		t.first = append(t.first, func(x *writes.Exclusive) error {
			return s.changeFeed(x, e.Name, func() error {
				if e.URL == "" {
					return s.root.Remove(manager.FeedPath(e.Name))
				}
				return manager.WriteFeed(e.Name, e.URL)
			})
		})
	}
	return nil
}

func (s *Server) prepareKeys(_ *request, t *transaction) error {
	for _, line := range t.Keys.Add {
		if _, err := checkForm("an SSH key", resources.KeyForm, map[string]string{"key": line}); err != nil {
			return err
		}
	}
	edit := func(text string) string {
		for _, id := range t.Keys.Remove {
			text = sshkeys.Remove(text, id)
		}
		for _, line := range t.Keys.Add {
			k, _ := sshkeys.ParseKey(line) // the form has checked it
			text = sshkeys.Add(sshkeys.Remove(text, k.ID()), k)
		}
		return text
	}
	t.first = append(t.first, func(x *writes.Exclusive) error { return s.editKeys(x, edit) })
	return nil
}

func (s *Server) prepareCronJobs(_ *request, t *transaction) error {
	for _, job := range t.CronJobs.Add {
		members := map[string]string{"schedule": job.Schedule, "command": job.Command}
		if _, err := checkForm("a cron job", resources.CronForm, members); err != nil {
			return err
		}
	}
	edit := func(text string) string {
		for _, job := range slices.Concat(t.CronJobs.Remove, t.CronJobs.Add) {
			text = crontab.Remove(text, crontab.Job{Schedule: job.Schedule, Command: job.Command}.ID())
		}
		for _, job := range t.CronJobs.Add {
			text = crontab.Add(text, crontab.Job{Schedule: job.Schedule, Command: job.Command})
		}
		return text
	}
	t.first = append(t.first, func(x *writes.Exclusive) error { return s.editCron(x, edit) })
	return s.queue.CheckInstalled(cronService)
}

func (s *Server) prepareServices(_ *request, t *transaction) error {
	for _, e := range t.Services {
		name := openwrt.Service(e.Name)
		isWritten := func(f transact.FileEdit) bool { return f.Path == name.Script() && !f.Delete }
		if !s.isService(name) && (!name.Valid() || !slices.ContainsFunc(t.Files, isWritten)) {
			return problem.NotFound.New("service %.100q: /etc/init.d has no such script", e.Name)
		}
		if e.Then != "" && e.Then != "reload" && e.Then != "restart" {
			return problem.BadRequest.New(`service %s: then is "reload" or "restart"`, name)
		}
		t.last = append(t.last, func(x *writes.Exclusive) error {
			// One that is to stop needs nothing more, and one that has just started has read its files.
			follows := e.Then != "" && (e.Running == nil || *e.Running && s.root.Running(name))
			err := s.setServiceState(x, name, e.Running, e.Enabled)
			if err == nil && follows {
				err = x.Reload(name, e.Then == "restart")
			}
			return about("service "+e.Name, err)
		})
	}
	return nil
}

package older

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/client"
)

const (
	keysPath  = "/system/authorized_keys"
	jobsPath  = "/system/cron_jobs"
	feedsPath = "/packages/feeds"
)

// An Error is the failure of a transaction, which here is many requests.
type Error struct {
	error
	// Wrote means that the router may have changed, and Unguarded that more than uci may have.
	Wrote, Unguarded bool
}

func (e *Error) Unwrap() error { return e.error }

func errMoved(key string) error {
	return refuse(http.StatusPreconditionFailed, "precondition_failed", key+" has changed since it was read")
}

// LeavesUnguarded reports whether a transaction that has ended with err, or nil, may have changed more than uci.
func LeavesUnguarded(t transact.Transaction, err error) bool {
	if failure, failed := errors.AsType[*Error](err); failed {
		return failure.Unguarded
	}
	return t.Edits() > len(t.Sections)
}

// prepare reads what a transaction touches, and refuses one that was planned on something else.
func (d *Daemon) prepare(ctx context.Context, t transact.Transaction) (*transact.State, *script, error) {
	if len(t.Users) > 0 {
		return nil, nil, d.errTooOld("manage users")
	}
	var q transact.Query
	var needed []scopes.Path
	for _, e := range t.Sections {
		q.Packages = touched.With(q.Packages, e.Package)
	}
	for _, e := range t.Files {
		q.Files = append(q.Files, e.Path)
		if e.Service != "" {
			needed = append(needed, touched.Services)
		}
	}
	for _, kind := range []struct {
		edits int
		scope scopes.Path
		lists []string
	}{
		{len(t.Passwords), touched.Passwords, nil},
		{len(t.Files), touched.Files, nil},
		{len(t.Services), touched.Services, nil},
		{len(t.Feeds), touched.Feeds, []string{transact.Feeds}},
		{len(t.Keys.Add) + len(t.Keys.Remove), touched.Keys, []string{transact.Keys}},
		{len(t.CronJobs.Add) + len(t.CronJobs.Remove), touched.CronJobs, []string{transact.CronJobs}},
	} {
		if kind.edits > 0 {
			needed, q.Lists = append(needed, kind.scope), append(q.Lists, kind.lists...)
		}
	}
	if err := d.mayWrite(needed...); err != nil {
		return nil, nil, err
	}
	now, err := d.Read(ctx, q)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(t.Expect)) {
		if now.Hashes[key] != t.Expect[key] {
			return nil, nil, errMoved(key)
		}
	}
	script, err := d.scriptOf(now, t.Sections)
	return now, script, err
}

// Transact makes the edits in the order in which a newer daemon would. Those of uci join a window, unless that is "".
// It leaves out the ledgers. Its error is an *Error.
func (d *Daemon) Transact(ctx context.Context, t transact.Transaction, window string) (transact.Result, error) {
	now, script, err := d.prepare(ctx, t)
	if err != nil {
		return transact.Result{}, &Error{error: err}
	}
	s := &sender{Daemon: d, window: window}
	if err := s.carryOut(ctx, t, now, script); err != nil {
		return s.result, &Error{err, s.sent > 0 || !isRefusal(err), s.unguarded}
	}
	return s.result, nil
}

func (s *sender) carryOut(ctx context.Context, t transact.Transaction, now *transact.State, script *script) error {
	if err := s.sendInOrder(ctx, slices.Concat(otherWrites(t, now), keyWrites(t.Keys, now), script.first)); err != nil {
		return err
	}
	written, err := s.sendInAnyOrder(ctx, script.writes)
	if err != nil {
		return err
	}
	if err := s.sendInOrder(ctx, slices.Concat(script.moves(written), serviceWrites(t.Services))); err != nil {
		return err
	}
	return s.reloadReaders(ctx, t.Files)
}

// Rehearse asks what can be asked. The daemon gives a verdict only on one request, and none on what is not uci.
func (d *Daemon) Rehearse(ctx context.Context, t transact.Transaction) (transact.Result, error) {
	result, err := d.rehearse(ctx, t)
	if client.Code(err) != "" { // even a 503, for a package that is not installed yet, is only a refusal
		err = &Error{error: err}
	}
	return result, err
}

func (d *Daemon) rehearse(ctx context.Context, t transact.Transaction) (transact.Result, error) {
	_, script, err := d.prepare(ctx, t)
	if err != nil {
		return transact.Result{}, err
	}
	s := &sender{Daemon: d, dry: true, result: transact.Result{Verdict: "safe"}}
	all := slices.Concat(script.first, script.writes, script.moves(script.writes))
	isAlone := func(r request) bool { return !r.batches }
	if len(all) <= 1 || len(all) <= maxBatch && !slices.ContainsFunc(all, isAlone) {
		if _, err := s.sendInAnyOrder(ctx, all); err != nil || s.sent <= 1 {
			return s.result, err
		}
	}
	// Each is tried on the router as it is now, so one that needs another may fail for that alone.
	for queue := slices.Concat(script.first, script.writes); len(queue) > 0; {
		n, faulty, err := s.sendSome(ctx, queue)
		switch {
		case err == nil:
			queue = queue[n:]
		case isConflict(err) || client.Code(err) == "not_found" || client.Code(err) == "conflict":
			queue = slices.Delete(queue, faulty, faulty+1)
		default:
			return s.result, err
		}
	}
	reason := "uapi " + d.Version() + " cannot judge changes that take several requests"
	return transact.Result{Services: s.result.Services, Verdict: "unknown", Reason: reason}, nil
}

func post(path string, fields map[string]string) request {
	body := members{}
	for name, value := range fields {
		body[name] = toJSON(value)
	}
	return request{Method: http.MethodPost, Path: path, Body: body}
}

func remove(collection, id string) request {
	return request{Method: http.MethodDelete, Path: collection + "/" + url.PathEscape(id)}
}

// otherWrites are those of passwords, files, feeds and cron jobs.
func otherWrites(t transact.Transaction, now *transact.State) (all []request) {
	for _, e := range t.Passwords {
		all = append(all, post("/system/password", map[string]string{"user": e.User, "password": e.Password}))
	}
	for _, e := range t.Files {
		all = append(all, fileWrite(e))
	}
	for _, e := range t.Feeds {
		if _, exists := now.Feeds[e.Name]; exists {
			all = append(all, remove(feedsPath, e.Name))
		}
		if e.URL != "" {
			all = append(all, post(feedsPath, map[string]string{"name": e.Name, "url": e.URL}))
		}
	}
	for _, job := range t.CronJobs.Remove {
		all = append(all, remove(jobsPath, plan.JobID(job)))
	}
	for _, job := range t.CronJobs.Add {
		all = append(all, post(jobsPath, map[string]string{"schedule": job.Schedule, "command": job.Command}))
	}
	return all
}

func fileWrite(e transact.FileEdit) request {
	path := "/files" + (&url.URL{Path: e.Path}).EscapedPath()
	if e.Delete {
		return request{Method: http.MethodDelete, Path: path}
	}
	fields := map[string]string{"mode": e.Mode, "owner": e.Owner, "group": e.Group}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	if e.ContentBase64 != nil {
		fields["content_base64"] = *e.ContentBase64
	}
	write := post(path, fields)
	write.Method = http.MethodPut
	return write
}

// keyWrites add before they remove, since no window brings a key back.
func keyWrites(e transact.KeyEdits, now *transact.State) (all []request) {
	removals := e.Remove
	for _, line := range e.Add {
		key, _ := sshkeys.ParseKey(line) // the daemon says what is wrong with it
		if slices.ContainsFunc(now.Keys, func(k transact.Key) bool { return k.ID == key.ID() }) {
			all, removals = append(all, remove(keysPath, key.ID())), touched.Without(removals, key.ID())
		}
		all = append(all, post(keysPath, map[string]string{"key": strings.TrimSpace(line)}))
	}
	for _, id := range removals {
		all = append(all, remove(keysPath, id))
	}
	return all
}

func serviceWrites(edits []transact.ServiceEdit) (all []request) {
	for _, e := range edits {
		path, body := "/services/"+url.PathEscape(e.Name), members{}
		if e.Running != nil {
			body["running"] = toJSON(*e.Running)
		}
		if e.Enabled != nil {
			body["enabled"] = toJSON(*e.Enabled)
		}
		if len(body) > 0 {
			all = append(all, request{Method: http.MethodPatch, Path: path, Body: body})
		}
		if e.Then != "" && e.Running == nil {
			all = append(all, request{Method: http.MethodPost, Path: path + "/" + e.Then})
		}
	}
	return all
}

// reloadReaders reloads the running services that the files name.
func (s *sender) reloadReaders(ctx context.Context, files []transact.FileEdit) error {
	var names []string
	for _, e := range files {
		if e.Service != "" {
			names = touched.With(names, e.Service)
		}
	}
	if names == nil {
		return nil
	}
	now, err := s.Read(ctx, transact.Query{Services: names})
	if err != nil {
		return err
	}
	var reloads []transact.ServiceEdit
	for _, name := range names {
		if now.Services[name].Running {
			reloads = append(reloads, transact.ServiceEdit{Name: name, Then: "reload"})
		}
	}
	return s.sendInOrder(ctx, serviceWrites(reloads))
}

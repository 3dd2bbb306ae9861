package older

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/client"
)

// A reading is one State under way.
type reading struct {
	*Daemon
	transact.State
	query transact.Query
}

// Read answers a query as /state would, with these limits. There is no ledger. No route lists the uci packages, so
// "*" is those of the catalogue. A key has no Line, and a user only the digest of a password.
func (d *Daemon) Read(ctx context.Context, q transact.Query) (*transact.State, error) {
	r := &reading{Daemon: d, query: q, State: transact.State{Facts: d.facts, Hashes: map[string]string{}}}
	// A window that opens or closes during the read shows at one of its ends.
	for _, read := range []func(context.Context) error{
		r.readWindow, r.readPackages, r.readFiles, r.readServices, r.readPasswords,
		r.readKeys, r.readCronJobs, r.readInstalled, r.readFeeds, r.readWindow,
	} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return &r.State, nil
}

// mayRead notes the scopes that are missing.
func (r *reading) mayRead(paths ...scopes.Path) bool {
	missing := r.granted.Missing(paths, scopes.Read)
	r.Denied = touched.With(r.Denied, missing...)
	return missing == nil
}

func (r *reading) wants(list string, scope scopes.Path) bool {
	return slices.Contains(r.query.Lists, list) && r.mayRead(scope)
}

// hashOf is empty for an empty list, as a newer daemon's is.
func hashOf[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	data, _ := json.Marshal(items) //nolint:errchkjson // It is plain data.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (r *reading) readWindow(ctx context.Context) error {
	if !r.may(scopes.Read, "uapi:confirm") {
		return nil
	}
	windows, err := r.client.Windows(ctx)
	if client.Code(err) == "confirm_unavailable" {
		return nil
	}
	if len(windows) > 0 && !windows[0].Closed() {
		r.Window = &transact.Window{Token: windows[0].Token, Reason: windows[0].Reason}
	}
	return err
}

// askedAtOnce keeps a request within the daemon's limit on headers.
const askedAtOnce = 40

// listNamed is for the routes that take what to describe as a repeated parameter.
func listNamed[T any](ctx context.Context, d *Daemon, path, parameter string, names []string) (all []T, _ error) {
	for some := range slices.Chunk(names, askedAtOnce) {
		found, err := list[T](ctx, d, path+"?"+url.Values{parameter: some}.Encode())
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (r *reading) readFiles(ctx context.Context) error {
	if len(r.query.Files) == 0 || !r.mayRead(touched.Files) {
		return nil
	}
	type file struct {
		transact.File
		Path string
	}
	files, err := listNamed[file](ctx, r.Daemon, "/files", "path", r.query.Files)
	r.Files = map[string]transact.File{}
	for _, f := range files {
		r.Files[f.Path] = f.File
	}
	for _, path := range r.query.Files {
		r.Hashes["file:"+path] = r.Files[path].SHA256
	}
	return err
}

func (r *reading) readServices(ctx context.Context) error {
	if len(r.query.Services) == 0 || !r.mayRead(touched.Services) {
		return nil
	}
	type service struct {
		transact.Service
		Name string
	}
	services, err := listNamed[service](ctx, r.Daemon, "/services", "name", r.query.Services)
	r.Services = map[string]transact.Service{}
	for _, s := range services {
		r.Services[s.Name] = s.Service
	}
	return err
}

func (r *reading) readPasswords(ctx context.Context) error {
	if len(r.query.Users) == 0 || !r.mayRead(touched.Passwords) {
		return nil
	}
	r.Users = map[string]transact.User{}
	for _, name := range r.query.Users {
		var password transact.Secret
		err := r.get(ctx, "/system/password/"+url.PathEscape(name), &password)
		if err == nil {
			r.Users[name] = transact.User{Password: password}
		} else if client.Code(err) != "not_found" {
			return err
		}
	}
	return nil
}

func (r *reading) readKeys(ctx context.Context) (err error) {
	if r.wants(transact.Keys, touched.Keys) {
		r.Keys, err = list[transact.Key](ctx, r.Daemon, keysPath)
		r.Hashes[transact.Keys] = hashOf(r.Keys)
	}
	return err
}

func (r *reading) readCronJobs(ctx context.Context) (err error) {
	if r.wants(transact.CronJobs, touched.CronJobs) {
		r.CronJobs, err = list[transact.CronJob](ctx, r.Daemon, jobsPath)
		r.Hashes[transact.CronJobs] = hashOf(r.CronJobs)
	}
	return err
}

func (r *reading) readInstalled(ctx context.Context) error {
	if !r.wants(transact.Installed, touched.Packages) {
		return nil
	}
	installed, err := list[struct{ Name, Version string }](ctx, r.Daemon, "/packages/installed")
	r.Installed = map[string]string{}
	for _, p := range installed {
		r.Installed[p.Name] = p.Version
	}
	return err
}

func (r *reading) readFeeds(ctx context.Context) error {
	if !r.wants(transact.Feeds, touched.Feeds) {
		return nil
	}
	feeds, err := list[struct{ Name, URL string }](ctx, r.Daemon, feedsPath)
	r.Feeds = map[string]string{}
	for _, f := range feeds {
		r.Feeds[f.Name] = f.URL
	}
	return err
}

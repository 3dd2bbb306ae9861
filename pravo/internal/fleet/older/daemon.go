// Package older lets a fleet work with what the releases before 3.9 left: daemons that have neither /state nor
// /transaction, and states that hold the engine's records. It speaks in the terms of packages transact and plan,
// and must not know how a rollout goes.
package older

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/uapi/uapi/internal/paging"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/client"
)

// A Daemon is one of release 3.6, 3.7 or 3.8, as one token sees it.
type Daemon struct {
	client  *client.Client
	facts   transact.Facts
	granted scopes.Set
}

// Open asks who the daemon is, and what the token may do.
func Open(ctx context.Context, c *client.Client) (*Daemon, error) {
	d := &Daemon{client: c}
	var about struct {
		Scopes        []string
		Salt, Version string
	}
	for _, path := range []string{"/auth/whoami", "/auth/salt"} {
		if err := d.get(ctx, path, &about); err != nil {
			return nil, err
		}
	}
	err := d.get(ctx, "/healthz", &about)
	// A router that has something wrong with it still says its version.
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
		err = json.Unmarshal([]byte(refusal.Body), &about)
	}
	if err != nil {
		return nil, err
	}
	if about.Salt == "" || about.Version == "" {
		return nil, errors.New("the answer is not uapi's; check the endpoint's port and path")
	}
	d.facts = transact.Facts{ID: about.Salt, Daemon: about.Version}
	for _, text := range about.Scopes {
		if scope, err := scopes.Parse(text); err == nil { // the daemon grants nothing for any other
			d.granted = append(d.granted, scope)
		}
	}
	return d, nil
}

// Through returns the same daemon, reached through another client.
func (d *Daemon) Through(c *client.Client) *Daemon {
	return &Daemon{client: c, facts: d.facts, granted: d.granted}
}

// Version is that of the daemon's release.
func (d *Daemon) Version() string { return d.facts.Daemon }

// hasLater reports whether the daemon has the resources and the fields that came with release 3.8.
func (d *Daemon) hasLater() bool {
	return !strings.HasPrefix(d.Version(), "3.6.") && !strings.HasPrefix(d.Version(), "3.7.")
}

// models reports whether the daemon has routes for a resource, which may be nil.
func (d *Daemon) models(r *resources.Resource) bool { return r != nil && (!r.Later || d.hasLater()) }

func (d *Daemon) may(verb scopes.Verb, paths ...scopes.Path) bool {
	return d.granted.Missing(paths, verb) == nil
}

// mayWrite refuses as the daemon would.
func (d *Daemon) mayWrite(paths ...scopes.Path) error {
	if missing := d.granted.Missing(paths, scopes.ReadWrite); missing != nil {
		return refuse(http.StatusForbidden, "insufficient_scope", "the token lacks "+strings.Join(missing, ", "))
	}
	return nil
}

// refuse is for what a newer daemon checks by itself.
func refuse(status int, code, message string) error {
	return &client.Error{Status: status, Code: code, Message: message, Body: "{}"}
}

func (d *Daemon) errTooOld(what string) error {
	return fmt.Errorf("uapi %s on this router cannot %s; upgrade it", d.Version(), what)
}

func (d *Daemon) get(ctx context.Context, path string, into any) error {
	resp, err := d.client.Do(ctx, client.Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return err
	}
	return decode(path, resp.Body, into)
}

// decode quotes nothing of the answer, which may hold secrets.
func decode(path string, body []byte, into any) error {
	if json.Unmarshal(body, into) != nil {
		return fmt.Errorf("the answer to GET %s is not uapi's", path)
	}
	return nil
}

// list reads every page.
func list[T any](ctx context.Context, d *Daemon, path string) (all []T, _ error) {
	err := paging.Walk(path, func(page string) (http.Header, error) {
		resp, err := d.client.Do(ctx, client.Request{Method: http.MethodGet, Path: page})
		if err != nil {
			return nil, err
		}
		var some []T
		err = decode(path, resp.Body, &some)
		all = append(all, some...)
		return resp.Header, err
	})
	return all, err
}

package provider

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/uapi/uapi/internal/paging"
	"github.com/uapi/uapi/uapi/client"
)

const (
	// reconnectWait is how long a router may stay silent, as over a network reload.
	reconnectWait = 30 * time.Second
	// listingAge is how long one listing serves the reads of its items.
	listingAge = time.Second
	// maxRestarts bounds the tries at a list that changes while it is read.
	maxRestarts = 3
)

// A router is one configured provider.
type router struct {
	client *client.Client
	// window is the token of the confirm window that writes join, or "".
	window string

	claims   sync.Map
	progress progress

	mu       sync.Mutex
	listings map[string]*listing // by collection; any write empties it
}

type listing struct {
	sync.Mutex
	items []document
	at    time.Time
}

// An exchange is the requests of one call from Terraform.
type exchange struct {
	*router
	ctx   context.Context //nolint:containedctx // It lives for one call.
	diags *diag.Diagnostics
	// header is that of the last answer.
	header http.Header
	// repeated is set once a request has been sent twice.
	repeated bool
	// unguarded is set once a write has been made beside a window that will not undo it.
	unguarded bool
}

func (r *router) newExchange(ctx context.Context, diags *diag.Diagnostics) *exchange {
	return &exchange{router: r, ctx: ctx, diags: diags}
}

// A request's body and etag may be empty.
type request struct {
	method, path string
	body         document
	etag         string
}

// send repeats a request whose answer is lost. That is safe: a POST has an idempotency
// key, and the other methods change nothing the second time.
func (x *exchange) send(r request) ([]byte, error) {
	if x.router == nil {
		return nil, errors.New("the provider's settings are not known until the apply")
	}
	wire := client.Request{Method: r.method, Path: r.path, Header: http.Header{}}
	if r.body != nil {
		wire.Body = r.body.encode()
	}
	if r.etag != "" {
		wire.Header.Set("If-Match", `"`+r.etag+`"`)
	}
	if r.method == http.MethodPost {
		wire.Header.Set("Idempotency-Key", rand.Text())
	}
	if r.method != http.MethodGet {
		defer x.forgetListings()
		if x.window != "" {
			wire.Header.Set("X-Confirm-Token", x.window)
		}
	}
	var waited time.Duration
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 4*time.Second) {
		began := time.Now()
		resp, err := x.client.Do(x.ctx, wire)
		if err == nil {
			x.header = resp.Header
			x.unguarded = x.unguarded || resp.Header.Get("X-Confirm-Status") == "not guarded"
			addWarnings(x.diags, resp.Header)
			return resp.Body, nil
		}
		// An install may outlast several requests, so no one of them uses up the wait.
		waited += min(time.Since(began), reconnectWait/3) + pause
		if _, refused := errors.AsType[*client.Error](err); refused || waited > reconnectWait {
			return nil, err
		}
		select {
		case <-x.ctx.Done():
			return nil, err
		case <-time.After(pause):
			x.repeated = true
		}
	}
}

// do returns nil for an answer without a body.
func (x *exchange) do(r request) (d document, err error) {
	body, err := x.send(r)
	if len(body) > 0 && json.Unmarshal(body, &d) != nil {
		return nil, notJSON(r.path)
	}
	return d, err
}

func notJSON(path string) error {
	return fmt.Errorf("the answer to %s is not the JSON that uapi gives", path)
}

// get returns nil if there is no such thing.
func (x *exchange) get(path string) (document, error) {
	d, err := x.do(request{method: http.MethodGet, path: path})
	if isNotFound(err) {
		return nil, nil
	}
	return d, err
}

// list returns every item of a collection. It starts again if the item that its cursor names goes meanwhile.
func (x *exchange) list(collection string) ([]document, error) {
	for restarts := 0; ; restarts++ {
		all, err := x.listOnce(collection)
		if client.Code(err) != "invalid_cursor" || restarts == maxRestarts {
			return all, err
		}
	}
}

func (x *exchange) listOnce(collection string) ([]document, error) {
	var all []document
	err := paging.Walk(stored(collection)+"&limit=500", func(page string) (http.Header, error) {
		body, err := x.send(request{method: http.MethodGet, path: page})
		if err != nil {
			return nil, err
		}
		var items []document
		if json.Unmarshal(body, &items) != nil {
			return nil, notJSON(collection)
		}
		all = append(all, items...)
		return x.header, nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// listCached is list for a refresh, in which a collection's items are read all at once.
// The documents are shared.
func (x *exchange) listCached(collection string) ([]document, error) {
	x.mu.Lock()
	l := x.listings[collection]
	if l == nil {
		l = new(listing)
		x.listings[collection] = l
	}
	x.mu.Unlock()

	l.Lock()
	defer l.Unlock()
	if time.Since(l.at) > listingAge {
		items, err := x.list(collection)
		if err != nil {
			return nil, err
		}
		l.items = items
		l.at = time.Now()
	}
	return l.items, nil
}

func (r *router) forgetListings() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.listings)
}

// stored asks for sections without their defaults, and with digests of their secrets.
func stored(path string) string { return path + "?view=stored" }

func under(collection, id string) string { return collection + "/" + url.PathEscape(id) }

// escapePath keeps the slashes of a file's path.
func escapePath(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }

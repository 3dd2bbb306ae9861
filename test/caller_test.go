package test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

// A caller is one token. It uses net/http directly, so that no retry hides an answer.
type caller struct {
	router *router
	bearer string
	base   string
	http   *http.Client
	// check, if set, sees every answer.
	check func(*http.Request, answer)
}

// token mints a token. Each of its requests is a new connection.
func (r *router) token(name string, scopes ...string) *caller {
	r.t.Helper()
	args := []string{"token", "create", "--name", name}
	for _, scope := range scopes {
		args = append(args, "--scope", scope)
	}
	return r.bearing(r.run("uapi", args...))
}

func (r *router) bearing(bearer string) *caller {
	return &caller{router: r, bearer: bearer, base: r.PlainEndpoint, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

// v2 returns the same token under the older base path.
func (c *caller) v2() *caller {
	old := *c
	old.base = strings.TrimSuffix(c.base, "3") + "2"
	return &old
}

// keptAlive returns the same token on one lasting TLS connection.
func (c *caller) keptAlive() *caller {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.router.read("/etc/uapi/cert.pem")))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxConnsPerHost: 1, ForceAttemptHTTP2: true}
	c.router.t.Cleanup(transport.CloseIdleConnections)
	return &caller{router: c.router, bearer: c.bearer, base: c.router.Endpoint, http: &http.Client{Transport: transport}}
}

type answer struct {
	t       testing.TB
	request string
	status  int
	proto   string
	closed  bool
	header  http.Header
	body    string
}

// call takes headers as name, value, name, value. It may run off the test's
// goroutine: a transport error is an answer with status 0.
func (c *caller) call(method, path, body string, headers ...string) answer {
	a := answer{t: c.router.t, request: method + " " + path}
	req, err := http.NewRequest(method, c.base+path, strings.NewReader(body))
	if err != nil {
		a.body = err.Error()
		return a
	}
	if c.bearer != "" {
		req.Header.Set("Authorization", "Bearer "+c.bearer)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := c.http.Do(req)
	if err != nil {
		a.body = err.Error()
		return a
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	a.status, a.proto, a.closed, a.header, a.body = resp.StatusCode, resp.Proto, resp.Close, resp.Header, string(data)
	if c.check != nil {
		c.check(req, a)
	}
	return a
}

// async makes a call in the background.
func (c *caller) async(method, path, body string, headers ...string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- c.call(method, path, body, headers...) }()
	return done
}

func (c *caller) get(path string) answer { return c.call("GET", path, "") }

func (a answer) want(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: got %d, want %d: %s", a.request, a.status, status, a.body)
	}
	return a
}

func (a answer) ok() answer {
	a.t.Helper()
	return a.want(http.StatusOK)
}

func (a answer) refused(status int, code string) client.Error {
	a.t.Helper()
	e := decode[client.Error](a.want(status))
	equal(a.t, a.request+": code of "+a.body, e.Code, code)
	return e
}

// invalid takes every expected fault, as "field:code".
func (a answer) invalid(want ...string) {
	a.t.Helper()
	var got []string
	for _, e := range a.refused(422, "validation_failed").Errors {
		got = append(got, e.Field+":"+e.Code)
	}
	equal(a.t, a.request+": faults in "+a.body, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// has takes "" for a header that must be absent.
func (a answer) has(name, value string) answer {
	a.t.Helper()
	equal(a.t, a.request+": "+name, a.header.Get(name), value)
	return a
}

func decode[T any](a answer) (into T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &into); err != nil {
		a.t.Fatalf("%s: %v: %s", a.request, err, a.body)
	}
	return into
}

func encode[T any](t testing.TB, value T) json.RawMessage {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

type identified struct{ ID string }

func (a answer) ids() (ids []string) {
	a.t.Helper()
	for _, item := range decode[[]identified](a.ok()) {
		ids = append(ids, item.ID)
	}
	return ids
}

func rule(id string) string {
	return fmt.Sprintf(`{"id":%q,"target":"ACCEPT","match":{"src_zone":"wan","proto":["tcp"],"dest_port":["22"]}}`, id)
}

func (c *caller) addRule(id string, headers ...string) answer {
	return c.call("POST", "/firewall/rules", rule(id), headers...)
}

func (c *caller) addRoute(id string, headers ...string) answer {
	return c.call("POST", "/network/routes", fmt.Sprintf(`{"id":%q,"target":"10.9.0.0/16","interface":"lan"}`, id), headers...)
}

// arm takes the members of the body, and returns the window's token.
func (c *caller) arm(members string) string {
	c.router.t.Helper()
	return decode[client.Window](c.call("POST", "/confirm", "{"+members+"}").want(202)).Token
}

func (c *caller) ack(token string) answer      { return c.call("POST", "/confirm/"+token, "") }
func (c *caller) rollback(token string) answer { return c.call("DELETE", "/confirm/"+token, "") }
func (c *caller) reload(token string) answer   { return c.call("POST", "/confirm/"+token+"/reload", "") }

func (c *caller) renew(token string, seconds int) answer {
	return c.call("PATCH", "/confirm/"+token, fmt.Sprintf(`{"timeout":%d}`, seconds))
}

func (c *caller) window(token string) client.Window {
	c.router.t.Helper()
	return decode[client.Window](c.get("/confirm/" + token).ok())
}

// expire brings the deadline close, so that no test races to finish before it.
func (c *caller) expire(token string) {
	c.router.t.Helper()
	c.renew(token, 1).ok()
}

// awaitEnd waits for a window to close, and checks how: "committed", or the cause of a rollback.
func (c *caller) awaitEnd(token, how string) (w client.Window) {
	t := c.router.t
	t.Helper()
	eventually(t, "the window to close", func() bool { w = c.window(token); return w.Closed() })
	want := [2]string{"rolledback", how}
	if how == "committed" {
		want = [2]string{how, ""}
	}
	equal(t, "phase and cause", [2]string{string(w.Phase), w.Cause}, want)
	return w
}

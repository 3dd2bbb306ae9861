package rig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/uapi/client"
)

// A Caller is one token. It uses net/http directly, so that no retry hides an answer.
type Caller struct {
	Router *Router
	Bearer string
	Base   string
	HTTP   *http.Client
	// Check, if set, sees every answer.
	Check func(*http.Request, Answer)
}

// Token mints a token. Each of its requests is a new connection.
func (r *Router) Token(name string, scopes ...string) *Caller {
	r.T.Helper()
	args := []string{"token", "create", "--name", name}
	for _, scope := range scopes {
		args = append(args, "--scope", scope)
	}
	return r.Bearing(r.Run("uapi", args...))
}

// Bearing returns a caller for a token that exists already.
func (r *Router) Bearing(bearer string) *Caller {
	return &Caller{Router: r, Bearer: bearer, Base: r.PlainEndpoint, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

// V2 returns the same token under the older base path.
func (c *Caller) V2() *Caller {
	old := *c
	old.Base = strings.TrimSuffix(c.Base, "3") + "2"
	return &old
}

// KeptAlive returns the same token on one lasting TLS connection.
func (c *Caller) KeptAlive() *Caller {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.Router.Read("/etc/uapi/cert.pem")))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxConnsPerHost: 1, ForceAttemptHTTP2: true}
	c.Router.T.Cleanup(transport.CloseIdleConnections)
	return &Caller{Router: c.Router, Bearer: c.Bearer, Base: c.Router.Endpoint, HTTP: &http.Client{Transport: transport}}
}

// Call takes headers as name, value, name, value. It may run off the test's
// goroutine: a transport error is an answer with status 0.
func (c *Caller) Call(method, path, body string, headers ...string) Answer {
	a := Answer{T: c.Router.T, Request: method + " " + path}
	req, err := http.NewRequest(method, c.Base+path, strings.NewReader(body))
	if err != nil {
		a.Body = err.Error()
		return a
	}
	if c.Bearer != "" {
		req.Header.Set("Authorization", "Bearer "+c.Bearer)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		a.Body = err.Error()
		return a
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	a.Status, a.Proto, a.Closed, a.Header, a.Body = resp.StatusCode, resp.Proto, resp.Close, resp.Header, string(data)
	if c.Check != nil {
		c.Check(req, a)
	}
	return a
}

// Async makes a call in the background.
func (c *Caller) Async(method, path, body string, headers ...string) <-chan Answer {
	done := make(chan Answer, 1)
	go func() { done <- c.Call(method, path, body, headers...) }()
	return done
}

// Get sends a GET.
func (c *Caller) Get(path string) Answer { return c.Call("GET", path, "") }

// Rule returns the body of a firewall rule that opens SSH to the WAN.
func Rule(id string) string {
	return fmt.Sprintf(`{"id":%q,"target":"ACCEPT","match":{"src_zone":"wan","proto":["tcp"],"dest_port":["22"]}}`, id)
}

// AddRule makes a change that reloads only the firewall.
func (c *Caller) AddRule(id string, headers ...string) Answer {
	return c.Call("POST", "/firewall/rules", Rule(id), headers...)
}

// AddRoute makes a change that reloads the network.
func (c *Caller) AddRoute(id string, headers ...string) Answer {
	return c.Call("POST", "/network/routes", fmt.Sprintf(`{"id":%q,"target":"10.9.0.0/16","interface":"lan"}`, id), headers...)
}

// Arm takes the members of the body, and returns the window's token.
func (c *Caller) Arm(members string) string {
	c.Router.T.Helper()
	return Decode[client.Window](c.Call("POST", "/confirm", "{"+members+"}").Want(202)).Token
}

// Ack asks to keep a window's changes.
func (c *Caller) Ack(token string) Answer { return c.Call("POST", "/confirm/"+token, "") }

// Rollback asks to undo a window's changes.
func (c *Caller) Rollback(token string) Answer { return c.Call("DELETE", "/confirm/"+token, "") }

// Reload asks for the reloads that a window has deferred.
func (c *Caller) Reload(token string) Answer { return c.Call("POST", "/confirm/"+token+"/reload", "") }

// Renew asks for a new deadline.
func (c *Caller) Renew(token string, seconds int) Answer {
	return c.Call("PATCH", "/confirm/"+token, fmt.Sprintf(`{"timeout":%d}`, seconds))
}

// Window reads a window that must exist.
func (c *Caller) Window(token string) client.Window {
	c.Router.T.Helper()
	return Decode[client.Window](c.Get("/confirm/" + token).OK())
}

// Expire brings the deadline close, so that no test races to finish before it.
func (c *Caller) Expire(token string) {
	c.Router.T.Helper()
	c.Renew(token, 1).OK()
}

// AwaitEnd waits for a window to close, and checks how: "committed", or the cause of a rollback.
func (c *Caller) AwaitEnd(token, how string) (w client.Window) {
	t := c.Router.T
	t.Helper()
	check.Eventually(t, "the window to close", func() bool { w = c.Window(token); return w.Closed() })
	want := [2]string{"rolledback", how}
	if how == "committed" {
		want = [2]string{how, ""}
	}
	check.Equal(t, "phase and cause", [2]string{string(w.Phase), w.Cause}, want)
	return w
}

// Batch returns the body of a batch.
func Batch(operations ...string) string {
	return `{"operations":[` + strings.Join(operations, ",") + `]}`
}

// A DryRun is the answer to a write that was only tried.
type DryRun struct {
	Diff []struct {
		Package, Section, Type, Change string
		Options                        map[string]struct{ Before, After json.RawMessage }
	}
	Services                 []string
	Verdict, Section, Reason string
}

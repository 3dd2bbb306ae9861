package env

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestRightsThatAreTakenAway(t *testing.T) {
	t.Parallel()
	runScenarios(t, map[string]func(*team){
		"held body": refusesAHeldBody, "session": endsSessions, "during a plan": stopsAnApplyAfterItsPlan,
	}, inBolt)
}

func (m *team) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.url, "http://"))
	check.Must(m.T, err)
	m.T.Cleanup(func() { conn.Close() })
	return conn
}

// holdBody begins a request, and waits until the server asks for its body. The result sends that, and gives the status.
func (m *team) holdBody(member, method, path, body string) (finish func() int) {
	conn := m.dial()
	answers := bufio.NewReader(conn)
	status := func() int {
		resp, err := http.ReadResponse(answers, nil)
		check.Must(m.T, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: pravo\r\n", method, apiRoot+path)
	fmt.Fprintf(conn, "Authorization: Bearer %s\r\n", m.tokens[member])
	fmt.Fprintf(conn, "Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	check.Equal(m.T, "the first answer", status(), http.StatusContinue)
	return func() int {
		fmt.Fprint(conn, body)
		return status()
	}
}

func refusesAHeldBody(m *team) {
	const newAdmin = `{"name": "mallory", "role": "org_admin"}`
	m.do(0, "env create lab")
	for i, c := range []struct {
		method, path, body, meanwhile string
		want                          int
	}{
		{"POST", "/members", newAdmin, "remove NAME", 401},
		{"POST", "/members", newAdmin, "token NAME", 401},
		{"POST", "/members", newAdmin, "role NAME --role developer", 403},
		{"POST", "/members/ada/token", "{}", "remove NAME", 401},
		{"GET", "/audit", "{}", "role NAME --role developer", 403},
		{"POST", "/fetch", "{}", "remove NAME", 401},
		{"POST", "/copies", `{"name": "mine"}`, "role NAME --role analyst", 403},
		{"DELETE", "/environments/lab", "{}", "role NAME --role developer --domain sites", 403},
	} {
		name := fmt.Sprint("admin", i)
		m.join(name, "org_admin")
		finish := m.holdBody(name, c.method, c.path, c.body)
		m.do(0, "env member "+strings.Replace(c.meanwhile, "NAME", name, 1))
		check.Equal(m.T, c.method+" "+c.path+" after member "+c.meanwhile, finish(), c.want)
	}
	check.Lacks(m.T, m.do(0, "env member list"), "mallory")
}

func endsSessions(m *team) {
	cookie, _ := m.signIn("ada")
	_, session, _ := strings.Cut(cookie, "=")
	status, _, _ := m.send("POST", "/sign-in", "token="+session, "Content-Type", formType)
	check.Equal(m.T, "signing in with a session", status, 401)
	status, _, _ = m.send("POST", "/api/v1/orgs/acme/members/ada/token", "", "Authorization", "Bearer "+session)
	check.Equal(m.T, "making a token with a session", status, 401)
}

func stopsAnApplyAfterItsPlan(m *team) {
	r := rig.NewRouter(m.T).Start()
	m.do(0, "env create lab")
	m.push("lab", "a=1")
	m.do(0, "env create branch --from lab --inherit-connections")
	for i, c := range []struct{ meanwhile, want string }{
		{"env member role NAME --role analyst --env lab", "router_write in lab"},
		{"env member remove NAME", "revoked"},
		{"env unbind gw --env lab", "the binding of gw has changed"},
		{"env protect lab", "gw is a router of lab"},
	} {
		name := fmt.Sprint("developer", i)
		m.join(name, "developer")
		change := m.by("ada", strings.Replace(c.meanwhile, "NAME", name, 1))
		m.bindThrough("lab", r, sync.OnceFunc(func() {
			if err := change.Run(); err != nil {
				m.T.Errorf("%s: %v", c.meanwhile, err)
			}
		}))
		out, _ := m.by(name, "fleet apply --auto-approve --env branch").CombinedOutput() // its text is checked
		check.Contains(m.T, string(out), c.want)
		r.WantReloads()
	}
}

// bindThrough is bindTo by way of a relay, which calls first before it passes a connection on.
func (m *team) bindThrough(env string, r *rig.Router, first func()) {
	target, err := url.Parse(r.Endpoint)
	check.Must(m.T, err)
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(m.T, err)
	m.T.Cleanup(func() { relay.Close() })
	pass := func(in net.Conn) {
		defer in.Close()
		first()
		out, err := net.Dial("tcp", target.Host)
		if err != nil {
			return
		}
		go func() {
			defer out.Close()
			_, _ = io.Copy(out, in) // either side may hang up
		}()
		_, _ = io.Copy(in, out)
	}
	go func() {
		for conn, err := relay.Accept(); err == nil; conn, err = relay.Accept() {
			go pass(conn)
		}
	}()
	binding := strings.Replace(r.Binding("gw", r.Bearer), target.Host, relay.Addr().String(), 1)
	check.Must(m.T, os.WriteFile(m.Bindings, []byte(binding), 0o600))
	m.do(0, "env bind --env "+env+" --bindings", m.Bindings)
}

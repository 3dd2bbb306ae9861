package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// bindThrough puts a proxy before gw's router. Once that has answered, passes says whether pravo gets the answer.
func bindThrough(s *estate.Squad, passes func(*http.Request) bool) {
	bindThroughRewriting(s, func(*http.Request) {}, passes)
}

// bindThroughRewriting may also change each request on its way to the router.
func bindThroughRewriting(s *estate.Squad, rewrite func(*http.Request), passes func(*http.Request) bool) {
	r := s.Routers["gw"]
	target, err := url.Parse(r.PlainEndpoint)
	check.Must(s.T, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = target.Scheme, target.Host
			rewrite(p.Out)
		},
		Transport: r.HTTP.Transport,
		ModifyResponse: func(answer *http.Response) error {
			if !passes(answer.Request) {
				return os.ErrClosed
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	s.T.Cleanup(proxy.Close)
	binding := fmt.Sprintf("gw: {endpoint: %q, token: %q, insecure: true, secrets: {wifi: correct-horse}}\n",
		proxy.URL+target.Path, r.Bearer)
	check.Must(s.T, os.WriteFile(s.Bindings, []byte(binding), 0o600))
}

// mostRequests is what one apply may ask of a router, renewals aside.
const mostRequests = 15

func TestAFreshCloneConvergesAfterAKillAtAnyRequest(t *testing.T) {
	for n := int64(1); n <= mostRequests; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			s, r := gateway(t)
			stays, motd := estate.FleetRule("stays", "1"), "type: File\nname: motd\ndesired: {path: /etc/motd, content: hi}"
			s.Layer("base", 0, stays, annsKey(rig.PublicKey))
			s.Fleet(0, "apply", "--auto-approve")
			s.Layer("base", 0, stays, guestWifi, motd)
			var requests atomic.Int64
			var process atomic.Pointer[os.Process]
			bindThrough(s, func(*http.Request) bool { return requests.Add(1) != n || process.Load().Kill() != nil })
			cmd := s.Command("fleet", "apply", "--auto-approve")
			check.Must(t, cmd.Start())
			process.Store(cmd.Process)
			ended := cmd.Wait()
			if killed := !cmd.ProcessState.Exited(); killed != (requests.Load() >= n) || !killed && ended != nil {
				t.Fatalf("after %d requests it ended with %v", requests.Load(), ended)
			}

			forgetState(s)
			s.Bind("secrets: {wifi: correct-horse}")
			s.Fleet(0, "apply", "--auto-approve")
			check.Equal(t, "keys and motd", r.Read(keysFile)+r.Read("/etc/motd"), "hi")
			check.Contains(t, r.File("wireless"), "correct-horse")

			// The ledger knows what was made, whichever run has made it.
			s.Layer("base", 0, stays)
			check.Equal(t, "the next plan", changesOf(s.Reports(0, "plan")[0]),
				[]string{"remove WirelessInterface[guest]", "remove File[motd]"})
		})
	}
}

func TestAnApplyWhoseReadFailsIsNotApplied(t *testing.T) {
	for failing, outcome := range map[int64]string{2: "rolled_back", 3: "partial"} {
		t.Run(outcome, func(t *testing.T) {
			s, r := gateway(t)
			s.Layer("base", 0, estate.FleetRule("web", "80"))
			var reads atomic.Int64
			bindThrough(s, func(req *http.Request) bool {
				return !strings.HasSuffix(req.URL.Path, "/state") || reads.Add(1) != failing
			})
			check.Equal(t, "outcome", s.Reports(1, "apply", "--auto-approve")[0].Outcome, outcome)
			check.Equal(t, "kept", strings.Contains(r.File("firewall"), "'web'"), outcome == "partial")
		})
	}
}

func TestAnEditAfterThePlanIsNotOverwritten(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	bindThrough(s, func(req *http.Request) bool {
		if req.URL.Query().Has("dry_run") {
			r.AppendTo("firewall", "config rule 'late'\n\toption target DROP\n")
		}
		return true
	})
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "the router has changed since the plan")
	check.Contains(t, r.File("firewall"), "'late'")
	check.Lacks(t, r.File("firewall"), "'web'")
}

package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

// manyResources is half firewall rules and half leases, each tenth made for its host.
func manyResources(n int) (docs []string) {
	const lease = `type: DhcpHost
name: pc%d
desired: {name: '%s-%[1]d', macs: ['02:00:00:00:01:%02[1]x'], ip: 192.168.7.%[3]d}`
	for i := range n / 2 {
		name := "pc"
		if i%5 == 0 {
			name = "{{ host }}"
		}
		rule := estate.FleetRule(fmt.Sprint("rule", i), fmt.Sprint(1000+i))
		docs = append(docs, rule, fmt.Sprintf(lease, i, name, i+1))
	}
	return docs
}

// A tap notes the requests to a router, renewals aside, and the size of its answers with their headers.
type tap struct {
	mu       sync.Mutex
	requests []string
	answered int
}

// tapped binds a squad's only host through a tap.
func tapped(s *estate.Squad, host string) *tap {
	t, r := new(tap), s.Routers[host]
	target, err := url.Parse(r.PlainEndpoint)
	check.Must(s.T, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = target.Scheme, target.Host },
		Transport:      r.HTTP.Transport,
		ModifyResponse: t.note,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	s.T.Cleanup(proxy.Close)
	binding := fmt.Sprintf("%s: {endpoint: %q, token: %q, insecure: true}\n", host, proxy.URL+target.Path, r.Bearer)
	check.Must(s.T, os.WriteFile(s.Bindings, []byte(binding), 0o600))
	return t
}

func (t *tap) note(answer *http.Response) error {
	whole, err := httputil.DumpResponse(answer, true)
	t.mu.Lock()
	defer t.mu.Unlock()
	if answer.Request.Method != http.MethodPatch {
		t.requests = append(t.requests, answer.Request.Method+" "+answer.Request.URL.RequestURI())
		t.answered += len(whole)
	}
	return err
}

// take returns what was noted since it was last called.
func (t *tap) take() (requests []string, answered int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	requests, answered = t.requests, t.answered
	t.requests, t.answered = nil, 0
	return requests, answered
}

func TestTheCostOfARouterDoesNotGrowWithItsResources(t *testing.T) {
	for _, resources := range []int{2, 400} {
		t.Run(fmt.Sprint(resources), func(t *testing.T) {
			s, _ := gateway(t)
			s.Layer("base", 0, manyResources(resources)...)
			tap := tapped(s, "gw")
			s.Fleet(0, "apply", "--auto-approve")
			requests, _ := tap.take()
			// On a busy machine, pravo asks for the window again and again while it waits.
			requests = slices.CompactFunc(requests, func(a, b string) bool { return a == b && strings.HasPrefix(a, "GET ") })
			if len(requests) > mostRequests {
				t.Errorf("the first apply made %d requests:\n%s", len(requests), strings.Join(requests, "\n"))
			}

			s.Fleet(0, "plan", "--detailed-exitcode")
			requests, answered := tap.take()
			check.Equal(t, "requests of the next plan", requests, []string{"POST /api/v3/state"})
			if answered >= 1000 {
				t.Errorf("the unchanged router sent %d bytes", answered)
			}
		})
	}
}

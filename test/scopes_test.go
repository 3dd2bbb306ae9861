package test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// A probe is one method of one route, with the scopes that it needs.
type probe struct {
	method, path, body string
	needs              []string
}

// probes has one for each operation of the document that is not public.
func (c *caller) probes() (all []probe, public []string) {
	parameter := regexp.MustCompile(`\{\w+\}`)
	for pattern, item := range c.document().Paths.Map() {
		for method, op := range item.Operations() {
			p := probe{method: method, path: parameter.ReplaceAllString(pattern, "x")}
			verb := map[bool]string{true: ":ro", false: ":rw"}[method == "GET"]
			switch {
			case op.Security != nil && len(*op.Security) == 0:
				public = append(public, method+" "+pattern)
				continue
			case op.Extensions["x-uapi-scope"] != nil:
				p.needs = []string{fmt.Sprint(op.Extensions["x-uapi-scope"])}
			case strings.HasPrefix(pattern, "/raw/"):
				p.path, p.body = strings.NewReplacer("{package}", "dhcp", "{id}", "lan").Replace(pattern), `{".type":"dhcp"}`
				p.needs = []string{"raw:dhcp" + verb, "dhcp:servers" + verb}
			case strings.HasPrefix(pattern, "/confirm"):
				p.body, p.needs = `{"resources":["dhcp"]}`, []string{"uapi:confirm" + verb}
			case pattern == "/batch":
				p.body, p.needs = `{"operations":[{"method":"DELETE","path":"/dhcp/hosts/x"}]}`, []string{"dhcp:hosts:rw"}
			case pattern != "/auth/whoami" && pattern != "/auth/salt":
				c.router.t.Errorf("%s %s names no scope", method, pattern)
			}
			all = append(all, p)
		}
	}
	return all, slices.Sorted(slices.Values(public))
}

// allows is the rule for a token with one scope, written without package scopes.
func (p probe) allows(held string) bool {
	path, verb := held[:len(held)-len(":rw")], held[len(held)-len("rw"):]
	return !slices.ContainsFunc(p.needs, func(needed string) bool {
		return path != "*" && !strings.HasPrefix(needed, path+":") || verb == "ro" && strings.HasSuffix(needed, ":rw")
	})
}

func TestEveryRouteRefusesNoTokenAndEveryOtherScope(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v3", "v2"} {
		t.Run(version, func(t *testing.T) {
			r := started(t)
			c, before := r.keptAlive(), r.files()
			if version == "v2" {
				c = c.v2()
			}
			probes, public := c.probes()
			equal(t, "public routes", public, []string{"GET /healthz", "GET /openapi.json", "GET /schema", "GET /schema/{domain}", "GET /schema/{domain}/{resource}"})
			if len(probes) < 250 {
				t.Fatalf("there are only %d operations", len(probes))
			}
			bearers := map[string]string{}
			for i, path := range append(resources.ScopeTree(), scopes.Path("raw:dhcp")) {
				for _, verb := range []string{"ro", "rw"} {
					bearers[string(path)+":"+verb] = r.mint(fmt.Sprintf(`"name":"t%d%s","scopes":["%s:%s"]`, i, verb, path, verb)).bearer
				}
			}
			for _, p := range probes {
				p.refuses(r.bearing("").at(c), 401, "unauthorized")
			}
			for _, held := range slices.Sorted(maps.Keys(bearers)) {
				c.bearer = bearers[held]
				for _, p := range probes {
					// Where rw is refused, ro need not be tried too.
					if !p.allows(held) && (strings.HasSuffix(held, ":rw") || p.allows(strings.TrimSuffix(held, "ro")+"rw")) {
						p.refuses(c, 403, "insufficient_scope")
					}
				}
			}
			r.wantFiles(before)
			r.wantReloads()
		})
	}
}

func (p probe) refuses(c *caller, status int, code string) {
	c.router.t.Helper()
	if p.method == "GET" || p.method == "DELETE" {
		p.body = ""
	}
	contains(c.router.t, c.call(p.method, p.path, p.body).want(status).body, `"`+code+`"`)
}

// at returns the same token on another caller's connection and version.
func (c *caller) at(other *caller) *caller {
	moved := *other
	moved.bearer = c.bearer
	return &moved
}

// mint takes the members of the body.
func (c *caller) mint(members string) *caller {
	c.router.t.Helper()
	return c.router.bearing(decode[struct{ Bearer string }](c.call("POST", "/tokens", "{"+members+"}").ok()).Bearer)
}

func TestMintedTokenIsNoWiderThanItsMinter(t *testing.T) {
	r := started(t)
	minter := r.mint(`"name":"minter","scopes":["uapi:tokens:rw","firewall:rw","firewall:zones:ro"],` +
		`"expires_in_seconds":3600,"allowed_cidrs":["127.0.0.0/8"],"rate":5000,"burst":5000`).documented()
	for _, members := range []string{
		`"scopes":["firewall:rw"]`, `"scopes":["firewall:zones:rw"]`, `"scopes":["*:ro"]`,
		`"scopes":["firewall:ro"],"expires_in_seconds":7200`,
		`"scopes":["firewall:ro"],"allowed_cidrs":["0.0.0.0/0"]`,
		`"scopes":["firewall:ro"],"rate":5001`,
	} {
		minter.call("POST", "/tokens", `{"name":"child",`+members+`}`).refused(403, "scope_escalation_blocked")
	}
	minter.call("POST", "/tokens", `{"name":"child","scopes":["firewall:rulez:ro"]}`).invalid("scopes[0]:invalid_format")

	type facts struct {
		ExpiresAt    int64    `json:"expires_at"`
		AllowedCIDRs []string `json:"allowed_cidrs"`
		Rate, Burst  int
	}
	child := minter.mint(`"name":"child","scopes":["firewall:rw","firewall:zones:ro"]`)
	equal(t, "inherited", decode[facts](child.get("/auth/whoami").ok()), decode[facts](minter.get("/tokens/minter").ok()))
	child.addRule("a").ok()
	child.call("POST", "/firewall/zones", `{"name":"guest"}`).refused(403, "insufficient_scope")

	minter.call("POST", "/tokens", `{"name":"child","scopes":["firewall:ro"]}`).refused(409, "conflict")
	lacks(t, minter.get("/tokens").ok().body+r.file("uapi")+r.API.Log(), child.bearer)
	minter.call("DELETE", "/tokens/child", "").want(204)
	child.get("/auth/whoami").refused(401, "invalid_token")
}

package api

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A probe is one method of one route, with the scopes that it needs.
type probe struct {
	method, path, body string
	needs              []string
}

// probes has one for each operation of the document that is not public.
func probes(c *rig.Caller) (all []probe, public []string) {
	parameter := regexp.MustCompile(`\{\w+\}`)
	for pattern, item := range document(c).Paths.Map() {
		for method, op := range item.Operations() {
			p := probe{method: method, path: parameter.ReplaceAllString(pattern, "x")}
			verb := ":rw"
			if method == "GET" {
				verb = ":ro"
			}
			switch {
			case op.Security != nil && len(*op.Security) == 0:
				public = append(public, method+" "+pattern)
				continue
			case op.Extensions["x-uapi-scope"] != nil:
				p.needs = []string{fmt.Sprint(op.Extensions["x-uapi-scope"])}
			case strings.HasPrefix(pattern, "/raw/"):
				p.path, p.body = strings.NewReplacer("{package}", "dhcp", "{id}", "lan").Replace(pattern), `{".type":"dhcp"}`
				p.needs = []string{"raw:dhcp" + verb, "dhcp:servers" + verb}
			case strings.HasPrefix(pattern, "/confirm"), strings.HasPrefix(pattern, "/checkpoints/"):
				p.body, p.needs = `{"resources":["dhcp"]}`, []string{"uapi:confirm" + verb}
			case strings.HasPrefix(pattern, "/auth/rotate"): // for a token that is not renewable
				p.needs = []string{"uapi:tokens:rw"}
			case pattern == "/batch":
				p.body, p.needs = `{"operations":[{"method":"DELETE","path":"/dhcp/hosts/x"}]}`, []string{"dhcp:hosts:rw"}
			case pattern == "/transaction":
				p.body, p.needs = `{"sections":[{"package":"dhcp","id":"x","create":true,"type":"host"}]}`, []string{"dhcp:hosts:rw"}
			case pattern == "/state": // it refuses nothing, and gives only what the token may read
			case pattern != "/auth/whoami" && pattern != "/auth/salt":
				c.Router.T.Errorf("%s %s names no scope", method, pattern)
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
			r := rig.Started(t)
			c, before := r.KeptAlive(), r.Files()
			if version == "v2" {
				c = c.V2()
			}
			probes, public := probes(c)
			check.Equal(t, "public routes", public, []string{"GET /healthz", "GET /openapi.json", "GET /schema", "GET /schema/{domain}", "GET /schema/{domain}/{resource}"})
			if len(probes) < 250 {
				t.Fatalf("there are only %d operations", len(probes))
			}
			for _, p := range probes {
				p.refuses(at(r.Bearing(""), c), 401, "unauthorized")
			}
			for _, path := range append(resources.ScopeTree(), scopes.Path("raw:dhcp")) {
				for _, held := range []string{string(path) + ":ro", string(path) + ":rw"} {
					refusesAllElse(c, held, probes)
				}
			}
			r.WantFiles(before)
			r.WantReloads()
		})
	}
}

// refusesAllElse sends a token with one scope to every route that it must not reach.
func refusesAllElse(admin *rig.Caller, held string, probes []probe) {
	holder := at(mint(admin, fmt.Sprintf(`"name":"holder","scopes":[%q]`, held)), admin)
	for _, p := range probes {
		// Where rw is refused, ro need not be tried too.
		if !p.allows(held) && (strings.HasSuffix(held, ":rw") || p.allows(strings.TrimSuffix(held, "ro")+"rw")) {
			p.refuses(holder, 403, "insufficient_scope")
		}
	}
	// Each request is compared with every token there is.
	admin.Call("DELETE", "/tokens/holder", "").Want(204)
}

func (p probe) refuses(c *rig.Caller, status int, code string) {
	c.Router.T.Helper()
	if p.method == "GET" || p.method == "DELETE" {
		p.body = ""
	}
	check.Contains(c.Router.T, c.Call(p.method, p.path, p.body).Want(status).Body, `"`+code+`"`)
}

// at returns the same token on another caller's connection and version.
func at(c *rig.Caller, other *rig.Caller) *rig.Caller {
	moved := *other
	moved.Bearer = c.Bearer
	return &moved
}

// mint takes the members of the body.
func mint(c *rig.Caller, members string) *rig.Caller {
	c.Router.T.Helper()
	return c.Router.Bearing(rig.Decode[struct{ Bearer string }](c.Call("POST", "/tokens", "{"+members+"}").OK()).Bearer)
}

func TestMintedTokenIsNoWiderThanItsMinter(t *testing.T) {
	r := rig.Started(t)
	minter := documented(mint(r.Caller, `"name":"minter","scopes":["uapi:tokens:rw","firewall:rw","firewall:zones:ro"],`+
		`"expires_in_seconds":3600,"allowed_cidrs":["127.0.0.0/8"],"rate":5000,"burst":5000`))
	for _, members := range []string{
		`"scopes":["firewall:rw"]`, `"scopes":["firewall:zones:rw"]`, `"scopes":["*:ro"]`,
		`"scopes":["firewall:ro"],"expires_in_seconds":7200`,
		`"scopes":["firewall:ro"],"allowed_cidrs":["0.0.0.0/0"]`,
		`"scopes":["firewall:ro"],"rate":5001`,
	} {
		minter.Call("POST", "/tokens", `{"name":"child",`+members+`}`).Refused(403, "scope_escalation_blocked")
	}
	minter.Call("POST", "/tokens", `{"name":"child","scopes":["firewall:rulez:ro"]}`).Invalid("scopes[0]:invalid_format")

	type facts struct {
		ExpiresAt    int64    `json:"expires_at"`
		AllowedCIDRs []string `json:"allowed_cidrs"`
		Rate, Burst  int
	}
	child := mint(minter, `"name":"child","scopes":["firewall:rw","firewall:zones:ro"]`)
	check.Equal(t, "inherited", rig.Decode[facts](child.Get("/auth/whoami").OK()), rig.Decode[facts](minter.Get("/tokens/minter").OK()))
	child.AddRule("a").OK()
	child.Call("POST", "/firewall/zones", `{"name":"guest"}`).Refused(403, "insufficient_scope")

	minter.Call("POST", "/tokens", `{"name":"child","scopes":["firewall:ro"]}`).Refused(409, "conflict")
	check.Lacks(t, minter.Get("/tokens").OK().Body+r.File("uapi")+r.API.Log(), child.Bearer)
	minter.Call("DELETE", "/tokens/child", "").Want(204)
	child.Get("/auth/whoami").Refused(401, "invalid_token")
}

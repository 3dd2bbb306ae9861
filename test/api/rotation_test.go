package api

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const day = 24 * 60 * 60

// clockAt is the body of a caller whose clock is some seconds ahead of the router's.
func clockAt(ahead int64) string { return fmt.Sprintf(`{"now":%d}`, time.Now().Unix()+ahead) }

func begin(c *rig.Caller) *rig.Caller {
	c.Router.T.Helper()
	successor := *c
	successor.Bearer = rig.Decode[struct{ Bearer string }](c.Call("POST", "/auth/rotate", clockAt(0)).OK()).Bearer
	return &successor
}

func commit(c *rig.Caller) rig.Answer { return c.Call("POST", "/auth/rotate/commit", clockAt(0)) }

func expiryOf(c *rig.Caller) int64 {
	c.Router.T.Helper()
	return rig.Decode[struct {
		ExpiresAt int64 `json:"expires_at"`
	}](c.Get("/auth/whoami").OK()).ExpiresAt
}

func renewable(r *rig.Router) *rig.Caller {
	return mint(r.Caller, fmt.Sprintf(`"name":"ci","scopes":["dhcp:ro"],"renewable":true,"expires_in_seconds":%d`, 90*day))
}

func TestOnlyTheCommitOfASuccessorEndsABearer(t *testing.T) {
	r := rig.Started(t)
	old := documented(renewable(r))
	first, second := begin(old), begin(old)
	commit(old).OK()
	for _, c := range []*rig.Caller{old, first, second} {
		check.Contains(t, c.Get("/auth/whoami").OK().Body, `"token_id": "ci"`, `"rotating": true`)
		c.Get("/firewall/rules").Refused(403, "insufficient_scope")
	}
	old.Get("/dhcp/hosts").OK().Has("X-Token-Pending", "")
	first.Get("/dhcp/hosts").OK().Has("X-Token-Pending", "true")
	first.Call("POST", "/auth/rotate", clockAt(0)).Refused(409, "conflict")
	check.Contains(t, r.Run("uapi", "token", "list"), "renewable_for=7776000\trotating=true")
	check.Lacks(t, r.Get("/raw/uapi/ci").OK().Body+r.Get("/state?package=uapi").OK().Body, `hash"`)

	commit(first).OK().Has("X-Token-Pending", "")
	store := r.File("uapi")
	commit(first).OK()
	check.Equal(t, "expiry after a second commit", strings.Contains(store, fmt.Sprint(expiryOf(first))), true)
	old.Get("/dhcp/hosts").Refused(401, "invalid_token")
	commit(second).Refused(401, "invalid_token")
	for _, gone := range []string{old.Bearer, first.Bearer, second.Bearer, "next_hash"} {
		check.Lacks(t, store+r.API.Log(), gone)
	}

	// To revoke the name ends every bearer.
	third := begin(first)
	r.Call("DELETE", "/tokens/ci", "").Want(204)
	third.Get("/dhcp/hosts").Refused(401, "invalid_token")
}

func TestSuccessorsAreBoundedAndNeverReplayed(t *testing.T) {
	r := rig.Started(t)
	once := func() string { return r.Call("POST", "/auth/rotate", "", "Idempotency-Key", "k").OK().Body }
	if first := once(); once() == first {
		t.Error("the same key has given the same bearer")
	}
	oldest := begin(r.Caller)
	for range 7 {
		begin(r.Caller)
	}
	oldest.Get("/auth/whoami").OK()
	begin(r.Caller)
	oldest.Get("/auth/whoami").Refused(401, "invalid_token")
}

func TestOnlyARenewableTokenGetsALaterEnd(t *testing.T) {
	r := rig.Started(t)
	plain := mint(r.Caller, `"name":"plain","scopes":["uapi:tokens:rw"],"expires_in_seconds":864000`)
	ci := renewable(r)
	endAt := func(at int64) {
		option := regexp.MustCompile(`expires_at '\d+'`)
		r.Write("/etc/config/uapi", option.ReplaceAllString(r.File("uapi"), fmt.Sprintf("expires_at '%d'", at)))
	}
	began := time.Now().Unix()
	endAt(began + day)

	plain, ci = begin(plain), begin(ci)
	check.Equal(t, "end of a successor", expiryOf(ci), began+day)
	commit(plain).OK()
	commit(ci).OK().Has("X-Token-Expires-In", "7776000").Has("X-Token-Renewable", "true")
	check.Equal(t, "end of the plain one", expiryOf(plain), began+day)
	if end := expiryOf(ci); end < began+90*day || end > time.Now().Unix()+90*day {
		t.Errorf("it ends %d s after the test began", end-began)
	}

	late := begin(ci)
	endAt(began - 1)
	ci.Call("POST", "/auth/rotate", clockAt(0)).Refused(401, "invalid_token")
	check.Contains(t, commit(late).Refused(401, "invalid_token").Message, "the router's date is")
}

func TestARenewableTokenIsMintedOnlyByOneThatCanLastAsLong(t *testing.T) {
	r := rig.Started(t)
	const minter = `"scopes":["uapi:tokens:rw"],"expires_in_seconds":3600`
	const child = `{"name":"child","scopes":["uapi:tokens:ro"],"renewable":true,"expires_in_seconds":600}`
	mint(r.Caller, `"name":"ending",`+minter).Call("POST", "/tokens", child).Refused(403, "scope_escalation_blocked")
	r.Call("POST", "/tokens", `{"name":"a","scopes":["*:ro"],"renewable":true}`).Invalid("expires_in_seconds:required")

	lasting := mint(r.Caller, `"name":"lasting","renewable":true,`+minter)
	heir := mint(lasting, `"name":"heir","scopes":["uapi:tokens:ro"]`)
	heir.Call("POST", "/auth/rotate", clockAt(0)).Refused(403, "insufficient_scope")
	lasting.Call("POST", "/tokens", child).OK()

	// Its end may be further off than its lifetime, once a clock has been put back.
	r.Write("/etc/config/uapi", strings.ReplaceAll(r.File("uapi"), "lifetime '3600'", "lifetime '60'"))
	check.Contains(t, lasting.Call("POST", "/tokens", child).Refused(403, "scope_escalation_blocked").Message, "lifetime")
}

func TestAWrongClockRenewsNothing(t *testing.T) {
	r := rig.Started(t)
	ci := renewable(r)
	successor := begin(ci)
	for ahead, want := range map[int64]string{10*day + 99: "10 days behind", -400*day - 99: "400 days ahead of"} {
		check.Contains(t, ci.Call("POST", "/auth/rotate", clockAt(ahead)).Refused(409, "conflict").Message, want, "NTP")
		successor.Call("POST", "/auth/rotate/commit", clockAt(ahead)).Refused(409, "conflict")
	}
	ci.Call("POST", "/auth/rotate", "").Refused(400, "bad_request")
	check.Equal(t, "successors", strings.Count(r.File("uapi"), "next_hash"), 1)

	// The caller's clock is checked, and not believed.
	successor.Call("POST", "/auth/rotate/commit", clockAt(8*day)).OK().Has("X-Token-Expires-In", "7776000")
}

func TestAWindowKeepsItsOwnerThroughARotation(t *testing.T) {
	r := rig.Started(t)
	window := r.Arm(`"resources":["firewall"]`)
	successor := begin(r.Caller)
	commit(successor).OK()
	successor.AddRule("a").OK().Has("X-Confirm-Token", window)
	successor.Rollback(window).OK()

	brief := mint(successor, `"name":"brief","scopes":["*:rw"],"expires_in_seconds":300`)
	armed := brief.Call("POST", "/confirm", `{"resources":["dhcp"],"timeout":600}`).Want(202)
	check.Contains(t, armed.Body, "this window outlasts the token")
}

package api

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/tokens"
	"github.com/uapi/uapi/uapi/internal/writes"
)

const tokensScope = "uapi:tokens"

func (s *Server) tokenRoutes() []*route {
	return []*route{
		{pattern: "/auth/whoami", methods: methods{
			"GET": jsonOp("Describe the caller's token", s.whoami),
		}},
		{pattern: "/auth/salt", methods: methods{
			"GET": jsonOp("A value that every token shares, to key digests with", s.salt),
		}},
		{pattern: "/auth/rotate", methods: methods{
			"POST": handlerOp[mintedToken]("Give the caller's token a second bearer", s.beginRotation).
				withBody(reflect.TypeFor[rotationRequest]()),
		}},
		{pattern: "/auth/rotate/commit", methods: methods{
			"POST": jsonOp("Make that bearer the only one, and renew a renewable token", s.commitRotation).
				withBody(reflect.TypeFor[rotationRequest]()),
		}},
		{pattern: "/tokens", scope: tokensScope, methods: methods{
			"GET": jsonOp("List tokens", s.listTokens),
			"POST": jsonOp("Mint a token no wider than the caller's", s.mint).
				withForm(resources.TokenForm).
				withParams("Idempotency-Key"),
		}},
		{pattern: "/tokens/:name", scope: tokensScope, methods: methods{
			"GET":    jsonOp("Describe a token", s.getToken),
			"DELETE": jsonOp("Revoke a token", s.revoke),
		}},
	}
}

type (
	tokenFacts struct {
		Scopes       []string `json:"scopes"`
		ExpiresAt    *int64   `json:"expires_at"`
		AllowedCIDRs []string `json:"allowed_cidrs"`
		LastUsedAt   *int64   `json:"last_used_at"`
		LastUsedIP   *string  `json:"last_used_ip"`
		Rate         *int     `json:"rate"`
		Burst        *int     `json:"burst"`
		// RenewableFor is the seconds that each rotation grants. Rotating means that it has a second bearer.
		RenewableFor int64 `json:"renewable_for,omitempty"`
		Rotating     bool  `json:"rotating,omitempty"`
	}
	tokenMetadata struct {
		Name string `json:"name"`
		tokenFacts
	}
	tokenList struct {
		Tokens []tokenMetadata `json:"tokens"`
	}
	whoami struct {
		TokenID  string `json:"token_id"`
		SourceIP string `json:"source_ip"`
		tokenFacts
	}
	salt struct {
		Salt string `json:"salt"`
	}
	mintedToken struct {
		Bearer string `json:"bearer"`
		Name   string `json:"name"`
	}
)

func (s *Server) factsOf(t *tokens.Token) tokenFacts {
	use := t.LastUsed(s.root)
	facts := tokenFacts{
		Scopes:       orEmpty(t.Scopes),
		ExpiresAt:    orNull(t.ExpiresAt),
		AllowedCIDRs: orEmpty(t.AllowedCIDRs),
		LastUsedAt:   orNull(use.At),
		LastUsedIP:   orNull(use.IP),
		Rate:         orNull(t.Rate),
		Burst:        orNull(t.Burst),
		Rotating:     t.Rotating(),
	}
	if t.Renewable {
		facts.RenewableFor = t.Lifetime
	}
	return facts
}

func (s *Server) whoami(req *request) (whoami, error) {
	return whoami{req.token.Name, req.peer.String(), s.factsOf(req.token)}, nil
}

func (s *Server) salt(*request) (salt, error) { return salt{s.digests.Sum("salt")}, nil }

func (s *Server) listTokens(req *request) (list tokenList, _ error) {
	for _, t := range req.own.tokens {
		list.Tokens = append(list.Tokens, tokenMetadata{t.Name, s.factsOf(t)})
	}
	return list, nil
}

var errNoToken = problem.NotFound.New("there is no such token")

func (s *Server) getToken(req *request) (tokenMetadata, error) {
	t := tokens.Named(req.own.tokens, req.params.ByName("name"))
	if t == nil {
		return tokenMetadata{}, errNoToken
	}
	return tokenMetadata{t.Name, s.factsOf(t)}, nil
}

func (s *Server) mint(req *request) (minted mintedToken, err error) {
	t, err := requestedToken(req)
	if err != nil {
		return minted, err
	}
	if err := req.token.Confine(t); err != nil {
		return minted, problem.Escalation.New("token %s cannot be minted: %v", t.Name, err)
	}
	if len(req.own.tokens) >= tokens.Max {
		return minted, problem.Conflict.New("there are %d tokens already; revoke some", tokens.Max)
	}
	if err := s.admitTokenWrite(req); err != nil {
		return minted, err
	}
	bearer, err := tokens.Create(s.root, t)
	if errors.Is(err, tokens.ErrTaken) {
		err = problem.Conflict.New("%v", err)
	}
	return mintedToken{bearer, t.Name}, err
}

func requestedToken(req *request) (*tokens.Token, error) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(req.form.Get(name), 10, 64) // unset is 0
		return n
	}
	t := &tokens.Token{
		Name:         req.form.Get("name"),
		Scopes:       req.form["scopes"],
		AllowedCIDRs: req.form["allowed_cidrs"],
		Rate:         int(number("rate")),
		Burst:        int(number("burst")),
		Lifetime:     number("expires_in_seconds"),
		Renewable:    req.form.Get("renewable") == "1",
	}
	if t.Lifetime > 0 {
		t.ExpiresAt = req.started.Wall + t.Lifetime
	}
	var faults resources.Invalid
	if t.Renewable && t.Lifetime == 0 {
		faults.Add("expires_in_seconds", resources.Required, "is required for a renewable token")
	}
	tree := resources.ScopeTree()
	for i, text := range t.Scopes {
		scope, _ := scopes.Parse(text) // the form has checked it
		t.Granted = append(t.Granted, scope)
		if req.version.major > 2 && !scope.Known(tree) {
			field := fmt.Sprintf("scopes[%d]", i)
			faults.Add(field, resources.InvalidFormat, "names no resource; see uapi token scopes")
		}
	}
	for i, text := range t.AllowedCIDRs {
		if network, _ := tokens.ParseCIDR(text); req.version.major == 2 && !network.Addr().Is4() {
			faults.Add(fmt.Sprintf("allowed_cidrs[%d]", i), resources.InvalidFormat, "must be IPv4 in API v2")
		}
	}
	return t, faults.Err()
}

func (s *Server) revoke(req *request) (noContent, error) {
	err := s.admitTokenWrite(req)
	if err == nil {
		err = tokens.Revoke(s.root, req.params.ByName("name"))
	}
	if errors.Is(err, tokens.ErrNotFound) {
		err = errNoToken
	}
	return noContent{}, err
}

func (s *Server) admitTokenWrite(req *request) error {
	open, err := s.queue.Unguarded(req.asWriter())
	noteOutcome(req.reply, writes.Outcome{Unguarded: open != nil})
	return err
}

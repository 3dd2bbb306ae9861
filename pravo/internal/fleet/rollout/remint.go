package rollout

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/uapi/uapi/uapi/client"
)

// A daemon without /auth/rotate can only mint and revoke, and each name has one bearer. So the binding moves twice:
//
//	NAME -> NAME_rotating_XXXX -> NAME
//
// The token keeps its name, and the name in between tells the next run where a killed one has stopped.

var standIn = regexp.MustCompile(`^(.+)_rotating_[A-Z2-7]{4}$`)

// standsInFor returns the name of the token for which one was minted in between.
func standsInFor(name string) (string, bool) {
	if found := standIn.FindStringSubmatch(name); found != nil {
		return found[1], true
	}
	return name, false
}

// remint rotates through the routes that every release has. A minted token inherits all but its scopes.
func (x *rotator) remint(ctx context.Context, me identity) error {
	if x.KeepOld {
		return errors.New("--keep-old needs a later uapi on this router; upgrade it, or rotate without that flag")
	}
	name, unfinished := standsInFor(me.Name)
	revokeOld := func() error { return x.revoke(ctx, name) }
	inBetween := x.bearer
	if !unfinished {
		var err error
		inBetween, err = x.mint(ctx, name+"_rotating_"+rand.Text()[:4], me.Scopes)
		if client.Code(err) == "insufficient_scope" {
			return fmt.Errorf("token %s lacks uapi:tokens:rw, and this router's uapi is too old for renewable ones; "+
				`upgrade it, and make a token there with "uapi token create --renewable"`, name)
		}
		if err != nil {
			return err
		}
	}
	if err := x.moveTo(ctx, inBetween, revokeOld); err != nil {
		return err
	}
	bearer, err := x.mint(ctx, name, me.Scopes)
	if err != nil {
		return fmt.Errorf("a new token is stored, but under another name than %s; rotate again: %w", name, err)
	}
	return x.moveTo(ctx, bearer, func() error { return x.revokeStandIns(ctx, name) })
}

type mintRequest struct {
	Name   string   `json:"name"`
	Scopes []string `json:"scopes"`
}

func (x *rotator) mint(ctx context.Context, name string, scopes []string) (bearer string, _ error) {
	body, err := json.Marshal(mintRequest{name, scopes})
	if err != nil {
		return "", err
	}
	bearer, err = askForBearer(ctx, x.router, "/tokens", body)
	if err != nil {
		return "", fmt.Errorf("minting token %s: %w", name, err)
	}
	return bearer, nil
}

func (x *rotator) revoke(ctx context.Context, name string) error {
	_, err := x.router.write(ctx, http.MethodDelete, "/tokens/"+url.PathEscape(name), nil)
	if client.Code(err) == "not_found" {
		return nil
	}
	return err
}

// revokeStandIns includes those that killed runs have left.
func (x *rotator) revokeStandIns(ctx context.Context, name string) error {
	resp, err := x.router.Do(ctx, client.Request{Method: http.MethodGet, Path: "/tokens"})
	if err != nil {
		return err
	}
	var list struct{ Tokens []struct{ Name string } }
	if err := json.Unmarshal(resp.Body, &list); err != nil {
		return err
	}
	for _, t := range list.Tokens {
		if of, isStandIn := standsInFor(t.Name); isStandIn && of == name {
			if err := x.revoke(ctx, t.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

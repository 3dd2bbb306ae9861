package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/uapi/uapi/internal/tokenlife"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/bindfile"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/uapi/client"
)

// The outcomes of a rotation.
const (
	// Rotated means that the file has a new bearer, and that the router takes no other for that token.
	Rotated Outcome = "rotated"
	// Stored means that the file has a new bearer, and that the old one still works, as was asked.
	Stored Outcome = "stored"
)

// A Rotation gives the tokens of a file of bindings new bearers. For each host it goes:
//
//	begin -> prove on a new connection -> store -> commit, which ends the old bearer
//
// So the file has a bearer that works at every moment. The router says whether one has yet to be committed.
type Rotation struct {
	// File holds the fleet's bindings. The caller has claimed it before it read them.
	File     *bindfile.File
	Parallel int
	// KeepOld stops before the commit, and OnlyFinish begins no rotation. Between the two, copies can be replaced.
	KeepOld, OnlyFinish bool
}

// A Rotatee is one host of a rotation.
type Rotatee struct {
	Result
	// ExpiresAt is zero for a token that has no end, or whose router has not told it.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Rotate goes on past a host that fails, since such a host keeps a token that works.
func (f *Fleet) Rotate(ctx context.Context, hosts []*model.Host, r Rotation) ([]Rotatee, error) {
	places := semaphore.NewWeighted(int64(r.Parallel))
	passes, err := f.visit(ctx, hosts, func(_ int, p *Pass, router *Router, now *transact.State) error {
		if now.Window != nil {
			return fmt.Errorf("confirm window %s is open, and its ack may need the old bearer; "+
				"try again once it is closed", now.Window.Token)
		}
		if err := places.Acquire(ctx, 1); err != nil {
			return err
		}
		defer places.Release(1)
		f.tell(p, "rotating")
		x := &rotator{Rotation: r, fleet: f, pass: p, bearer: p.binding.Token, router: router}
		defer func() { x.router.Close() }()
		return x.run(ctx)
	})
	all := make([]Rotatee, len(passes))
	for i, p := range passes {
		all[i].Result = p.result()
		if p.Outcome == Rotated || p.Outcome == Stored || p.Outcome == Untouched {
			all[i].ExpiresAt = p.Status.Token.expiresAt()
		}
	}
	return all, err
}

// A rotator works on one host. Its bearer is the one in the file, and its router uses that.
type rotator struct {
	Rotation
	fleet  *Fleet
	pass   *Pass
	bearer string
	router *Router
}

// An identity is a token as /auth/whoami describes it.
type identity struct {
	Name   string   `json:"token_id"`
	Scopes []string `json:"scopes"`
	life   tokenlife.Life
}

func (x *rotator) run(ctx context.Context) error {
	members, err := x.File.Get(x.pass.Host())
	if err != nil {
		return err
	}
	if members["token_env"] != "" {
		return errors.New("its token comes from a variable, where a new one cannot be stored; " +
			"rotate a file that has the token itself with --keep-old, set the variable from it, and then use --finish")
	}
	me, err := whoami(ctx, x.router)
	if err != nil {
		return err
	}
	switch _, isStandIn := standsInFor(me.Name); {
	case isStandIn:
		err = x.remint(ctx, me)
	case x.OnlyFinish && !me.life.Pending:
		x.pass.Outcome = Untouched
		return nil
	default:
		err = x.rotate(ctx, me)
	}
	if err != nil {
		return err
	}
	return x.finish(ctx)
}

func (x *rotator) rotate(ctx context.Context, me identity) error {
	successor := x.bearer
	if !me.life.Pending {
		var err error
		successor, err = askForBearer(ctx, x.router, "/auth/rotate", ourTime())
		switch code := client.Code(err); {
		case code == "not_found":
			return x.remint(ctx, me)
		case code == "insufficient_scope":
			return fmt.Errorf("token %s may not rotate itself, as it is not renewable and lacks uapi:tokens:rw; "+
				`make one that may on the router, with "uapi token create --renewable"`, me.Name)
		case err != nil:
			return err
		}
	}
	// A bearer that was pending is stored again: the run that wrote it may have ended before that was durable.
	return x.moveTo(ctx, successor, func() error {
		if x.KeepOld {
			return nil
		}
		_, err := x.router.write(ctx, http.MethodPost, "/auth/rotate/commit", ourTime())
		return err
	})
}

func ourTime() []byte { return fmt.Appendf(nil, `{"now":%d}`, time.Now().Unix()) }

// moveTo proves a bearer, stores it, and only then calls retire.
func (x *rotator) moveTo(ctx context.Context, bearer string, retire func() error) error {
	binding := *x.pass.binding
	binding.Token = bearer
	router, err := x.fleet.Connect(&binding)
	if err != nil {
		return err
	}
	old, oldBearer := x.router, x.bearer
	defer old.Close()
	x.router = router
	if _, err := whoami(ctx, router); err != nil {
		return fmt.Errorf("the new bearer could not be proved, so the old one stays: %w", err)
	}
	if err := x.store(ctx, bearer); err != nil {
		return fmt.Errorf("the new bearer could not be stored, so the old one stays: %w", err)
	}
	err = retire()
	// Someone with a copy of the binding may have ended the new bearer, and not yet the old one.
	if client.Code(err) == "invalid_token" {
		if _, oldErr := whoami(ctx, old); oldErr == nil && x.store(ctx, oldBearer) == nil {
			return errors.New("the router has dropped the new bearer, so the old one stays; " +
				"is someone rotating a copy of this binding?")
		}
		return fmt.Errorf("someone else has revoked or rotated the token meanwhile; get its bearer from them: %w", err)
	}
	if err != nil {
		return fmt.Errorf("the new bearer is stored, but the old one may still work; rotate again: %w", err)
	}
	return nil
}

func (x *rotator) store(ctx context.Context, bearer string) error {
	err := x.File.Swap(ctx, x.pass.Host(), x.bearer, bindfile.Member{Name: "token", Value: bearer})
	if err == nil {
		x.bearer = bearer
	}
	return err
}

// finish replaces what the visit has noted of the old bearer.
func (x *rotator) finish(ctx context.Context) error {
	p := x.pass
	me, err := whoami(ctx, x.router)
	if err != nil {
		return fmt.Errorf("the new bearer is stored, but the router cannot be read since: %w", err)
	}
	p.Outcome, p.Warnings = Rotated, nil
	if me.life.Pending {
		p.Outcome = Stored
	}
	p.noteToken(me.life)
	if err := p.Status.saveUnlessChanged(ctx, p.state); err != nil {
		p.warn("its status was not saved: %v", err)
	}
	return nil
}

func whoami(ctx context.Context, router *Router) (me identity, _ error) {
	resp, err := router.Do(ctx, client.Request{Method: http.MethodGet, Path: "/auth/whoami"})
	if err != nil {
		return me, err
	}
	if json.Unmarshal(resp.Body, &me) != nil || me.Name == "" {
		return me, errors.New("the answer to /auth/whoami is not uapi's")
	}
	me.life = tokenlife.Read(resp.Header)
	return me, nil
}

func askForBearer(ctx context.Context, router *Router, path string, body []byte) (string, error) {
	resp, err := router.write(ctx, http.MethodPost, path, body)
	if err != nil {
		return "", err
	}
	var answer struct{ Bearer string }
	if json.Unmarshal(resp.Body, &answer) != nil || answer.Bearer == "" {
		return "", fmt.Errorf("the answer to %s has no bearer", path)
	}
	return answer.Bearer, nil
}

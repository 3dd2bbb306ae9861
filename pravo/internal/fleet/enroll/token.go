package enroll

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/installer"
)

// tokenName is the same in each run for one file of bindings. So a run finds the token that a killed one has
// left, and leaves those of other operators alone.
func tokenName(machine, bindings string) string {
	sum := sha256.Sum256([]byte(machine + "\n" + bindings))
	return fmt.Sprintf("pravo_%x", sum[:4])
}

func (r *run) token() installer.Token {
	return installer.Token{
		Name: r.tokenName, Scopes: []string{"*:rw"}, Lifetime: r.TokenLifetime, Renewable: r.TokenLifetime != 0,
	}
}

// newToken is for a binding that has no working one. It returns a bearer that has been seen to work on a way.
func (v *visit) newToken(ctx context.Context, w way, fingerprint string) (string, error) {
	v.step("making a token")
	// The binding's token may only look expired, to a clock that is ahead.
	if err := v.session.Survey.CanMake(v.token()); err != nil {
		return "", err
	}
	names, err := v.session.Tokens(ctx)
	if err != nil {
		return "", err
	}
	if slices.Contains(names, v.tokenName) {
		if err := v.session.RevokeToken(ctx, v.tokenName); err != nil {
			return "", err
		}
		v.did("revoked the earlier token %s", v.tokenName)
	}
	bearer, err := v.session.CreateToken(ctx, v.token())
	if err != nil {
		return "", err
	}
	v.did("made the token %s", v.tokenName)
	works, err := probe(ctx, w, fingerprint, bearer)
	if err == nil && !works {
		err = errors.New("the router refuses the token that it has just made; check its clock")
	}
	if err != nil {
		return "", errors.Join(err, v.dropToken(ctx))
	}
	return bearer, nil
}

// dropToken revokes a new token that no binding is going to have.
func (v *visit) dropToken(ctx context.Context) error {
	err := v.session.RevokeToken(context.WithoutCancel(ctx), v.tokenName)
	if err == nil {
		v.did("revoked it again")
	}
	return err
}

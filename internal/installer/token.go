package installer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Token is one to create.
type Token struct {
	Name   string
	Scopes []string
	// Lifetime is 0 for a token that never expires.
	Lifetime time.Duration
	// Renewable lets each rotation grant that lifetime again.
	Renewable bool
}

var (
	tokenName  = regexp.MustCompile(`^[A-Za-z0-9_]{1,64}$`)
	bearerText = regexp.MustCompile(`^[0-9a-f]{32,}$`)
)

// Check finds the faults that need no router. It leaves the scopes' meaning to the caller and the router.
func (t Token) Check() error {
	switch {
	case !tokenName.MatchString(t.Name):
		return errors.New("a token's name must be at most 64 letters, digits and _")
	case len(t.Scopes) == 0:
		return errors.New("a token needs a scope, such as firewall:rw or '*:ro'")
	case t.Lifetime != 0 && t.Lifetime < time.Minute:
		return errors.New("a token's lifetime must be at least a minute")
	case t.Renewable && t.Lifetime == 0:
		return errors.New("only a token that expires can be renewable")
	}
	return nil
}

// CanMake fails where CreateToken would refuse. Ask it before a token is revoked to make room.
func (s Survey) CanMake(t Token) error {
	if fault := s.clockFault(); fault != "" && t.Lifetime != 0 {
		return fmt.Errorf("%s, so a token would expire at the wrong time; set the clock, with "+
			`"date -u -s @%d" on the router or by NTP, or ask for a token that does not expire`, fault, time.Now().Unix())
	}
	return t.Check()
}

// Tokens returns the names of those that the router has.
func (s *Session) Tokens(ctx context.Context) ([]string, error) {
	out, _, err := s.run(ctx, command{script: "uapi token list"})
	if err != nil {
		return nil, fmt.Errorf("cannot list the tokens: %w", err)
	}
	var names []string
	for line := range strings.Lines(printable(out)) {
		if name, _, ok := strings.Cut(line, "\t"); ok {
			names = append(names, name)
		}
	}
	return names, nil
}

// tokenScript tries again while another writer has the file.
const tokenScript = `
for _ in 1 2 3 4 5; do
	uapi token "$@"
	code=$?
	[ $code = 75 ] || break
	sleep 1
done
exit $code`

// CreateToken returns the bearer. It fails if the name is taken.
func (s *Session) CreateToken(ctx context.Context, t Token) (string, error) {
	if err := s.Survey.CanMake(t); err != nil {
		return "", err
	}
	args := []string{"create", "--name=" + t.Name}
	for _, scope := range t.Scopes {
		args = append(args, "--scope="+scope)
	}
	if t.Lifetime != 0 {
		args = append(args, "--expires-in="+strconv.FormatInt(int64(t.Lifetime/time.Second), 10))
	}
	if t.Renewable {
		args = append(args, "--renewable")
	}
	out, _, err := s.run(ctx, command{script: tokenScript, args: args})
	if err != nil {
		return "", fmt.Errorf("cannot create the token %s: %w", t.Name, err)
	}
	bearer := lastLine(out)
	if !bearerText.MatchString(bearer) {
		return "", fmt.Errorf("the router printed no bearer for the token %s", t.Name)
	}
	return bearer, nil
}

// lastLine passes over what a login shell may print first.
func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

// RevokeToken fails if there is none of that name.
func (s *Session) RevokeToken(ctx context.Context, name string) error {
	if _, _, err := s.run(ctx, command{script: tokenScript, args: []string{"revoke", name}}); err != nil {
		return fmt.Errorf("cannot revoke the token %s: %w", name, err)
	}
	return nil
}

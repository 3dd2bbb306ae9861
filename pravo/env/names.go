package env

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/uapi/uapi/pravo/env/store"
)

// Prod is the environment that every organisation has.
const Prod = "prod"

const maxMessage = 4096

var (
	envName    = regexp.MustCompile(`^[a-z][a-z0-9_]{1,31}$`)
	orgName    = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	memberName = regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,63}$`)
	commitID   = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
	refName    = regexp.MustCompile(`^\w[\w./-]{0,199}$`)
)

func orgSpace(org string) string { return "org_" + org }

func envSpace(org, env string) string { return orgSpace(org) + "__" + env }

// CheckFounding refuses the names that Found would.
func CheckFounding(org, admin string) error {
	const form = "a lower-case letter, then letters, digits and single _, with none at its end"
	longest := store.MaxName - len(envSpace("", Prod))
	if !orgName.MatchString(org) || len(org) > longest {
		return Invalid.errorf("an organisation's id is %s; %d at most", form, longest)
	}
	return checkMemberName(admin)
}

func checkMemberName(name string) error {
	if !memberName.MatchString(name) {
		return Invalid.errorf("a member's name has up to 64 letters, digits, ., _, @ and -")
	}
	return nil
}

func checkEnvName(org, name string) error {
	const form = "a lower-case letter, then 1 to 31 letters, digits and _"
	longest := store.MaxName - len(envSpace(org, ""))
	switch {
	case !envName.MatchString(name):
		return Invalid.errorf("an environment's name is %s; not %q", form, name)
	case name == Prod || strings.HasPrefix(name, "pg_"):
		return Invalid.errorf("the name %s is reserved", name)
	case len(name) > longest:
		return Invalid.errorf(
			"in organisation %s an environment's name has at most %d characters, as its schema's has at most %d",
			org, longest, store.MaxName)
	}
	return nil
}

func checkRef(ref string) error {
	if !refName.MatchString(ref) || strings.Contains(ref, "..") {
		return Invalid.errorf("%q is not the name of a branch, a tag or a commit", ref)
	}
	return nil
}

// cleanMessage takes one as an editor or a shell leaves it.
func cleanMessage(text string) (string, error) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if text == "" {
		return "", Invalid.errorf("the message must not be blank")
	}
	forbidden := func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }
	if len(text) > maxMessage || strings.ContainsFunc(text, forbidden) {
		return "", Invalid.errorf("a message has at most %d bytes, and no control characters", maxMessage)
	}
	return text, nil
}

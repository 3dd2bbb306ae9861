package scopes_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/scopes"
)

var grammar = regexp.MustCompile(`^(\*|[a-z][a-z0-9_-]*)(:(\*|[a-z][a-z0-9_-]*))?:r[ow]$`)

// FuzzScopes takes the scopes of a token and of its minter, each separated by spaces.
func FuzzScopes(f *testing.F) {
	f.Add("firewall:rules:rw", "firewall:rw firewall:rules:ro")
	f.Add("*:rw", "*:rw uapi:tokens:ro")
	f.Add("*:*:ro raw:rw", "*:ro raw:*:rw")
	f.Add("a:*:rw *:b:ro", "a:rw *:b:rw c:ro")
	f.Add("rw :ro a::rw a:b:c:rw A:ro", "a*:ro a:RW 1:ro a:ro\n")
	f.Fuzz(func(t *testing.T, tokenText, minterText string) {
		token, minter := parseAll(t, tokenText), parseAll(t, minterText)
		excess, exceeds := token.Exceeds(minter)
		if exceeds && (!token.Allows(excess.Path, excess.Verb) || minter.Allows(excess.Path, excess.Verb)) {
			t.Fatalf("%v exceeds %v, but not by %v", token, minter, excess)
		}
		reversed := slices.Clone(token)
		slices.Reverse(reversed)
		for _, path := range pathsOf(slices.Concat(token, minter)) {
			if token.Allows(path, scopes.ReadWrite) && !token.Allows(path, scopes.Read) {
				t.Fatalf("%v may write %s but not read it", token, path)
			}
			for _, verb := range []scopes.Verb{scopes.Read, scopes.ReadWrite} {
				allowed := token.Allows(path, verb)
				if allowed && !exceeds && !minter.Allows(path, verb) {
					t.Fatalf("%v passes for no wider than %v, yet has %s:%s", token, minter, path, verb)
				}
				if allowed != reversed.Allows(path, verb) {
					t.Fatalf("the order of %v decides %s:%s", token, path, verb)
				}
			}
		}
	})
}

// parseAll keeps few scopes, because the checks are cubic in their number.
func parseAll(t *testing.T, texts string) (set scopes.Set) {
	for text := range strings.SplitSeq(texts, " ") {
		s, err := scopes.Parse(text)
		if (err == nil) != grammar.MatchString(text) || err == nil && s.String() != text {
			t.Fatalf("Parse(%q) = %v, %v", text, s, err)
		}
		if err == nil && len(set) < 6 {
			set = append(set, s)
		}
	}
	return set
}

// pathsOf pairs every segment that a set names, and one that no scope can.
func pathsOf(set scopes.Set) (paths []scopes.Path) {
	segments := []string{"OTHER"}
	for _, s := range set {
		segments = append(segments, strings.Split(strings.ReplaceAll(string(s.Path), "*", "OTHER"), ":")...)
	}
	segments = slices.Compact(slices.Sorted(slices.Values(segments)))
	for _, domain := range segments {
		paths = append(paths, scopes.Path(domain))
		for _, resource := range segments {
			paths = append(paths, scopes.Path(domain+":"+resource))
		}
	}
	return paths
}

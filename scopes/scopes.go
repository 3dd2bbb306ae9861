// Package scopes is the grammar of token scopes and the rule that matches them.
//
// It is pure, and does not know which resources exist.
package scopes

import (
	"fmt"
	"slices"
	"strings"
)

// A Verb is a level of access. ReadWrite includes Read.
type Verb string

// The verbs.
const (
	Read      Verb = "ro"
	ReadWrite Verb = "rw"
)

const wildcard = "*"

// A Path is a domain, or a domain and a resource: "system", "firewall:rules".
// In a scope, either segment may be "*".
type Path string

// ParsePath checks a path's syntax.
func ParsePath(text string) (Path, error) {
	domain, resource, deep := strings.Cut(text, ":")
	if !validSegment(domain) || deep && !validSegment(resource) {
		return "", fmt.Errorf("%q is not a scope path: write DOMAIN or DOMAIN:RESOURCE, in lower case", text)
	}
	return Path(text), nil
}

func validSegment(s string) bool {
	return s == wildcard ||
		s != "" && 'a' <= s[0] && s[0] <= 'z' && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// Split returns the segments. The resource of a bare domain is empty.
func (p Path) Split() (domain, resource string) {
	domain, resource, _ = strings.Cut(string(p), ":")
	return domain, resource
}

// Covers reports whether p, taken as a pattern, matches target.
func (p Path) Covers(target Path) bool {
	domain, resource := p.Split()
	targetDomain, targetResource := target.Split()
	if domain != wildcard && domain != targetDomain {
		return false
	}
	return resource == "" || targetResource != "" && (resource == wildcard || resource == targetResource)
}

// rank orders the patterns that match one path: deeper first, then more literal.
// A lone "*" has depth 0.
func (p Path) rank() int {
	if p == wildcard {
		return 0
	}
	depth := 1 + strings.Count(string(p), ":")
	return 3*depth - strings.Count(string(p), wildcard)
}

// A Scope grants a verb on a path. There is no deny: a deeper "ro" narrows a
// shallower "rw".
type Scope struct {
	Path Path
	Verb Verb
}

// Parse reads a scope such as "firewall:rules:rw".
func Parse(text string) (Scope, error) {
	at := strings.LastIndexByte(text, ':')
	verb := Verb(text[at+1:])
	path, err := ParsePath(text[:max(at, 0)])
	if err != nil || verb != Read && verb != ReadWrite {
		return Scope{}, fmt.Errorf("%q is not a scope: "+
			"write DOMAIN[:RESOURCE]:ro or DOMAIN[:RESOURCE]:rw, in lower case", text)
	}
	return Scope{path, verb}, nil
}

func (s Scope) String() string { return string(s.Path) + ":" + string(s.Verb) }

// Known reports whether the scope fits a path of its own length in tree. Every
// "raw:PACKAGE" is known.
func (s Scope) Known(tree []Path) bool {
	domain, resource := s.Path.Split()
	return domain == "raw" || slices.ContainsFunc(tree, func(p Path) bool {
		_, r := p.Split()
		return (r == "") == (resource == "") && s.Path.Covers(p)
	})
}

// A Set is the scopes of one token.
type Set []Scope

// Allows reports whether the best-ranked scope that covers path grants verb.
// Between equals, "rw" wins. With no match the answer is no.
func (set Set) Allows(path Path, verb Verb) bool {
	best, granted := -1, Verb("")
	for _, s := range set {
		if rank := s.Path.rank(); s.Path.Covers(path) && (rank > best || rank == best && s.Verb == ReadWrite) {
			best, granted = rank, s.Verb
		}
	}
	return granted == ReadWrite || granted == verb
}

// Missing returns, as scopes, the paths on which the set lacks verb.
func (set Set) Missing(paths []Path, verb Verb) []string {
	var missing []string
	for _, p := range paths {
		if s := (Scope{p, verb}).String(); !set.Allows(p, verb) && !slices.Contains(missing, s) {
			missing = append(missing, s)
		}
	}
	return missing
}

// Exceeds returns something that set allows and limit does not, if there is any. A
// wider wildcard counts, and so does one that lacks limit's read-only carve-outs.
func (set Set) Exceeds(limit Set) (Scope, bool) {
	// Paths that neither names are all alike, and "*" stands for them: only a wildcard matches it.
	domains := []string{wildcard}
	resources := []string{"", wildcard}
	for _, s := range slices.Concat(set, limit) {
		domain, resource := s.Path.Split()
		domains = append(domains, domain)
		resources = append(resources, resource)
	}
	slices.Sort(resources)
	resources = slices.Compact(resources)
	for _, domain := range slices.Compact(slices.Sorted(slices.Values(domains))) {
		for _, resource := range resources {
			path := Path(strings.TrimSuffix(domain+":"+resource, ":"))
			for _, verb := range [...]Verb{ReadWrite, Read} {
				if set.Allows(path, verb) && !limit.Allows(path, verb) {
					return Scope{path, verb}, true
				}
			}
		}
	}
	return Scope{}, false
}

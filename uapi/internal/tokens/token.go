// Package tokens owns API tokens: their sections in package uapi, which are those
// of the original uapi, the check of a bearer, and the "uapi token" command.
// It must not know HTTP.
package tokens

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/scopes"
)

const sectionType = "token"

// A Token is a stored token. The bearer itself is never stored.
type Token struct {
	Name   string
	Scopes []string
	// ExpiresAt is epoch seconds, or 0 for never.
	ExpiresAt int64
	// Lifetime is the seconds that it was given, or 0 if that is not known. Each rotation
	// grants them again if it is Renewable.
	Lifetime     int64
	Renewable    bool
	AllowedCIDRs []string
	// Rate and Burst override the global bucket if they are not 0.
	Rate, Burst int
	LastUse     Use

	// Granted is the scopes that parse.
	Granted    scopes.Set
	salt, hash string
	// successors are the hashes of the bearers of rotations that have begun.
	successors []string

	// presented is the hash of the bearer with which it was authenticated, and Pending means that this is a successor.
	presented string
	Pending   bool
}

// A Use is when and from where a token was used.
type Use struct {
	At int64
	IP string
}

// All returns the tokens of the store in file order.
func All(store *uci.Package) []*Token {
	var all []*Token
	for _, s := range store.OfType(sectionType) {
		t := &Token{
			Name:         s.Name,
			Scopes:       s.Values("scopes"),
			AllowedCIDRs: s.Values("allowed_cidrs"),
			Rate:         positive(s.Get("rate")),
			Burst:        positive(s.Get("burst")),
			LastUse:      Use{IP: s.Get("last_used_ip")},
			salt:         s.Get("salt"),
			hash:         s.Get("hash"),
			successors:   s.Values(successorsOption),
		}
		t.LastUse.At, _ = strconv.ParseInt(s.Get("last_used_at"), 10, 64)
		t.Lifetime, _ = strconv.ParseInt(s.Get("lifetime"), 10, 64)
		if text := s.Get("expires_at"); text != "" {
			// An expiry that cannot be read has passed.
			at, _ := strconv.ParseInt(text, 10, 64)
			t.ExpiresAt = max(at, 1)
		}
		t.Renewable = s.Get("renewable") == "1" && t.Lifetime > 0 && t.ExpiresAt != 0
		for _, text := range t.Scopes {
			if scope, err := scopes.Parse(text); err == nil {
				t.Granted = append(t.Granted, scope)
			}
		}
		all = append(all, t)
	}
	return all
}

// Named returns the token with a name, or nil.
func Named(all []*Token, name string) *Token {
	if i := slices.IndexFunc(all, func(t *Token) bool { return t.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func positive(text string) int {
	n, _ := strconv.Atoi(text)
	return max(n, 0)
}

// Identity differs from that of any earlier token of the same name.
func (t *Token) Identity() string { return t.Name + ":" + t.salt }

// Authenticate returns the token that bearer belongs to, if it may be used now
// and from that address. It takes the same time whichever token matches.
func Authenticate(all []*Token, bearer string, from netip.Addr, now int64) *Token {
	var found *Token
	for _, t := range all {
		if hash := digest(t.salt, bearer); t.has(hash) {
			found = t.as(hash)
		}
	}
	if found == nil || found.ExpiresAt != 0 && now >= found.ExpiresAt || !found.admits(from) {
		return nil
	}
	return found
}

// has reports whether a hash is that of one of t's bearers.
func (t *Token) has(hash string) bool {
	matches := subtle.ConstantTimeCompare([]byte(hash), []byte(t.hash))
	for _, successor := range t.successors {
		matches |= subtle.ConstantTimeCompare([]byte(hash), []byte(successor))
	}
	return matches == 1 && t.salt != ""
}

// as returns a copy of t for the holder of one of its bearers.
func (t *Token) as(hash string) *Token {
	held := *t
	held.presented, held.Pending = hash, hash != t.hash
	return &held
}

// Rotating reports whether t has a successor that is not committed.
func (t *Token) Rotating() bool { return len(t.successors) > 0 }

func digest(salt, bearer string) string {
	sum := sha256.Sum256([]byte(salt + ":" + bearer))
	return hex.EncodeToString(sum[:])
}

func (t *Token) admits(from netip.Addr) bool {
	return len(t.AllowedCIDRs) == 0 || slices.ContainsFunc(t.AllowedCIDRs, func(text string) bool {
		network, err := ParseCIDR(text)
		return err == nil && network.Contains(from.Unmap().WithZone(""))
	})
}

// ParseCIDR reads a source restriction.
func ParseCIDR(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not a CIDR such as 192.0.2.0/24 or 2001:db8::1/128", text)
	}
	return network, nil
}

// section returns t's stored form under a new bearer.
func (t *Token) section() (s *uci.Section, bearer string) {
	salt := randomHex(8)
	bearer = newBearer()
	s = &uci.Section{Type: sectionType, Name: t.Name}
	s.Set("salt", salt)
	s.Set("hash", digest(salt, bearer))
	s.SetList("scopes", t.Scopes)
	s.Set("expires_at", decimal(t.ExpiresAt))
	s.Set("lifetime", decimal(t.Lifetime))
	if t.Renewable {
		s.Set("renewable", "1")
	}
	s.SetList("allowed_cidrs", t.AllowedCIDRs)
	s.Set("rate", decimal(int64(t.Rate)))
	s.Set("burst", decimal(int64(t.Burst)))
	return s, bearer
}

// decimal spells 0, which means unset, as nothing.
func decimal(n int64) string { return strings.TrimPrefix(strconv.FormatInt(n, 10), "0") }

func newBearer() string { return randomHex(16) }

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	rand.Read(b)
	return hex.EncodeToString(b)
}

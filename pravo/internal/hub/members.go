package hub

import (
	"errors"
	"fmt"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

// A member is a router that has joined.
type member struct {
	versioned
	Key      string    `json:"key"`
	JoinedAt time.Time `json:"joined_at"`
	// HubKey is the one that it has last connected with.
	HubKey string `json:"hub_key"`
}

// An invitation stays after its use or its end, so that the next try is told which it was.
type invitation struct {
	versioned
	// Digest is that of its secret.
	Digest    string    `json:"digest"`
	HubKey    string    `json:"hub_key"`
	ExpiresAt time.Time `json:"expires_at"`
	Used      bool      `json:"used"`
}

func digestOf(secret string) string { return hubwire.Sum(secret, "invitation") }

func (i *invitation) open(now time.Time) bool { return i != nil && !i.Used && now.Before(i.ExpiresAt) }

// Invite lets one router join under a name until a time. It replaces any earlier invitation for that name,
// and the router that redeems it replaces any that has the name.
func (s *Store) Invite(name string, expiresAt time.Time) (made hubwire.Invitation, err error) {
	if err := checkName(name); err != nil {
		return made, err
	}
	err = s.locked(func() error {
		address, err := s.Address()
		if err != nil {
			return err
		}
		identities, err := s.identities()
		if err != nil {
			return err
		}
		made = hubwire.Invitation{Address: address, Name: name, HubKey: identities[0].Key, Secret: hubwire.NewSecret()}
		return save(s.file(invitationsDir, name), invitation{current, digestOf(made.Secret), made.HubKey, expiresAt, false})
	})
	return made, err
}

func denied(format string, args ...any) error {
	return &hubwire.Refusal{Code: hubwire.Denied, Text: fmt.Sprintf(format, args...)}
}

// redeem goes by the hub's clock alone.
func (s *Store) redeem(name, secret string, joining member) error {
	const advice = `get a new one with "pravo hub invite"`
	// It is judged before the lock is taken too, so that strangers cannot queue up for that.
	judge := func() (*invitation, error) {
		i, err := load[invitation](s.file(invitationsDir, name))
		switch {
		case err != nil:
			return nil, err
		case i == nil || !hubwire.Equal(i.Digest, digestOf(secret)):
			return nil, denied("the invitation is not known, or was revoked or replaced by a later one; %s", advice)
		case i.Used:
			return nil, denied("the invitation has been used already; %s", advice)
		case !i.open(joining.JoinedAt):
			return nil, denied("the invitation expired at %s; %s", i.ExpiresAt.UTC().Format(time.RFC3339), advice)
		}
		return i, nil
	}
	if _, err := judge(); err != nil {
		return err
	}
	return s.locked(func() error {
		i, err := judge()
		if err != nil {
			return err
		}
		// In this order, a crash can waste an invitation but cannot make it good twice.
		i.Used = true
		if err := save(s.file(invitationsDir, name), *i); err != nil {
			return err
		}
		return save(s.file(routersDir, name), joining)
	})
}

// member returns nil for a name that no router has.
func (s *Store) member(name string) (*member, error) { return load[member](s.file(routersDir, name)) }

// KeyOf returns the key of the router that has a name, or "".
func (s *Store) KeyOf(name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	m, err := s.member(name)
	if m == nil {
		return "", err
	}
	return m.Key, nil
}

func (s *Store) noteHubKey(name, hubKey string) error {
	return s.locked(func() error {
		m, err := s.member(name)
		if m == nil {
			return err
		}
		m.HubKey = hubKey
		return save(s.file(routersDir, name), *m)
	})
}

// RevokeRouter forgets a router, and any invitation for its name. A running hub ends its connections.
func (s *Store) RevokeRouter(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.announced(func() error {
		invited, invitationErr := remove(s.file(invitationsDir, name))
		joined, err := remove(s.file(routersDir, name))
		if err := errors.Join(invitationErr, err); err != nil || invited || joined {
			return err
		}
		return fmt.Errorf(`the hub has no router %s; see "pravo hub list"`, name)
	})
}

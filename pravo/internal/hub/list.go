package hub

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/pravo/internal/atomicfile"
)

const (
	statusFile = "status.json"
	// claimFile is held by the one hub that serves a store, and aliveFile only once its status is true.
	// A look at the second can then never keep a hub from starting.
	claimFile = "hub.lock"
	aliveFile = "status.lock"
)

// A State is how a name stands at a hub.
type State string

// The states.
const (
	Online  State = "online"
	Offline State = "offline"
	Invited State = "invited"
)

// A Sighting is what a hub has last seen of a router.
type Sighting struct {
	Online bool `json:"online"`
	// Since is when it came or went.
	Since  time.Time `json:"since,omitzero"`
	From   string    `json:"from,omitempty"`
	Daemon string    `json:"daemon,omitempty"`
	// Skew is the seconds by which its clock is ahead of the hub's. Its tokens expire by that clock.
	Skew int64 `json:"clock_skew"`
}

// A Listing is one name at a hub.
type Listing struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Sighting
	// InvitedUntil is set while an invitation for the name is open.
	InvitedUntil time.Time `json:"invited_until,omitzero"`
	// OldKey means that the router, or the invitation, has not been seen to know the hub's newest key.
	OldKey bool `json:"old_key"`
}

type status struct {
	versioned
	Routers map[string]Sighting `json:"routers"`
}

// sightings are as a hub has last written them, whether or not it still runs.
func (s *Store) sightings() map[string]Sighting {
	stored, _ := load[status](s.path(statusFile)) // it is not synced, and nothing depends on it
	if stored == nil || stored.Routers == nil {
		return map[string]Sighting{}
	}
	return stored.Routers
}

func (s *Store) saveSightings(all map[string]Sighting) error {
	data, err := json.Marshal(status{current, all})
	if err != nil {
		return err
	}
	draft, err := atomicfile.Prepare(s.path(statusFile), data, 0o600, atomicfile.Unsynced)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Commit()
}

// Running reports whether a hub serves the store.
func (s *Store) Running() bool {
	lock := flock.New(s.path(aliveFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// List returns the routers and the open invitations, by name.
func (s *Store) List(now time.Time) ([]Listing, error) {
	joined, joinedErr := s.names(routersDir)
	invited, invitedErr := s.names(invitationsDir)
	identities, err := s.identities()
	if err := errors.Join(joinedErr, invitedErr, err); err != nil {
		return nil, err
	}
	newest := identities[0].Key
	running := s.Running()
	sightings := s.sightings()
	all := []Listing{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(joined, invited...)))) {
		m, memberErr := s.member(name)
		i, err := load[invitation](s.file(invitationsDir, name))
		if err := errors.Join(memberErr, err); err != nil {
			return nil, err
		}
		l := Listing{Name: name, State: Invited}
		if m != nil {
			l = listMember(name, sightings[name], running)
			l.OldKey = m.HubKey != newest
		}
		if i.open(now) {
			l.InvitedUntil = i.ExpiresAt
			l.OldKey = l.OldKey || i.HubKey != newest
		}
		if m != nil || i.open(now) {
			all = append(all, l)
		}
	}
	return all, nil
}

func listMember(name string, seen Sighting, hubRuns bool) Listing {
	if !hubRuns {
		seen = seen.afterCrash()
	}
	if seen.Online {
		return Listing{Name: name, State: Online, Sighting: seen}
	}
	return Listing{Name: name, State: Offline, Sighting: seen}
}

// afterCrash is what remains true once the hub that has seen it is gone.
func (s Sighting) afterCrash() Sighting {
	if s.Online {
		s.Online, s.Since = false, time.Time{}
	}
	return s
}

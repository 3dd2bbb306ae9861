package hub

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

const settingsFile = "hub.json"

type settings struct {
	versioned
	// Address is what routers and operators dial.
	Address string `json:"address"`
	// Secrets are the hub's private keys, newest first.
	Secrets []string `json:"private_keys"`
}

func (s *Store) settings() (*settings, error) {
	stored, err := load[settings](s.path(settingsFile))
	if err == nil && (stored == nil || len(stored.Secrets) == 0) {
		err = fmt.Errorf(`no hub has run on %s; check --data, or start one with "pravo hub serve"`, filepath.Dir(s.dir))
	}
	return stored, err
}

// identities has the newest first.
func (s *Store) identities() (all []hubwire.Identity, _ error) {
	stored, err := s.settings()
	if err != nil {
		return nil, err
	}
	for _, secret := range stored.Secrets {
		identity, err := hubwire.NewIdentity(secret)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.path(settingsFile), err)
		}
		all = append(all, identity)
	}
	return all, nil
}

// Address returns what routers and operators dial.
func (s *Store) Address() (string, error) {
	stored, err := s.settings()
	if err != nil {
		return "", err
	}
	if stored.Address == "" {
		return "", errors.New("the hub does not know what routers should dial; start it with --address HOST:PORT")
	}
	return stored.Address, nil
}

func (s *Store) setAddress(address string) error {
	return s.locked(func() error {
		stored, err := s.settings()
		if err != nil || stored.Address == address {
			return err
		}
		stored.Address = address
		return save(s.path(settingsFile), *stored)
	})
}

// RotateKey gives the hub a new key. It keeps the old ones for the routers that have yet to learn it.
func (s *Store) RotateKey() error {
	return s.announced(func() error {
		stored, err := s.settings()
		if err != nil {
			return err
		}
		stored.Secrets = append([]string{hubwire.NewSecret()}, stored.Secrets...)
		return save(s.path(settingsFile), *stored)
	})
}

// RetireKeys deletes all keys but the newest, and returns how many. Without force, it refuses to shut anyone out.
func (s *Store) RetireKeys(force bool, now time.Time) (retired int, err error) {
	err = s.announced(func() error {
		stored, err := s.settings()
		if err != nil {
			return err
		}
		routers, err := s.List(now)
		if err != nil {
			return err
		}
		var behind []string
		for _, r := range routers {
			if r.OldKey {
				behind = append(behind, r.Name)
			}
		}
		if len(behind) > 0 && !force {
			return fmt.Errorf("%d of the routers and invitations know only an old key, such as %s; "+
				"wait until they have connected, or give --force, after which each must join again", len(behind), behind[0])
		}
		retired = len(stored.Secrets) - 1
		stored.Secrets = stored.Secrets[:1]
		return save(s.path(settingsFile), *stored)
	})
	return retired, err
}

package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/pravo/internal/atomicfile"
)

const storeFormat = 1

// A Store is what a hub keeps, in the folder "hub" of a data directory:
//
//	hub.json                 its address and its keys
//	routers/NAME.json        the key of each router
//	invitations/NAME.json    the latest invitation for each name
//	operators/NAME.json      the secret of each operator
//	status.json              who is connected; it may be lost
//	changed                  rewritten when a running hub must look at the others again
//
// They are plain files, so that commands can work on them while the hub runs.
type Store struct {
	dir string
	// mu keeps one process from spending a thread on each wait for the file lock.
	mu sync.Mutex
}

// The folders of a Store.
const (
	routersDir     = "routers"
	invitationsDir = "invitations"
	operatorsDir   = "operators"
)

// A versioned begins every stored record.
type versioned struct {
	Format int `json:"format"`
}

var current = versioned{storeFormat}

func (v versioned) version() int { return v.Format }

type record interface{ version() int }

// Open returns the store in a data directory on which a hub has run.
func Open(data string) (*Store, error) {
	s := &Store{dir: filepath.Join(data, "hub")}
	_, err := s.settings()
	return s, err
}

// Create is Open, but makes a store with a new key if there is none.
func Create(data string) (*Store, error) {
	s := &Store{dir: filepath.Join(data, "hub")}
	for _, folder := range []string{routersDir, invitationsDir, operatorsDir} {
		if err := os.MkdirAll(s.path(folder), 0o700); err != nil {
			return nil, err
		}
	}
	return s, s.locked(func() error {
		if stored, err := load[settings](s.path(settingsFile)); stored != nil || err != nil {
			return err
		}
		if names, _ := s.names(routersDir); len(names) > 0 {
			return fmt.Errorf("%s is missing, and no router would trust a new key; restore it", s.path(settingsFile))
		}
		if err := save(s.path(settingsFile), settings{current, "", []string{hubwire.NewSecret()}}); err != nil {
			return err
		}
		return atomicfile.SyncDir(data)
	})
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// file takes a name that hubwire.ValidName has passed.
func (s *Store) file(folder, name string) string { return filepath.Join(s.dir, folder, name+".json") }

func (s *Store) names(folder string) (names []string, _ error) {
	entries, err := os.ReadDir(s.path(folder))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && hubwire.ValidName(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// locked runs a change while no other does, in any process.
func (s *Store) locked(change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	lock := flock.New(s.path("store.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// announced is locked, for a change that a running hub must act on.
func (s *Store) announced(change func() error) error {
	if err := s.locked(change); err != nil {
		return err
	}
	return atomicfile.Write(s.path("changed"), []byte(hubwire.NewSecret()), 0o600)
}

// revision differs after each announced change.
func (s *Store) revision() string {
	text, _ := os.ReadFile(s.path("changed")) // absent before the first
	return string(text)
}

// load returns nil for an absent file.
func load[R record](name string) (*R, error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var r R
	if json.Unmarshal(data, &r) != nil || r.version() < 1 {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup", name)
	}
	if r.version() > storeFormat {
		return nil, fmt.Errorf("%s has format %d, which needs a later pravo", name, r.version())
	}
	return &r, nil
}

func save[R record](name string, r R) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.Write(name, append(data, '\n'), 0o600)
}

// remove reports whether there was such a file.
func remove(name string) (bool, error) {
	err := os.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, atomicfile.SyncDir(filepath.Dir(name))
}

func checkName(name string) error {
	if !hubwire.ValidName(name) {
		return errors.New("a name has at most 63 letters, digits and . _ -, and begins with a letter or a digit")
	}
	return nil
}

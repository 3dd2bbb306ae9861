package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
)

// What a Backend's methods can refuse with.
var (
	ErrNotFound = errors.New("no such key")
	// ErrConflict means that the key is not as the condition asked.
	ErrConflict = errors.New("the key has changed")
)

// A Version identifies what a key held when it was read or written.
type Version string

// A Backend stores bytes under keys such as "resources/web.json". Each call is
// atomic, and a write is durable when it returns. Reads create nothing.
type Backend interface {
	Get(ctx context.Context, key string) ([]byte, Version, error)
	Put(ctx context.Context, key string, data []byte) (Version, error)
	PutIfAbsent(ctx context.Context, key string, data []byte) (Version, error)
	ReplaceIf(ctx context.Context, key string, was Version, data []byte) (Version, error)
	// DeleteIf may succeed if the key is gone already.
	DeleteIf(ctx context.Context, key string, was Version) error
	Delete(ctx context.Context, key string) error
	// List returns the keys in a folder such as "resources/", sorted.
	List(ctx context.Context, folder string) ([]string, error)
}

// Settings say where a state is: in a directory, or with Backend "s3" in a bucket.
type Settings struct {
	Path      string `json:"path,omitempty"`
	Backend   string `json:"backend,omitempty"`
	Bucket    string `json:"bucket,omitempty"`
	Prefix    string `json:"prefix,omitempty"`
	Region    string `json:"region,omitempty"`
	Endpoint  string `json:"endpoint,omitempty"`
	PathStyle bool   `json:"path_style,omitempty"`
	Profile   string `json:"profile,omitempty"`
	AccessKey string `json:"access_key,omitempty"`
	SecretKey string `json:"secret_key,omitempty"`
	// SessionToken goes with temporary keys.
	SessionToken string `json:"session_token,omitempty"`
}

// Check refuses settings that mix the two backends.
func (s Settings) Check() error {
	switch {
	case s.Backend == "s3" && (s.Path != "" || s.Bucket == ""):
		return errors.New("an s3 state needs a bucket, and takes no path")
	case s.Backend == "s3" && s.SessionToken != "" && s.AccessKey == "":
		return errors.New("a session_token needs the access_key and secret_key that it was issued with")
	case s.Backend != "s3" && s != Settings{Path: s.Path}:
		return errors.New(`a state has either a path, or backend: "s3" with its settings`)
	}
	return nil
}

// Open opens the state. A relative path starts at dir.
func (s Settings) Open(ctx context.Context, dir string) (*State, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if s.Backend == "s3" {
		b, err := NewS3(ctx, s)
		if err != nil {
			return nil, err
		}
		return Open(ctx, b, "s3", "s3://"+s.Bucket+"/"+s.Prefix)
	}
	path := cmp.Or(s.Path, "pravo.state")
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return Open(ctx, NewDirectory(path), "local", path)
}

// Probe checks that a backend honours conditions. Without them, locks would not lock.
func Probe(ctx context.Context, b Backend) error {
	key := "probe-" + rand.Text()
	first, err := b.PutIfAbsent(ctx, key, []byte("1"))
	if err != nil {
		return err
	}
	defer b.Delete(ctx, key) //nolint:errcheck // Nothing reads a stray probe.
	if _, err := b.ReplaceIf(ctx, key, first, []byte("2")); err != nil {
		return err
	}
	_, create := b.PutIfAbsent(ctx, key, []byte("3"))
	_, replace := b.ReplaceIf(ctx, key, first, []byte("4"))
	remove := b.DeleteIf(ctx, key, first)
	return cmp.Or(
		wantConflict("If-None-Match", create),
		wantConflict("If-Match", replace),
		wantConflict("If-Match on a delete", remove),
	)
}

// wantConflict judges the answer to a request whose condition did not hold.
func wantConflict(condition string, err error) error {
	switch {
	case err == nil:
		return fmt.Errorf("the storage ignores %s, so it cannot hold a state safely", condition)
	case errors.Is(err, ErrConflict):
		return nil
	default:
		return err
	}
}

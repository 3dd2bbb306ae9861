package state

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// An Object is what a provider needs to know one of its resources again.
type Object struct {
	SchemaVersion int64           `json:"schema_version"`
	Attributes    json.RawMessage `json:"attributes"`
	Private       []byte          `json:"private,omitempty"`
	// Identity is absent unless the provider gives its objects one. IdentityVersion is that of its schema.
	Identity        json.RawMessage `json:"identity,omitempty"`
	IdentityVersion int64           `json:"identity_version,omitempty"`
}

// A Record is one resource or data source. Treat one that was read as immutable.
type Record struct {
	Addr string `json:"addr"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	Name string `json:"name"`
	// Provider is the source, ProviderKey the instance, and ProviderAddr the struct that declared it.
	Provider        string `json:"provider"`
	ProviderKey     string `json:"provider_key"`
	ProviderAddr    string `json:"provider_addr,omitempty"`
	ProviderVersion string `json:"provider_version"`
	Object
	// Tainted is set if the object came of a create that failed. It is replaced, and never updated.
	Tainted bool `json:"tainted,omitempty"`
	// Deposed are replaced objects that are still to be deleted.
	Deposed []Object `json:"deposed,omitempty"`
	// Sensitive names the attributes that text must not show.
	Sensitive    []string `json:"sensitive,omitempty"`
	Dependencies []string `json:"dependencies"`
	// ConfigHash is empty if the last apply did not finish.
	ConfigHash     string `json:"config_hash"`
	ProviderConfig string `json:"provider_config"`

	// Revision rises with every change but a refresh that found none. Generation is the
	// transaction that created the record, as revisions then start again.
	Revision   int    `json:"revision"`
	Generation string `json:"generation"`
	// DriftedAt and Gone are marks, which stay until an apply writes the record.
	DriftedAt time.Time `json:"drifted_at,omitzero"`
	Gone      bool      `json:"gone,omitempty"`
	// RefreshedAt is zero if the record must be read before it is believed.
	RefreshedAt time.Time `json:"refreshed_at,omitzero"`
	AppliedAt   time.Time `json:"applied_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at"`
	Txn         string    `json:"txn,omitempty"`

	version Version
}

// Marked reports whether a read has found the object changed or gone.
func (r *Record) Marked() bool { return r.Gone || !r.DriftedAt.IsZero() }

// Stamp returns zeros for a nil record.
func (r *Record) Stamp() (revision int, generation string) {
	if r == nil {
		return 0, ""
	}
	return r.Revision, r.Generation
}

func (r *Record) whole() bool {
	return r.Addr != "" && r.Type != "" && r.Provider != "" && len(r.Attributes) > 0 && r.Attributes[0] == '{'
}

func recordKey(addr string) string { return keyOf("resources/", addr, ".json") }

func (s *State) readRecord(ctx context.Context, key string) (*Record, error) {
	r, version, err := get[Record](ctx, s, key)
	if r == nil {
		return nil, err
	}
	if recordKey(r.Addr) != key || !r.whole() {
		return nil, &DamageError{s.Location, key, errors.New("it is not the record of that address")}
	}
	r.version = version
	return r, nil
}

// Record returns nil if there is none.
func (s *State) Record(ctx context.Context, addr string) (*Record, error) {
	return s.readRecord(ctx, recordKey(addr))
}

// Records returns them all, by address.
func (s *State) Records(ctx context.Context) (map[string]*Record, error) {
	read := func(key string) (*Record, error) { return s.readRecord(ctx, key) }
	all, err := gather(ctx, s, "resources/", ".json", read)
	records := make(map[string]*Record, len(all))
	for _, r := range all {
		records[r.Addr] = r
	}
	return records, err
}

// Save stores a record whose lock the caller holds, under the revision that it was read with.
func (s *State) Save(ctx context.Context, r *Record) error {
	if err := s.checkNotOvertaken(ctx, r, r); err != nil {
		return err
	}
	return s.writeRecord(ctx, r)
}

func (s *State) writeRecord(ctx context.Context, r *Record) (err error) {
	r.UpdatedAt = Now()
	r.version, err = put(ctx, s, recordKey(r.Addr), r)
	return err
}

// SaveRefreshed stores a changed copy of a record that was read, without its lock. It
// fails with ErrConflict if anyone has written the record since.
func (s *State) SaveRefreshed(ctx context.Context, r *Record) error {
	if err := s.prepare(ctx, ""); err != nil {
		return err
	}
	r.UpdatedAt = Now()
	version, err := s.Backend.ReplaceIf(ctx, recordKey(r.Addr), r.version, encode(r))
	if err == nil {
		r.version = version
	}
	return err
}

// Remove deletes a record whose lock the caller holds.
func (s *State) Remove(ctx context.Context, addr string) error {
	return s.Backend.Delete(ctx, recordKey(addr))
}

package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/uapi/uapi/pravo/state"
)

const (
	statusKey    = "fleet.json"
	statusFormat = 1
)

// A Status is what a host's state remembers of its passes.
type Status struct {
	Format int    `json:"format"`
	Host   string `json:"host"`
	// Revision, Manifest and Outcome are those of the last pass that could apply.
	Revision
	Manifest string    `json:"manifest"`
	Outcome  Outcome   `json:"outcome"`
	Error    string    `json:"error,omitempty"`
	At       time.Time `json:"at,omitzero"`
	// Drift is the resources that the last look found to differ from their manifest.
	Drift     []string  `json:"drift"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Unseen is Offline or Failed if the last look was.
	Unseen Outcome `json:"unseen,omitempty"`
	// Held is the manifest that was rolled back or failed its checks, and Suspects the resources that it changed.
	Held     string   `json:"held,omitempty"`
	Suspects []string `json:"suspects,omitempty"`
	// Seal sums up the instructions and the router's answers, as they were when a plan was last empty.
	Seal string `json:"seal,omitempty"`

	version state.Version
}

func readStatus(ctx context.Context, s *state.State, host string) (*Status, error) {
	status := &Status{Format: statusFormat, Host: host, Drift: []string{}}
	data, version, err := s.Backend.Get(ctx, statusKey)
	if errors.Is(err, state.ErrNotFound) {
		return status, nil
	} else if err == nil {
		err = json.Unmarshal(data, status)
	}
	if status.version = version; err == nil && status.Format > statusFormat {
		err = fmt.Errorf("it has format %d, and this pravo reads up to %d; upgrade pravo", status.Format, statusFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w", statusKey, s.Location, err)
	}
	return status, nil
}

// save with force is for an apply. A mere look gives way to whatever has been written since.
func (status *Status) save(ctx context.Context, s *state.State, force bool) error {
	data, err := json.MarshalIndent(status, "", "  ")
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	var version state.Version
	switch {
	case force:
		version, err = s.Backend.Put(ctx, statusKey, data)
	case status.version == "":
		version, err = s.Backend.PutIfAbsent(ctx, statusKey, data)
	default:
		version, err = s.Backend.ReplaceIf(ctx, statusKey, status.version, data)
	}
	if errors.Is(err, state.ErrConflict) {
		return nil
	}
	status.version = version
	return err
}

// Statuses asks no router.
func (f *Fleet) Statuses(ctx context.Context, hosts []*Host) ([]*Status, error) {
	all, errs := make([]*Status, len(hosts)), make([]error, len(hosts))
	parallel(len(hosts), observers, func(i int) {
		s, err := f.OpenState(ctx, hosts[i].Name)
		if err == nil {
			all[i], err = readStatus(ctx, s, hosts[i].Name)
		}
		if errs[i] = err; err == nil {
			all[i].Seal = ""
		}
	})
	return all, cmp.Or(append(errs, nil)...)
}

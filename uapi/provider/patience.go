package provider

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/resources"
)

// A configuration that names a zone as plain text gives Terraform no order between the zone and its rules. The
// router refuses the write that comes too early, so that write waits for the others of its run.

// stallTime is how long a run must have been idle before a refusal is final.
const stallTime = time.Second

// progress counts the writes of one run.
type progress struct{ active, done atomic.Int64 }

// patiently runs write, and again after each other write that succeeds, for as long as it clashes with a section.
func (r *router) patiently(ctx context.Context, write func() error) error {
	if r == nil {
		return write()
	}
	for {
		seen := r.progress.done.Load()
		r.progress.active.Add(1)
		err := write()
		if err == nil {
			r.progress.done.Add(1)
		}
		r.progress.active.Add(-1)
		clashes := slices.ContainsFunc(faultsOf(err), func(e resources.FieldError) bool {
			return e.Code == resources.Conflict
		})
		if !clashes || !r.progress.await(ctx, seen) {
			return err
		}
	}
}

// await reports whether more than seen writes have succeeded, or false once none is under way.
func (p *progress) await(ctx context.Context, seen int64) bool {
	idleSince := time.Now()
	for p.done.Load() == seen {
		if p.active.Load() > 0 {
			idleSince = time.Now()
		}
		if ctx.Err() != nil || time.Since(idleSince) > stallTime {
			return false
		}
		time.Sleep(stallTime / 20)
	}
	return true
}

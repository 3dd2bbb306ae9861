// Package enroll takes routers that only SSH reaches into a fleet. For each router it goes:
//
//	log in -> whose is it? -> install, and join -> prove the way -> token -> binding
//
// and then, for all that came through:
//
//	import -> Host and layer -> plan -> ledger
//
// It keeps no record of its own. Each step looks at what is there and does only what is missing, so a second run
// mends a router, and completes a run that was killed. It must not know of flags, nor how a result is shown.
package enroll

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/feed"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/fleet/bindfile"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/hub"
)

// A Job is what all routers of a run share.
type Job struct {
	// Dir is the fleet's, and Bindings is the path of their file, which need not exist.
	Dir, Bindings string
	// Open reads the fleet as its files are now.
	Open func() (*rollout.Fleet, error)

	Feed           *feed.Feed
	AllowDowngrade bool
	// Hub, unless nil, is joined by each router that is given no other way. Operator gets the vias.
	Hub      *hub.Store
	Operator string
	// Machine names this machine. With Bindings, it decides the name of the tokens.
	Machine string
	// TokenLifetime is that of a new token, and of each of its successors. With 0 they never expire.
	TokenLifetime time.Duration

	// TakeOver accepts a router or a name that is another's, and NoImport leaves a new host to the fleet's layers.
	TakeOver, NoImport bool
	// Unattended keeps ssh from asking anything.
	Unattended bool
	Parallel   int
	// Progress is told of each step, or with an outcome of a router's end, from many goroutines.
	Progress func(host, step string, outcome rollout.Outcome)
}

// The outcomes of a router that came through. One that did not is Failed, Offline or Skipped.
const (
	Enrolled  rollout.Outcome = "enrolled"
	Unchanged rollout.Outcome = "unchanged"
)

// A Result holds no secret.
type Result struct {
	rollout.Result
	// Way is where the binding leads, and Version that of the router's packages.
	Way     string `json:"way,omitempty"`
	Version string `json:"version,omitempty"`
	// Done has each thing that was changed, also before a failure.
	Done []string `json:"done"`
	// Pending counts the changes in the host's plan, which only an apply makes.
	Pending int `json:"pending"`
	// Secrets names those that the import refers to.
	Secrets []string `json:"secrets,omitempty"`
}

// OK reports whether the router is enrolled.
func (r Result) OK() bool { return r.Outcome == Enrolled || r.Outcome == Unchanged }

// A run is a Job under way.
type run struct {
	Job
	// before is the fleet as the run has found it.
	before    *rollout.Fleet
	bindings  *bindfile.File
	keepOut   func() error
	claims    *claims
	tokenName string
}

// An enrolment is one target on its way to a result. Its Outcome is empty until it has ended.
type enrolment struct {
	Target
	Result
	// managed means that the host has had a router's configuration before: this one's, or that of the one it replaces.
	managed bool
}

func (e *enrolment) did(format string, args ...any) {
	e.Done = append(e.Done, fmt.Sprintf(format, args...))
}

func (e *enrolment) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

func (e *enrolment) fail(err error) { e.Outcome, e.Error = rollout.Failed, err.Error() }

func unended(all []*enrolment) []*enrolment {
	return slices.DeleteFunc(slices.Clone(all), func(e *enrolment) bool { return e.Outcome != "" })
}

// Run returns a result for each target. It fails only before any router is touched.
func (j Job) Run(ctx context.Context, targets []Target) ([]Result, error) {
	before, err := j.Open()
	if err != nil {
		return nil, err
	}
	r := &run{
		Job: j, before: before, bindings: bindfile.New(j.Bindings), claims: newClaims(before, j.TakeOver),
		keepOut:   sync.OnceValue(func() error { return keepOutOfGit(j.Dir, j.Bindings) }),
		tokenName: tokenName(j.Machine, j.Bindings),
	}
	all, err := r.prepare(targets)
	if err != nil {
		return nil, err
	}
	rollout.InTurn(ctx, all, j.Parallel, math.MaxInt32, func(e *enrolment) bool {
		r.bindOrFail(ctx, e)
		return true
	})
	for _, stage := range []func(context.Context, []*enrolment) error{r.declare, r.converge} {
		if waiting := unended(all); len(waiting) > 0 && ctx.Err() == nil {
			failAll(waiting, stage(ctx, waiting))
		}
	}
	results := make([]Result, len(all))
	for i, e := range all {
		if e.Outcome == "" {
			e.Outcome = rollout.Skipped
		}
		results[i] = e.Result
	}
	return results, nil
}

func (r *run) bindOrFail(ctx context.Context, e *enrolment) {
	r.Progress(e.Name, "logging in", "")
	session, err := r.logIn(ctx, e.Target)
	if err == nil {
		err = r.bind(ctx, e, session)
		session.Close()
	}
	if err == nil {
		r.Progress(e.Name, "", rollout.Online)
		return
	}
	e.fail(err)
	if session == nil && via.Is(err, via.Unreachable) {
		e.Outcome = rollout.Offline
	}
	r.Progress(e.Name, "", e.Outcome)
}

// failAll passes over nil.
func failAll(all []*enrolment, err error) {
	if err == nil {
		return
	}
	for _, e := range unended(all) {
		e.fail(unfinished(err))
	}
}

// unfinished is for a failure after the binding is stored.
func unfinished(err error) error {
	return fmt.Errorf("%w\nThe router is installed and bound. Mend the cause, and run this again", err)
}

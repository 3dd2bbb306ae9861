//go:build e2e

package flash

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// atTheDeadline is not a row of the disk-error matrix, as no request is there to fail.
var atTheDeadline = operation{
	name: "restore at the deadline", prepare: changeThree, status: 200, effect: restoresIt,
	do: func(r *flashRouter, token string) rig.Answer {
		r.Expire(token)
		r.AwaitEnd(token, "deadline")
		// The outcome shows before the supervisor has tidied up; this waits for its lock.
		return r.Rollback(token)
	},
}

func TestE2EPowerCutAtEveryStep(t *testing.T) {
	f := newFirmware(t)
	var steps, images, secondCuts, secondImages atomic.Int64
	t.Cleanup(func() {
		t.Logf("in all: %d steps, %d images, %d second cuts, %d second images", steps.Load(), images.Load(), secondCuts.Load(), secondImages.Load())
	})
	for _, op := range slices.Concat(operations, []operation{atTheDeadline}, wideOperations()) {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			run := op.rehearse(t, f)
			first, second := newBench(f, run), newBench(f, run)
			first.like.temporaries = true
			recoverySteps := 0
			second.inspect = func(r *flashRouter, _ recovery, _ flash.Trace) { r.wantDiscarded(op, run.before) }
			first.inspect = func(r *flashRouter, got recovery, during flash.Trace) {
				r.wantDiscarded(op, run.before)
				if !op.wide {
					recoverySteps += len(during.Steps)
					second.survives(t, during.Cuts, got.again())
				}
				r.wantWritable()
			}
			first.survives(t, run.Cuts, op.unanswered())
			first.survives(t, run.answered, op.succeeded())

			t.Logf("%d steps, %d images, %d second cuts, %d second images", len(run.Steps), len(first.booted), recoverySteps, len(second.booted))
			steps.Add(int64(len(run.Steps)))
			images.Add(int64(len(first.booted)))
			secondCuts.Add(int64(recoverySteps))
			secondImages.Add(int64(len(second.booted)))
		})
	}
}

// wantDiscarded checks the copy of a package that a rollback says it has kept.
func (r *flashRouter) wantDiscarded(op operation, before configuration) {
	r.T.Helper()
	if op.effect != restoresIt {
		return
	}
	if windows := r.windows(); len(windows) > 0 && slices.Contains(windows[0].Discarded, "network") {
		kept := r.disk.Now()["/apply-confirm/discarded/network"]
		check.Equal(r.T, "the discarded network", flash.File{Mode: kept.Mode, Data: kept.Data}, before["/config/network"])
	}
}

// wantWritable checks that nothing left by a cut is in the way of the next write.
func (r *flashRouter) wantWritable() {
	r.T.Helper()
	if windows := r.windows(); len(windows) > 0 && windows[0].Phase == client.RolledBack {
		r.Rollback(windows[0].Token).OK() // its owner may not write until it shows that it knows
	}
	r.AddRule("next").OK()
}

// The daemon settles the journal by itself on a router that has no apply-confirm.
func TestE2EPowerCutWithoutApplyConfirm(t *testing.T) {
	f := newFirmware(t)
	run := operation{do: writeTwo, status: 207, effect: changesIt}.rehearse(t, f)
	like, seen := newBench(f, run).like, map[uint64]bool{}
	for _, cut := range run.Cuts {
		if sum := like.sum(cut.Image); !seen[sum] {
			seen[sum] = true
			func() {
				r := f.powerOn(t, cut.Image)
				defer r.scrap()
				r.serve()
				if now := r.configuration(); !now.is(run.after) {
					check.Equal(t, "configuration after a power cut "+cut.When, now, run.before)
				}
			}()
		}
	}
	t.Logf("%d steps, %d images", len(run.Steps), len(seen))
}

package client

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// An Outcome is how a run ended.
type Outcome struct {
	// Window is the router's last word. Unless it is Closed, the outcome is unknown.
	Window Window
	// Why is the reason that the run was not acked, if it was not.
	Why error
	// Unknown is what kept the outcome from being learnt, if something did.
	Unknown error
}

// Kept reports whether the changes stand.
func (o Outcome) Kept() bool { return o.Window.Phase == Committed }

// Ack keeps the changes, once nothing is down. If it cannot, it goes on as Rollback.
func (r *Run) Ack(ctx context.Context) Outcome {
	w, err := r.ackWhenHealthy(ctx)
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // that gave up the ack, not the wait for the outcome
	}
	if err != nil {
		return r.Rollback(ctx, err)
	}
	r.stopRenewing()
	return Outcome{Window: w}
}

func (r *Run) ackWhenHealthy(ctx context.Context) (Window, error) {
	ctx, stop := r.Within(ctx)
	defer stop()
	// The caller's checks may have taken minutes since the proof.
	w, err := r.awaitHealth(ctx)
	if err != nil {
		return w, err
	}
	r.sayWhatIsKept(w)
	// Repeating an ack whose answer was lost is safe.
	return r.reach(ctx, func(ctx context.Context) (Window, error) {
		return r.ask(ctx, r.guard.AckClient, (*Client).Ack, requestWait)
	})
}

// Rollback stops renewing, asks for the snapshot back, and keeps asking until the
// router says how the window ended. That can be "committed", if an ack came first.
// Call it only when no more changes will be sent: it also lifts the router's
// refusal of this token's writes.
func (r *Run) Rollback(ctx context.Context, why error) Outcome {
	r.stopRenewing()
	_, left := r.Window()
	ctx, cancel := context.WithTimeout(ctx, left+cmp.Or(r.guard.Wait, min(max(seconds(r.timeout), 10*time.Second), time.Minute)))
	defer cancel()
	var last error
	for waiting := false; ctx.Err() == nil; waiting = true {
		w, err := r.askAny(ctx, (*Client).Rollback, r.attemptWait())
		if Code(err) != "" {
			w, err = r.askAny(ctx, (*Client).Window, r.attemptWait())
		}
		if w, _ := r.Window(); w.Closed() {
			break
		}
		if err == nil {
			err = fmt.Errorf("the window is %s: %s", w.Phase, cmp.Or(w.Error, "its rollback has not ended"))
		}
		if ctx.Err() == nil || last == nil {
			last = err
		}
		if Code(err) == "not_found" {
			break
		}
		if !waiting {
			r.notify("waiting for the router to roll back")
		}
		sleep(ctx, 2*pollInterval)
	}
	switch w, _ := r.Window(); {
	case w.Phase == Committed:
		return Outcome{Window: w}
	case w.Phase == Abandoned:
		return Outcome{Window: w, Why: why, Unknown: fmt.Errorf("the window was abandoned: %s", w.Error)}
	case w.Closed():
		// If this is lost, the refusal ends by itself after five minutes.
		_, _ = r.askAny(ctx, (*Client).Rollback, r.attemptWait())
		return Outcome{Window: w, Why: why}
	default:
		return Outcome{Window: w, Why: why, Unknown: cmp.Or(last, ctx.Err())}
	}
}

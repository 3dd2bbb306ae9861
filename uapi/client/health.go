package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// probation is how long a service that was seen down must then run. procd starts one that
// loops again every few seconds, so whoever only waits for it is sure to see it running.
const probation = 5 * time.Second

// Health says whether what worked when a window was armed still works.
type Health struct {
	// Watched names all that the router looked at.
	Watched []string `json:"watched"`
	Down    []Outage `json:"down"`
}

// An Outage is one thing that worked at the arm, is still meant to, and does not.
type Outage struct {
	// Kind is "interface", "service" or "ssh".
	Kind string `json:"kind"`
	// Name is the interface's or the service's, or "ssh".
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

func (o Outage) String() string {
	if o.Kind == "ssh" {
		return "SSH is down (" + o.Detail + ")"
	}
	return fmt.Sprintf("%s %s is down (%s)", o.Kind, o.Name, o.Detail)
}

// An UnhealthyError is a window that ran out while something was down. It wraps ErrWindowLost.
type UnhealthyError struct{ Down []Outage }

func (e *UnhealthyError) Error() string { return "the window ended while " + describe(e.Down) }
func (e *UnhealthyError) Unwrap() error { return ErrWindowLost }

// Names are what Guard.AllowDown would have needed.
func (e *UnhealthyError) Names() []string {
	names := make([]string, len(e.Down))
	for i, outage := range e.Down {
		names[i] = outage.Name
	}
	return names
}

func describe(down []Outage) string {
	texts := make([]string, len(down))
	for i, outage := range down {
		texts[i] = outage.String()
	}
	return strings.Join(texts, ", and ")
}

// outages sorts what is down in a window into what keeps an ack out and what may stay down.
func (g Guard) outages(w Window) (blocking, allowed []Outage) {
	if w.Health == nil {
		return nil, nil
	}
	for _, outage := range w.Health.Down {
		byProgram := outage.Kind == "ssh" && slices.Contains(g.AllowDown, "dropbear")
		if byProgram || slices.Contains(g.AllowDown, outage.Name) {
			allowed = append(allowed, outage)
		} else {
			blocking = append(blocking, outage)
		}
	}
	return blocking, allowed
}

// awaitHealth returns the window once the network has settled and nothing is down, as
// seen over a new connection to the address that will take the ack. While something
// is down the window is not renewed, so the router rolls back by itself if it stays so.
func (r *Run) awaitHealth(ctx context.Context) (Window, error) {
	defer r.unhealthy.Store(false)
	// last is the latest outage. A service in it is not trusted again before probationEnd.
	var last []Outage
	var probationEnd time.Time
	var unproven string // as of the latest answer
	for {
		w, err := r.untilAnswered(ctx, func(ctx context.Context) (Window, error) {
			return r.ask(ctx, r.guard.AckClient, (*Client).Window, r.attemptWait())
		})
		switch {
		case err != nil && last != nil && r.alive.Err() != nil:
			return w, &UnhealthyError{last}
		case err != nil && unproven != "" && r.alive.Err() != nil:
			return w, fmt.Errorf("%w: %s", ErrWindowLost, unproven)
		case err != nil || !w.Live() || len(w.PendingReloads) > 0:
			return w, err
		}
		down, _ := r.guard.outages(w)
		if slices.ContainsFunc(down, func(o Outage) bool { return o.Kind != "interface" }) {
			probationEnd = time.Now().Add(probation)
		}
		if unproven == "" && w.Unproven != "" {
			r.notify("%s; waiting, and the router rolls back in %ds if that lasts", w.Unproven, w.Remaining)
		}
		unproven = w.Unproven
		healthy := down == nil && unproven == "" && !time.Now().Before(probationEnd)
		r.unhealthy.Store(!healthy)
		if healthy && w.Settling == 0 {
			return w, nil
		}
		if down != nil && !slices.Equal(down, last) {
			r.notify("%s; waiting, and the router rolls back in %ds if that lasts", describe(down), w.Remaining)
			last = down
		}
		sleep(ctx, pollInterval)
	}
}

// warnOfUnprovedHealth tells of what an ack is about to keep without its health being proved.
func (r *Run) warnOfUnprovedHealth(w Window) {
	if w.Live() && w.Health == nil && len(w.PendingReloads) == 0 {
		r.notify("warning: this router's uapi does not report health, so only the way in is proved; upgrade it")
	}
	if _, allowed := r.guard.outages(w); allowed != nil {
		r.notify("%s, which is allowed", describe(allowed))
	}
}

//go:build e2e

package flash

import (
	"hash/maphash"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
	"github.com/uapi/uapi/uapi/client"
)

// A promise is what a router may come back with after a power cut.
type promise struct {
	// old and changed allow a configuration, whole. Nothing allows a mixture.
	old, changed bool
	// outcome means that an arm was answered, so the history must tell how it ended.
	outcome bool
	// checkpoint means that the change can be undone.
	checkpoint bool
}

// A recovery is what a router came back with.
type recovery struct{ changed, outcome, checkpoint bool }

func (got recovery) keeps(p promise) bool {
	return (got.changed && p.changed || !got.changed && p.old) && (got.outcome || !p.outcome) && (got.checkpoint || !p.checkpoint)
}

// again is the promise for a cut during or after this recovery: it ends the same way.
func (got recovery) again() promise {
	return promise{old: !got.changed, changed: got.changed, outcome: got.outcome, checkpoint: got.checkpoint}
}

// A bench boots the images of one operation, and like ones only once.
type bench struct {
	firmware
	sound rehearsal
	// inspect, unless nil, sees each router that has been booted, and its recovery's trace.
	inspect func(r *flashRouter, got recovery, during flash.Trace)

	mu     sync.Mutex
	like   likeness
	booted map[uint64]recovery
	// undone holds the sums of the checkpoints that have been tried.
	undone map[uint64]bool
}

func newBench(f firmware, sound rehearsal) *bench {
	return &bench{
		firmware: f, sound: sound, booted: map[uint64]recovery{}, undone: map[uint64]bool{},
		like: likeness{seed: maphash.MakeSeed(), records: map[string]string{}},
	}
}

// survives checks that each cut keeps a promise.
func (b *bench) survives(t *testing.T, cuts []flash.Cut, p promise) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, cut := range cuts {
		sum := b.like.sum(cut.Image)
		got, ok := b.booted[sum]
		if !ok {
			got = b.boot(t, cut)
			b.booted[sum] = got
		}
		if !got.keeps(p) {
			t.Fatalf("power cut %s: came back with %+v, but the promise was %+v", cut.When, got, p)
		}
	}
}

// boot checks what must hold after any cut at all.
func (b *bench) boot(t *testing.T, cut flash.Cut) recovery {
	t.Helper()
	r := b.powerOn(t, cut.Image)
	defer r.scrap()
	defer func() {
		if t.Failed() {
			t.Logf("that was a boot from a power cut %s", cut.When)
		}
	}()
	during := r.disk.Watch(func() { r.Run("apply-confirm", "recover") })

	// The firewall and the network start now, before either daemon.
	want, now := configurationOf(b.sound.old), r.configuration().withoutSoftware()
	got := recovery{changed: !now.is(want.withoutSoftware())}
	if got.changed && !now.is(b.sound.after.withoutSoftware()) {
		t.Fatalf("the configuration is neither old nor new (-old +got):\n%s", cmp.Diff(want.withoutSoftware(), now))
	}
	if got.changed {
		want = b.sound.after
	} else {
		check.Equal(t, "directories", directoriesOf(r.disk.Now()), directoriesOf(b.sound.old))
	}

	r.serve()
	windows := r.windows()
	for i, w := range windows {
		want := client.RolledBack
		if got.changed && i == 0 || i >= len(windows)-b.sound.acked {
			want = client.Committed
		}
		check.Equal(t, "phase of the window", w.Phase, want)
	}
	got.outcome = len(windows) > b.sound.acked
	if r.removing() {
		r.supervise()
		r.awaitRemovals()
	}
	check.Equal(t, "configuration once the daemons are up", r.configuration(), want)
	for _, next := range r.cutsNow() {
		check.Equal(t, "configuration after one more cut "+next.When, configurationOf(next.Image).is(want), true)
	}
	got.checkpoint = b.checkCheckpoints(r, windows, got.changed)
	if b.inspect != nil {
		b.inspect(r, got, during)
	}
	return got
}

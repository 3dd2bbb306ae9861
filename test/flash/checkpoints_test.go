//go:build e2e

package flash

import (
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

const checkpointDir = "/apply-confirm.checkpoints"

func checkpoints(r *rig.Router) (tokens []string) {
	r.T.Helper()
	for _, c := range rig.Decode[[]client.Checkpoint](r.Get("/checkpoints").OK()) {
		tokens = append(tokens, c.Token)
	}
	return tokens
}

// checkCheckpoints wants each listed checkpoint to be whole, and that of an acked window. It reports
// whether the operation's own is among them, and may leave the router with that undone.
func (b *bench) checkCheckpoints(r *flashRouter, windows []client.Window, changed bool) (own bool) {
	r.T.Helper()
	listed := checkpoints(r.Router)
	for _, token := range listed {
		check.Equal(r.T, "phase of a checkpoint's window", r.Window(token).Phase, client.Committed)
	}
	if !changed {
		check.Equal(r.T, "number of checkpoints", len(listed), b.sound.acked)
	}
	if len(listed) == 0 {
		return false
	}
	own = changed && listed[0] == windows[0].Token

	files := r.disk.Now()
	maps.DeleteFunc(files, func(name string, _ flash.File) bool {
		ofListed := slices.ContainsFunc(listed, func(token string) bool { return strings.Contains(name, token) })
		return !guardable(name) && (!ofListed || !strings.HasPrefix(name, checkpointDir))
	})
	if sum := b.like.sum(files); !b.undone[sum] {
		b.undone[sum] = true
		b.tryUndo(r, listed, changed, own)
	}
	return own
}

func (b *bench) tryUndo(r *flashRouter, listed []string, changed, own bool) {
	r.T.Helper()
	r.supervise()
	undoneAlready := changed && b.sound.acked > 0
	if undoneAlready && (!own || len(listed) > 1) {
		// An undo says this only once it has verified all of the checkpoint's files.
		refusal := undo(r, listed[len(listed)-1]).Refused(409, "conflict")
		check.Contains(r.T, refusal.Message, "nothing is left to undo")
	}
	if undoneAlready && !own {
		return
	}
	want := configurationOf(b.image)
	if undoneAlready {
		want = configurationOf(b.sound.old).withoutSoftware() // no undo installs a package
	}
	r.Ack(loadUndo(r, listed[0])).OK()
	check.Equal(r.T, "configuration after an undo", r.configuration(), want)
}

package test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

// jumpyPrograms builds both router programs with a wall clock that setWall moves.
func jumpyPrograms(t *testing.T) (dir string) {
	dir = t.TempDir()
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", dir+"/uapi", "./internal/jumpy")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	exits(t, 0, build)
	must(t, os.Link(dir+"/uapi", dir+"/apply-confirm"))
	return dir
}

// setWall moves the programs' wall clock. The kernel's stays, so files are aged by as
// much instead: to code that compares them with time.Now, that is the same jump.
func (r *router) setWall(to time.Time) {
	r.t.Helper()
	jump := time.Until(to)
	r.write("/sandbox/wall", fmt.Sprint(int64(jump/time.Second)))
	aged := time.Now().Add(-jump)
	for _, dir := range []string{"/etc", "/var"} {
		must(r.t, filepath.WalkDir(r.Path(dir), func(name string, _ fs.DirEntry, err error) error {
			if err == nil {
				err = os.Chtimes(name, aged, aged)
			}
			if errors.Is(err, fs.ErrNotExist) { // a link into the router, or a file that has just gone
				return nil
			}
			return err
		}))
	}
}

func TestWallClockJumpsDoNotMoveADeadline(t *testing.T) {
	t.Parallel()
	programs := jumpyPrograms(t)
	epoch, future := time.Unix(60, 0), time.Now().AddDate(10, 0, 0)
	for name, jump := range map[string]struct{ from, to time.Time }{"forward": {epoch, future}, "back": {future, epoch}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRouter(t)
			r.Bin = programs
			r.setWall(jump.from)
			r.start()

			acked := r.arm(`"resources":["firewall"],"timeout":600`)
			r.addRule("kept").ok()
			r.setWall(jump.to)
			r.awaitLook()
			if w := r.window(acked); w.Remaining < 1 || w.Remaining > 600 {
				t.Fatalf("%d of 600 seconds are left after the jump", w.Remaining)
			}
			r.renew(acked, 600).ok()
			r.ack(acked).ok()
			w := r.awaitEnd(acked, "committed")
			equal(t, "years of the arm and the ack", []int{time.Unix(w.ArmedAt, 0).Year(), time.Unix(w.ClosedAt, 0).Year()}, []int{jump.from.Year(), jump.to.Year()})

			r.setWall(jump.from)
			before, expired := r.files(), r.arm(`"resources":["firewall"],"timeout":600`)
			r.addRule("undone").ok()
			r.renew(expired, 3).ok()
			r.setWall(jump.to)
			r.awaitEnd(expired, "deadline")
			r.wantFiles(before)
			contains(t, r.file("firewall"), "'kept'")

			r.setWall(jump.from)
			r.addRule("unguarded").refused(409, "confirm_window_closed")
			var order []string
			for _, w := range decode[[]client.Window](r.get("/confirm").ok()) {
				order = append(order, w.Token)
			}
			equal(t, "history", order, []string{expired, acked})
		})
	}
}

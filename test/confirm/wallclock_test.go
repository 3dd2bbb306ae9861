package confirm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// jumpyPrograms builds both router programs with a wall clock that setWall moves.
func jumpyPrograms(t *testing.T) (dir string) {
	dir = t.TempDir()
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", dir+"/uapi", "../internal/jumpy")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	check.Exits(t, 0, build)
	check.Must(t, os.Link(dir+"/uapi", dir+"/apply-confirm"))
	return dir
}

// setWall moves the programs' wall clock. The kernel's stays, so files are aged by as
// much instead: to code that compares them with time.Now, that is the same jump.
func setWall(r *rig.Router, to time.Time) {
	r.T.Helper()
	jump := time.Until(to)
	r.Write("/sandbox/wall", fmt.Sprint(int64(jump/time.Second)))
	aged := time.Now().Add(-jump)
	for _, dir := range []string{"/etc", "/var"} {
		check.Must(r.T, filepath.WalkDir(r.Path(dir), func(name string, _ fs.DirEntry, err error) error {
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
			r := rig.NewRouter(t)
			r.Bin = programs
			setWall(r, jump.from)
			r.Start()

			acked := r.Arm(`"resources":["firewall"],"timeout":600`)
			r.AddRule("kept").OK()
			setWall(r, jump.to)
			awaitLook(r)
			if w := r.Window(acked); w.Remaining < 1 || w.Remaining > 600 {
				t.Fatalf("%d of 600 seconds are left after the jump", w.Remaining)
			}
			r.Renew(acked, 600).OK()
			r.Ack(acked).OK()
			w := r.AwaitEnd(acked, "committed")
			check.Equal(t, "years of the arm and the ack", []int{time.Unix(w.ArmedAt, 0).Year(), time.Unix(w.ClosedAt, 0).Year()}, []int{jump.from.Year(), jump.to.Year()})

			setWall(r, jump.from)
			before, expired := r.Files(), r.Arm(`"resources":["firewall"],"timeout":600`)
			r.AddRule("undone").OK()
			r.Renew(expired, 3).OK()
			setWall(r, jump.to)
			r.AwaitEnd(expired, "deadline")
			r.WantFiles(before)
			check.Contains(t, r.File("firewall"), "'kept'")

			setWall(r, jump.from)
			r.AddRule("unguarded").Refused(409, "confirm_window_closed")
			var order []string
			for _, w := range rig.Decode[[]client.Window](r.Get("/confirm").OK()) {
				order = append(order, w.Token)
			}
			check.Equal(t, "history", order, []string{expired, acked})
		})
	}
}

package applyconfirm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/openwrt"
)

const (
	demoFile = "/etc/config/demo"
	before   = "config demo\n\toption value 'before'\n"
	after    = "config demo\n\toption value 'after'\n"
)

// A router has a clock that only the test moves. Its supervisor beats and never acts,
// so what happens at a deadline is the doing of the command under test.
type router struct {
	t     *testing.T
	store *Store
	now   openwrt.Instant
	beats *heartbeat
}

func newRouter(t *testing.T) *router {
	t.Helper()
	t.Parallel()
	root, err := openwrt.NewRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &router{t: t, now: openwrt.Instant{Wall: 1718900000, Uptime: time.Hour, Boot: "first"}}
	r.store = NewStore(root, func() openwrt.Instant { return r.now })
	r.write(demoFile, before)
	r.supervise()
	return r
}

func (r *router) supervise() {
	r.t.Helper()
	beats, err := r.store.startHeartbeat()
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(beats.stop)
	r.beats = beats
	r.pass(0)
}

func (r *router) pass(d time.Duration) {
	r.now.Uptime += d
	r.beats.beat(r.now)
}

// reboot loses all that was in RAM.
func (r *router) reboot() {
	r.t.Helper()
	if err := os.RemoveAll(r.store.root.Path("/var")); err != nil {
		r.t.Fatal(err)
	}
	r.now.Uptime = time.Minute
	r.now.Boot = "second"
	r.supervise()
}

func (r *router) write(name, text string) {
	r.t.Helper()
	path := r.store.root.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	// A snapshot may be a link to the file, so this replaces it, as uci does.
	if err := r.store.root.WriteFile(name, openwrt.NewFile([]byte(text), 0o600)); err != nil {
		r.t.Fatal(err)
	}
}

// run runs a command that must end with code, and returns its output and its complaints.
func (r *router) run(code int, args ...string) (stdout, stderr string) {
	r.t.Helper()
	var out, complaints strings.Builder
	process := Process{Root: r.store.root, Clock: r.store.clock, Stdout: &out, Stderr: &complaints}
	if got := Main(r.t.Context(), args, process); got != code {
		r.t.Fatalf("%v: exit code %d, want %d: %s", args, got, code, &complaints)
	}
	return strings.TrimSpace(out.String()), complaints.String()
}

// change arms a window and then changes its package. It returns the token.
func (r *router) change(flags ...string) string {
	r.t.Helper()
	token, _ := r.run(0, append([]string{"stage", "--package", "demo"}, flags...)...)
	r.write(demoFile, after)
	return token
}

func (r *router) window(token string) *Window {
	r.t.Helper()
	w, err := r.store.Find(token)
	if w == nil {
		r.t.Fatalf("there is no window %s: %v", token, err)
	}
	return w
}

// want checks the record and the file together, since neither may say more than the other.
func (r *router) want(token string, phase Phase, cause Cause, content string) {
	r.t.Helper()
	if w := r.window(token); w.Phase != phase || w.Cause != cause {
		r.t.Errorf("the window is %s (cause %q), want %s (cause %q)", w.Phase, w.Cause, phase, cause)
	}
	if got, err := os.ReadFile(r.store.root.Path(demoFile)); string(got) != content {
		r.t.Errorf("the file holds %q (%v), want %q", got, err, content)
	}
}

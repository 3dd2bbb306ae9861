//go:build e2e

package flash

import (
	"errors"
	"hash/maphash"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sandbox"
	"github.com/uapi/uapi/uapi/client"
)

// A firmware is /etc on a router that has a token and a certificate, and has never
// had a write or a window.
type firmware struct {
	image               flash.Image
	bearer, fingerprint string
}

func newFirmware(t *testing.T) firmware {
	t.Helper()
	check.NeedRoot(t)
	if _, err := os.Stat("/dev/fuse"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	r := rig.NewRouter(t)
	furnish(r)
	r.Start()
	r.AppendTo("uapi", "\nconfig confirm\n\toption settle 0\n")
	// A token's first use is written in the background, and would mix with the steps under test.
	r.Get("/confirm").OK()
	check.Eventually(t, "the token's use to be stored", func() bool { return strings.Contains(r.File("uapi"), "last_used_at") })
	r.Stop()
	r.Remove("/etc/uapi/journal")
	image, err := flash.Load(r.Path("/etc"))
	check.Must(t, err)
	return firmware{image, r.Bearer, r.Fingerprint}
}

// A flashRouter has its /etc on a flash.Disk, and the rest in RAM.
type flashRouter struct {
	*rig.Router
	disk *flash.Disk
	// scrap stops and removes it. There are too many to keep until the test ends.
	scrap func()
}

// powerOn starts nothing.
func (f firmware) powerOn(t *testing.T, image flash.Image) *flashRouter {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "uapi-flash-") //nolint:usetesting // Thousands of boots need RAM, not the disk.
	check.Must(t, err)
	r := &rig.Router{Router: &sandbox.Router{Dir: dir, Bin: rig.Bin, Fingerprint: f.fingerprint}, T: t}
	r.Caller = r.Bearing(f.bearer)
	for _, name := range []string{"/etc", "/sandbox", "/tmp", "/var"} {
		check.Must(t, os.Mkdir(r.Path(name), 0o755))
	}
	r.Write("/bin/passwd", passwd)
	r.Write("/usr/bin/apk", apk)
	disk, err := flash.Mount(r.Path("/etc"), image)
	if err != nil {
		t.Fatal(errors.Join(err, os.RemoveAll(dir)))
	}
	return &flashRouter{r, disk, func() {
		r.Stop()
		check.Must(t, disk.Unmount())
		check.Must(t, os.RemoveAll(dir))
	}}
}

// serve takes new ports: another router may have been given the old ones.
func (r *flashRouter) serve() {
	r.T.Helper()
	r.Endpoint, r.PlainEndpoint = "", ""
	check.Must(r.T, r.StartAPI())
	r.Base = r.PlainEndpoint
}

// supervise starts the supervisor, unless that has been done.
func (r *flashRouter) supervise() {
	r.T.Helper()
	if r.Supervisor == nil {
		check.Must(r.T, r.StartSupervisor())
	}
}

func (r *flashRouter) startBoth() {
	r.T.Helper()
	check.Must(r.T, r.StartSupervisor())
	r.serve()
}

func (r *flashRouter) windows() []client.Window {
	r.T.Helper()
	return rig.Decode[[]client.Window](r.Get("/confirm").OK())
}

var (
	windowToken = regexp.MustCompile(`ac_\d+_[0-9a-f]{8}`)
	// incidental is what differs between two records of the same event.
	incidental = regexp.MustCompile(`ac_\d+_[0-9a-f]{8}|"(wall|acked_at|\w+_ns)":\d+|"(error|no_checkpoint)":"(\\.|[^"\\])*"`)
)

// A likeness gives the same sum to images that differ only in tokens, times and messages.
type likeness struct {
	seed maphash.Seed
	// temporaries makes leftover temporary files count, by name.
	temporaries bool
	// records saves matching incidental against the same text thousands of times.
	records map[string]string
}

func (l likeness) sum(image flash.Image) (sum uint64) {
	for name, f := range image {
		switch {
		case temporary(name) && !l.temporaries:
			continue
		case temporary(name):
			f.Data = ""
		case strings.HasPrefix(name, "/apply-confirm") && strings.HasPrefix(f.Data, "{"):
			if _, ok := l.records[f.Data]; !ok {
				l.records[f.Data] = incidental.ReplaceAllString(f.Data, "")
			}
			f.Data = l.records[f.Data]
		}
		sum += maphash.Comparable(l.seed, [3]string{anyToken(name), f.Mode.String(), f.Data})
	}
	return sum
}

func anyToken(name string) string {
	if !strings.Contains(name, "ac_") {
		return name
	}
	return windowToken.ReplaceAllString(name, "TOKEN")
}

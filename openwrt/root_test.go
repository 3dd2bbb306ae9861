package openwrt

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRoot takes files as name, content, name, content.
func newRoot(t *testing.T, files ...string) Root {
	t.Helper()
	r, err := NewRoot(t.TempDir())
	must(t, err)
	for i := 0; i < len(files); i += 2 {
		must(t, os.MkdirAll(filepath.Dir(r.Path(files[i])), 0o755))
		must(t, os.WriteFile(r.Path(files[i]), []byte(files[i+1]), 0o640))
	}
	return r
}

func wantContent(t *testing.T, r Root, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(r.Path(name)); err != nil || string(got) != want {
		t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	r := newRoot(t, "/data/network", "old", "/etc/config/other", "")
	must(t, os.Symlink("/data/network", r.Path("/etc/config/network")))
	must(t, r.WriteFile("/etc/config/network", NewFile([]byte("new"), 0o600)))
	wantContent(t, r, "/data/network", "new")
	if target, err := os.Readlink(r.Path("/etc/config/network")); target != "/data/network" {
		t.Errorf("the link is gone: %v", err)
	}
	if got := r.Path("/../../etc/passwd"); got != r.dir+"/etc/passwd" {
		t.Errorf("Path gave %s", got)
	}
	if program, found := r.program("sh"); found {
		t.Errorf("found the host's %s", program)
	}
}

func TestInRAM(t *testing.T) {
	const common = "/dev/root /rom squashfs ro 0 0\ntmpfs /tmp tmpfs rw 0 0\n"
	const flash = common + "/dev/mtdblock6 /overlay jffs2 rw 0 0\n" +
		"overlayfs:/overlay / overlay rw,lowerdir=/,upperdir=/overlay/upper,workdir=/overlay/work 0 0\n"
	const noOverlay = common + "tmpfs /tmp/root tmpfs rw 0 0\n" +
		"overlayfs:/tmp/root / overlay rw,lowerdir=/,upperdir=/tmp/root/upper,workdir=/tmp/root/work 0 0\n"
	for _, c := range []struct {
		mounts, dir string
		want        bool
	}{
		{flash, "/etc/apply-confirm", false},
		{flash, "/tmp/lib/state", true},
		{flash, "/tmpx", false},
		{noOverlay, "/etc/apply-confirm", true},
		{"rootfs / rootfs rw 0 0\n", "/etc", true},
		{"rootfs / rootfs rw 0 0\n/dev/sda2 / ext4 rw 0 0\n", "/etc", false},
	} {
		if got := inRAM(c.mounts, c.dir); got != c.want {
			t.Errorf("inRAM(%s) = %v with\n%s", c.dir, got, c.mounts)
		}
	}
}

package openwrt

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// These tests play libuci's part, step by step.

func openAsUci(t *testing.T, r Root) *os.File {
	t.Helper()
	fd, err := os.OpenFile(r.Path("/etc/config/p"), os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { fd.Close() })
	return fd
}

func TestOpenConfigWaitsForLibuci(t *testing.T) {
	r := newRoot(t, "/etc/config/p", "old")
	must(t, unix.Flock(int(openAsUci(t, r).Fd()), unix.LOCK_SH))
	if _, err := r.OpenConfig(briefly(t), "p"); !errors.Is(err, ErrBusy) {
		t.Fatalf("got %v, want ErrBusy", err)
	}
}

func TestOpenConfigWaitsForACommitThatHasUnlockedButNotRenamed(t *testing.T) {
	r := newRoot(t, "/etc/config/p", "old", "/etc/config/.p.uci-AbCdEf", "theirs")
	time.AfterFunc(30*time.Millisecond, func() {
		_ = os.Rename(r.Path("/etc/config/.p.uci-AbCdEf"), r.Path("/etc/config/p"))
	})
	c, err := r.OpenConfig(t.Context(), "p")
	must(t, err)
	defer c.Close()
	if f, err := c.Read(); err != nil || string(f.Data) != "theirs" {
		t.Fatalf("read %+v, %v", f, err)
	}
}

func TestOpenConfigOutwaitsACrashedCommit(t *testing.T) {
	c, err := newRoot(t, "/etc/config/p", "old", "/etc/config/.p.uci-AbCdEf", "").OpenConfig(t.Context(), "p")
	must(t, err)
	c.Close()
}

func TestWaitingCommitBuildsOnOurContent(t *testing.T) {
	for _, linked := range []bool{false, true} {
		r := newRoot(t, "/etc/config/p", "old and long")
		want := "ours"
		if linked {
			want = "old and long" // the backup must not change
			must(t, os.Link(r.Path("/etc/config/p"), r.Path("/backup")))
		}
		c, err := r.OpenConfig(t.Context(), "p")
		must(t, err)
		waiter := openAsUci(t, r)
		must(t, c.Replace(NewFile([]byte("ours"), 0o600), nil))
		if unix.Flock(int(waiter.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			t.Fatal("the lock was let go before Close")
		}
		c.Close()
		if got, _ := io.ReadAll(waiter); string(got) != want {
			t.Errorf("linked %v: the waiter reads %q, want %q", linked, got, want)
		}
	}
}

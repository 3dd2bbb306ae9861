//go:build e2e

package flash

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// A cramped router has a small tmpfs on /etc, for its flash, and another on /var.
type cramped struct {
	*rig.Router
	// holder keeps the mounts in a namespace. It ends with its input, so that not even
	// a killed test leaves one behind.
	holder *exec.Cmd
}

func newCramped(t *testing.T) *cramped {
	t.Parallel()
	check.Need(t, "nsenter", "mount")
	check.NeedRoot(t)
	holder := exec.Command("cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	input, err := holder.StdinPipe()
	check.Must(t, err)
	check.Must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })

	c := &cramped{rig.NewRouter(t), holder}
	c.inNamespace(`mv etc etc.seed && mkdir etc && mount -t tmpfs -o size=1m flash etc && cp -a etc.seed/. etc && mount -t tmpfs -o size=256k ram var`)
	c.Dir = c.namespaceRoot() + c.Dir
	c.Start()
	return c
}

func (c *cramped) namespaceRoot() string { return fmt.Sprintf("/proc/%d/root", c.holder.Process.Pid) }

func (c *cramped) inNamespace(script string) {
	c.T.Helper()
	dir := strings.TrimPrefix(c.Dir, c.namespaceRoot())
	check.Exits(c.T, 0, exec.Command("nsenter", "-t", strconv.Itoa(c.holder.Process.Pid), "-m", "sh", "-c", `cd "$1" && `+script, "-", dir))
}

// fill takes every free block of the file system that dir is on.
func (c *cramped) fill(dir string) (free func()) {
	c.T.Helper()
	if err := os.WriteFile(c.Path(dir+"/filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		c.T.Fatalf("filling %s: %v", dir, err)
	}
	return func() { c.Remove(dir + "/filler") }
}

// fillBut leaves so many blocks of the flash free.
func (c *cramped) fillBut(blocks int) (free func()) {
	c.T.Helper()
	free = c.fill("/etc")
	check.Must(c.T, os.Truncate(c.Path("/etc/filler"), int64(len(c.Read("/etc/filler"))-blocks*os.Getpagesize())))
	return free
}

// freeze makes the flash read-only, as the kernel does after an I/O error.
func (c *cramped) freeze() (thaw func()) {
	c.T.Helper()
	c.inNamespace("mount -o remount,ro etc")
	return func() { c.inNamespace("mount -o remount,rw etc") }
}

// onBadFlash runs a test on flash that spoil makes full, and on flash that it makes read-only.
func onBadFlash(t *testing.T, test func(c *cramped, spoil func() (mend func()), fault syscall.Errno)) {
	t.Parallel()
	t.Run("full", func(t *testing.T) {
		c := newCramped(t)
		test(c, func() func() { return c.fill("/etc") }, syscall.ENOSPC)
	})
	t.Run("read-only", func(t *testing.T) {
		c := newCramped(t)
		test(c, c.freeze, syscall.EROFS)
	})
}

func TestE2EBadFlashRefusesAWrite(t *testing.T) {
	onBadFlash(t, func(c *cramped, spoil func() func(), fault syscall.Errno) {
		before, mend := c.Files(), spoil()
		refusal := c.AddRule("new").Refused(500, "internal_error")
		check.Contains(c.T, refusal.Message, fault.Error())
		check.Equal(c.T, "restore error", refusal.RestoreError, "")
		c.WantFiles(before)
		c.WantReloads()
		c.Get("/firewall/rules/new").Want(404)
		mend()
		c.AddRule("new").OK()
	})
}

func TestE2EBadFlashRefusesAnArm(t *testing.T) {
	onBadFlash(t, func(c *cramped, spoil func() func(), fault syscall.Errno) {
		mend := spoil()
		check.Contains(c.T, check.Exits(c.T, 6, c.Command("apply-confirm", "stage", "--package", "firewall")), fault.Error())
		check.Contains(c.T, c.Call("POST", "/confirm", `{"resources":["*"]}`).Refused(503, "confirm_stage_failed").Message, fault.Error())
		check.Equal(c.T, "windows", c.Run("apply-confirm", "list"), "")
		mend()
		c.Ack(c.Arm(`"resources":["*"]`)).OK()
	})
}

func TestE2EBadFlashRefusesAnAck(t *testing.T) {
	onBadFlash(t, func(c *cramped, spoil func() func(), fault syscall.Errno) {
		token := c.Arm(`"resources":["firewall"],"timeout":600`)
		c.AddRule("new").OK()
		mend := spoil()
		check.Contains(c.T, c.Ack(token).Refused(503, "confirm_stage_failed").Message, fault.Error())
		check.Equal(c.T, "phase", c.Window(token).Phase, client.Armed)
		mend()
		c.Ack(token).OK()
	})
}

// Each round frees one more block, so that the space runs out at each step in turn.
func TestE2ENearlyFullFlashLeavesNothingHalfDone(t *testing.T) {
	c := newCramped(t)
	untilItFits := func(status int, try func() rig.Answer, wantUntouched func()) rig.Answer {
		for blocks := range 64 {
			c.fillBut(blocks)
			a := try()
			if a.Status == status && blocks > 0 {
				return a
			}
			check.Contains(t, a.Body, syscall.ENOSPC.Error())
			wantUntouched()
		}
		t.Fatal("it never fitted")
		return rig.Answer{}
	}
	before := c.Files()
	untilItFits(200, func() rig.Answer { return c.AddRule("new") }, func() { c.WantFiles(before); c.WantReloads() })

	before = c.Files()
	arm := func() rig.Answer { return c.Call("POST", "/confirm", `{"resources":["firewall"],"timeout":600}`) }
	token := rig.Decode[client.Window](untilItFits(202, arm, func() {
		left, _ := os.ReadDir(c.Path("/etc/apply-confirm/pending"))
		check.Equal(t, "what a refused arm leaves", len(left), 0)
	})).Token
	untilItFits(200, func() rig.Answer { return c.AddRule("undone") }, func() { c.WantFiles(before) })
	c.fill("/etc")
	c.Rollback(token).OK()
	c.WantFiles(before)
}

// doomed changes a package that is larger than the window's reserve, and lets spoil
// in before the deadline is acted on.
func (c *cramped) doomed(spoil func()) (token string, before map[string]string) {
	c.T.Helper()
	c.AppendTo("firewall", strings.Repeat("# ballast\n", 10_000))
	before, token = c.Files(), c.Arm(`"resources":["firewall","system"],"timeout":600`)
	c.AddRule("new").OK()
	c.AppendTo("system", "# theirs\n")
	c.Renew(token, 2).OK()
	c.Supervisor.Kill()
	spoil()
	return token, before
}

func TestE2ERollbackNeedsNoFreeSpace(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]func(*cramped){
		"deadline": func(c *cramped) { c.fill("/var"); check.Must(c.T, c.StartSupervisor()) },
		"reboot":   func(c *cramped) { c.Remove("/var/run"); c.Run("apply-confirm", "recover") },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCramped(t)
			token, before := c.doomed(func() { c.fill("/etc") })
			trigger(c)
			check.Equal(t, "discarded", c.AwaitEnd(token, name).Discarded, []string{"firewall", "system"})
			c.WantFiles(before)
			check.Contains(t, c.Read("/etc/apply-confirm/discarded/firewall"), "'new'")
			check.Contains(t, c.Read("/etc/apply-confirm/discarded/system"), "# theirs")
		})
	}
}

func TestE2ERollbackOnReadOnlyFlashIsRetried(t *testing.T) {
	c := newCramped(t)
	var thaw func()
	token, before := c.doomed(func() { thaw = c.freeze() })
	check.Must(t, c.StartSupervisor())
	check.Eventually(t, "the rollback to fail", func() bool { return c.Window(token).Phase == client.RollbackFailed })
	c.Ack(token).Refused(409, "confirm_window_closed")
	c.AddRule("more").Refused(423, "locked")
	check.Contains(t, check.Exits(t, 8, c.Command("apply-confirm", "rollback")), syscall.EROFS.Error())
	c.WantReloads("firewall")
	reported := c.Window(token).Error

	thaw()
	c.AwaitEnd(token, "deadline")
	c.WantFiles(before)
	check.Contains(t, strings.Join(c.Reloads()[1:], " "), "firewall", "system")
	check.Contains(t, reported, syscall.EROFS.Error())
}

// ballast is larger than a window's reserve.
var ballast = strings.Repeat("ballast\n", 12_000)

func (c *cramped) replace(name string) rig.Answer {
	return c.Call("PUT", "/files"+name, `{"content":"new"}`)
}

func TestE2ERollbackOfFilesNeedsNoFreeSpace(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]func(c *cramped, token string){
		"request": func(c *cramped, token string) { c.Rollback(token).OK() },
		"reboot": func(c *cramped, _ string) {
			c.Supervisor.Kill()
			c.Remove("/var/run")
			c.Run("apply-confirm", "recover")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCramped(t)
			c.Write("/etc/passwd", "root:x:0:0:root:/root:/bin/ash\n")
			c.Write("/etc/group", "root:x:0:\n")
			c.Write("/etc/large", ballast)
			check.Must(t, os.Chown(c.Path("/etc/large"), 453, 454))
			check.Must(t, os.Chmod(c.Path("/etc/large"), 0o640))
			check.Must(t, os.Symlink("large", c.Path("/etc/link")))
			token := c.Arm(guardWide)
			c.Call("PUT", "/files/etc/large", `{"content":"new","mode":"0666","owner":"root","group":"root"}`).OK()
			c.Call("DELETE", "/files/etc/link", "").Want(204)
			c.fill("/etc")

			trigger(c, token)
			c.AwaitEnd(token, name)
			check.Equal(t, "the content is back", c.Read("/etc/large") == ballast, true)
			info, err := os.Stat(c.Path("/etc/large"))
			check.Must(t, err)
			stat := info.Sys().(*syscall.Stat_t)
			check.Equal(t, "mode and owner", fmt.Sprint(info.Mode(), stat.Uid, stat.Gid), "-rw-r----- 453 454")
			target, err := os.Readlink(c.Path("/etc/link"))
			check.Must(t, err)
			check.Equal(t, "the link", target, "large")
		})
	}
}

func TestE2EAFileWhoseSnapshotDoesNotFitIsRefused(t *testing.T) {
	c := newCramped(t)
	c.Write("/etc/large", ballast)
	token := c.Arm(guardWide)
	free := c.fillBut(8)
	refusal := c.replace("/etc/large").Refused(503, "confirm_stage_failed")
	check.Contains(t, refusal.Message, "nothing was written", syscall.ENOSPC.Error())
	check.Equal(t, "the content is unchanged", c.Read("/etc/large") == ballast, true)
	check.Equal(t, "touched", c.Window(token).Touched, nil)
	c.replace("/etc/small").OK() // the refused copy has given its room back

	free()
	c.replace("/etc/large").OK()
	c.Rollback(token).OK()
	check.Equal(t, "the content is back", c.Read("/etc/large") == ballast, true)
}

// checkpointed returns a router whose one checkpoint holds the ballast.
func checkpointed(t *testing.T) *cramped {
	c := newCramped(t)
	c.Write("/etc/large", ballast)
	c.Write("/etc/motd", "hello")
	token := c.Arm(guardWide)
	c.replace("/etc/large").OK()
	c.Ack(token).OK()
	check.Equal(t, "checkpoints", checkpoints(c.Router), []string{token})
	return c
}

func TestE2ECheckpointsGiveWayOnFullFlash(t *testing.T) {
	t.Parallel()
	for name, need := range map[string]func(c *cramped){
		"touch": func(c *cramped) {
			c.Arm(guardWide)
			c.fill("/etc")
			c.replace("/etc/motd").OK()
		},
		"touch of a new file": func(c *cramped) {
			c.Arm(guardWide)
			c.fill("/etc")
			c.replace("/etc/new").OK()
		},
		"arm": func(c *cramped) {
			c.fill("/etc")
			c.Arm(guardWide)
		},
		"uci write": func(c *cramped) {
			c.Supervisor.Kill() // it would make room too
			c.fill("/etc")
			c.AddRule("new").OK()
		},
		"uci write in a window": func(c *cramped) {
			c.Arm(guardWide)
			c.fill("/etc")
			c.AddRule("new").OK()
		},
		"ack": func(c *cramped) {
			token := c.Arm(guardWide)
			c.replace("/etc/motd").OK()
			c.fill("/etc")
			c.Ack(token).OK()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := checkpointed(t)
			need(c)
			check.Equal(t, "checkpoints", checkpoints(c.Router), nil)
		})
	}
}

// The outcome takes one block. Without even that, see TestE2EBadFlashRefusesAnAck.
func TestE2EAnAckNeedsNoRoomForACheckpoint(t *testing.T) {
	c := newCramped(t)
	c.Write("/etc/motd", "hello")
	token := c.Arm(guardWide)
	c.replace("/etc/motd").OK()
	c.fillBut(1)
	w := rig.Decode[client.Window](c.Ack(token).OK())
	check.Contains(t, strings.Join(w.Warnings, "\n"), "cannot be undone", "flash is short")
	check.Equal(t, "checkpoints", checkpoints(c.Router), nil)
	check.Equal(t, "the file", c.Read("/etc/motd"), "new")
}

// The undo's own snapshot pushes its checkpoint out: there is just the 256 KiB that checkpoints leave free.
func TestE2EAnUndoOutlivesItsCheckpoint(t *testing.T) {
	c := newCramped(t)
	c.Write("/etc/motd", "hello")
	token := c.Arm(guardWide)
	c.replace("/etc/motd").OK()
	c.Ack(token).OK()
	c.fillBut(260 << 10 / os.Getpagesize())
	c.Run("apply-confirm", "ack", c.Run("apply-confirm", "undo", token))
	check.Equal(t, "the file", c.Read("/etc/motd"), "hello")
}

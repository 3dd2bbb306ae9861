//go:build e2e

package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

// A cramped router has a small tmpfs on /etc, for its flash, and another on /var.
type cramped struct {
	*router
	// holder keeps the mounts in a namespace. It ends with its input, so that not even
	// a killed test leaves one behind.
	holder *exec.Cmd
}

func newCramped(t *testing.T) *cramped {
	t.Parallel()
	need(t, "nsenter", "mount")
	needRoot(t)
	holder := exec.Command("cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	input, err := holder.StdinPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })

	c := &cramped{newRouter(t), holder}
	c.inNamespace(`mv etc etc.seed && mkdir etc && mount -t tmpfs -o size=1m flash etc && cp -a etc.seed/. etc && mount -t tmpfs -o size=256k ram var`)
	c.Dir = c.namespaceRoot() + c.Dir
	c.start()
	return c
}

func (c *cramped) namespaceRoot() string { return fmt.Sprintf("/proc/%d/root", c.holder.Process.Pid) }

func (c *cramped) inNamespace(script string) {
	c.t.Helper()
	dir := strings.TrimPrefix(c.Dir, c.namespaceRoot())
	exits(c.t, 0, exec.Command("nsenter", "-t", strconv.Itoa(c.holder.Process.Pid), "-m", "sh", "-c", `cd "$1" && `+script, "-", dir))
}

// fill takes every free block of the file system that dir is on.
func (c *cramped) fill(dir string) (free func()) {
	c.t.Helper()
	if err := os.WriteFile(c.Path(dir+"/filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		c.t.Fatalf("filling %s: %v", dir, err)
	}
	return func() { c.remove(dir + "/filler") }
}

// freeze makes the flash read-only, as the kernel does after an I/O error.
func (c *cramped) freeze() (thaw func()) {
	c.t.Helper()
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
		before, mend := c.files(), spoil()
		refusal := c.addRule("new").refused(500, "internal_error")
		contains(c.t, refusal.Message, fault.Error())
		equal(c.t, "restore error", refusal.RestoreError, "")
		c.wantFiles(before)
		c.wantReloads()
		c.get("/firewall/rules/new").want(404)
		mend()
		c.addRule("new").ok()
	})
}

func TestE2EBadFlashRefusesAnArm(t *testing.T) {
	onBadFlash(t, func(c *cramped, spoil func() func(), fault syscall.Errno) {
		mend := spoil()
		contains(c.t, exits(c.t, 6, c.Command("apply-confirm", "stage", "--package", "firewall")), fault.Error())
		contains(c.t, c.call("POST", "/confirm", `{"resources":["*"]}`).refused(503, "confirm_stage_failed").Message, fault.Error())
		equal(c.t, "windows", c.run("apply-confirm", "list"), "")
		mend()
		c.ack(c.arm(`"resources":["*"]`)).ok()
	})
}

func TestE2EBadFlashRefusesAnAck(t *testing.T) {
	onBadFlash(t, func(c *cramped, spoil func() func(), fault syscall.Errno) {
		token := c.arm(`"resources":["firewall"],"timeout":600`)
		c.addRule("new").ok()
		mend := spoil()
		contains(c.t, c.ack(token).refused(503, "confirm_stage_failed").Message, fault.Error())
		equal(c.t, "phase", c.window(token).Phase, client.Armed)
		mend()
		c.ack(token).ok()
	})
}

// Each round frees one more block, so that the space runs out at each step in turn.
func TestE2ENearlyFullFlashLeavesNothingHalfDone(t *testing.T) {
	c := newCramped(t)
	untilItFits := func(status int, try func() answer, wantUntouched func()) answer {
		for blocks := range 64 {
			c.fill("/etc")
			must(t, os.Truncate(c.Path("/etc/filler"), int64(len(c.read("/etc/filler"))-blocks*os.Getpagesize())))
			a := try()
			if a.status == status && blocks > 0 {
				return a
			}
			contains(t, a.body, syscall.ENOSPC.Error())
			wantUntouched()
		}
		t.Fatal("it never fitted")
		return answer{}
	}
	before := c.files()
	untilItFits(200, func() answer { return c.addRule("new") }, func() { c.wantFiles(before); c.wantReloads() })

	before = c.files()
	arm := func() answer { return c.call("POST", "/confirm", `{"resources":["firewall"],"timeout":600}`) }
	token := decode[client.Window](untilItFits(202, arm, func() {
		left, _ := os.ReadDir(c.Path("/etc/apply-confirm/pending"))
		equal(t, "what a refused arm leaves", len(left), 0)
	})).Token
	untilItFits(200, func() answer { return c.addRule("undone") }, func() { c.wantFiles(before) })
	c.fill("/etc")
	c.rollback(token).ok()
	c.wantFiles(before)
}

// doomed changes a package that is larger than the window's reserve, and lets spoil
// in before the deadline is acted on.
func (c *cramped) doomed(spoil func()) (token string, before map[string]string) {
	c.t.Helper()
	c.appendTo("firewall", strings.Repeat("# ballast\n", 10_000))
	before, token = c.files(), c.arm(`"resources":["firewall","system"],"timeout":600`)
	c.addRule("new").ok()
	c.appendTo("system", "# theirs\n")
	c.renew(token, 2).ok()
	c.Supervisor.Kill()
	spoil()
	return token, before
}

func TestE2ERollbackNeedsNoFreeSpace(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]func(*cramped){
		"deadline": func(c *cramped) { c.fill("/var"); must(c.t, c.StartSupervisor()) },
		"reboot":   func(c *cramped) { c.remove("/var/run"); c.run("apply-confirm", "recover") },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCramped(t)
			token, before := c.doomed(func() { c.fill("/etc") })
			trigger(c)
			equal(t, "discarded", c.awaitEnd(token, name).Discarded, []string{"firewall", "system"})
			c.wantFiles(before)
			contains(t, c.read("/etc/apply-confirm/discarded/firewall"), "'new'")
			contains(t, c.read("/etc/apply-confirm/discarded/system"), "# theirs")
		})
	}
}

func TestE2ERollbackOnReadOnlyFlashIsRetried(t *testing.T) {
	c := newCramped(t)
	var thaw func()
	token, before := c.doomed(func() { thaw = c.freeze() })
	must(t, c.StartSupervisor())
	eventually(t, "the rollback to fail", func() bool { return c.window(token).Phase == client.RollbackFailed })
	c.ack(token).refused(409, "confirm_window_closed")
	c.addRule("more").refused(423, "locked")
	contains(t, exits(t, 8, c.Command("apply-confirm", "rollback")), syscall.EROFS.Error())
	c.wantReloads("firewall")
	reported := c.window(token).Error

	thaw()
	c.awaitEnd(token, "deadline")
	c.wantFiles(before)
	contains(t, strings.Join(c.Reloads()[1:], " "), "firewall", "system")
	contains(t, reported, syscall.EROFS.Error())
}

package applyconfirm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// arm opens w, of which only the request's part is filled in. It returns nil only
// when the snapshot, with the given files, is on flash and a supervisor is counting.
func (p *program) arm(w *Window, files ...touched.Write) error {
	settings, err := loadSettings(p.root)
	if err != nil {
		return err
	}
	if p.root.SkippedAtBoot("apply-confirm") {
		return errors.New(`nothing is armed, because a reboot would not roll back; run "service apply-confirm enable"`)
	}
	p.abandonStale()
	if err := p.closeOverdue(); err != nil {
		return err
	}
	w.Running = p.running(w)
	w.Baseline = p.baseline(w)
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	release, err := p.lockAll(ctx, w)
	if err != nil {
		return err
	}
	defer release()
	if open, err := p.Current(); open != nil || err != nil {
		return cmp.Or(err, alreadyArmed(open))
	}
	p.sweep()
	if err := p.prepareDirs(settings.stateDir); err != nil {
		return err
	}
	if err := p.ensureSupervisor(); err != nil {
		return err
	}
	w.Phase = Armed
	w.Token = newToken(p.clock())
	w.dir = settings.stateDir + "/" + w.Token
	if err := p.record(ctx, w, files, settings); err != nil {
		p.sweep()
		return fmt.Errorf("nothing is armed: %w", err)
	}
	p.log.Printf(openwrt.Notice, "%s armed for %ds by %s over %v: %s",
		w.Token, w.Timeout, cmp.Or(w.Owner, byCLI), append(w.Packages(), w.Touched.Paths()...), w.Reason)
	return nil
}

// closeOverdue refuses at once if a window is live, and rolls back one that is overdue.
func (p *program) closeOverdue() error {
	w, err := p.Current()
	if w == nil || err != nil {
		return err
	}
	if !w.Live(p.clock()) {
		if _, err := p.rollBack(w, rollbackRequest{}); err == nil {
			return nil
		}
		w.Phase = RollbackFailed
	}
	return alreadyArmed(w)
}

func alreadyArmed(w *Window) error {
	if w == nil {
		return nil
	}
	if w.Phase == RollbackFailed {
		return exitf(ExitAlreadyArmed, "window %s could not be rolled back yet; see apply-confirm status", w.Token)
	}
	return exitf(ExitAlreadyArmed, "window %s is already armed; ack it or roll it back first", w.Token)
}

// lockAll takes the locks of a window's packages, and then the window's own.
func (p *program) lockAll(ctx context.Context, w *Window) (release func(), err error) {
	packages, err := p.root.Lock(ctx, w.Packages()...)
	if err != nil {
		return nil, err
	}
	window, err := p.lock(ctx)
	if err != nil {
		packages.Release()
		return nil, err
	}
	return func() { window.Release(); packages.Release() }, nil
}

// prepareDirs makes every directory that a rollback writes to, while there is room.
func (p *program) prepareDirs(stateDir string) error {
	for _, dir := range []string{path.Dir(historyDir), historyDir, discardedDir, stateDir} {
		if err := p.root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := p.root.CheckPersistent(dir); err != nil {
			return fmt.Errorf("nothing is armed: %w", err)
		}
	}
	// An earlier arm may have made them, and then failed to sync.
	for _, dir := range slices.Compact([]string{path.Dir(homeDir), homeDir, path.Dir(stateDir)}) {
		if err := p.root.Sync(dir); err != nil {
			return err
		}
	}
	if stateDir == defaultStateDir {
		return p.root.Remove(stateDirNote)
	}
	return p.root.WriteFile(stateDirNote, openwrt.NewFile([]byte(stateDir), 0o600))
}

func (p *program) record(ctx context.Context, w *Window, files []touched.Write, settings settings) error {
	if err := p.snapshot(ctx, w); err != nil {
		return err
	}
	for _, write := range files {
		if err := p.touch(w, write); err != nil {
			return err
		}
	}
	if err := p.saveSpare(w); err != nil {
		return err
	}
	if err := p.witness(w); err != nil {
		return err
	}
	if err := p.mark(w); err != nil {
		return err
	}
	// The time starts now: slow flash must not eat into it.
	w.ArmedAt = p.clock()
	w.Limit = w.ArmedAt.Uptime + time.Duration(settings.maxTimeout)*time.Second
	w.grant(w.ArmedAt, cmp.Or(w.Timeout, settings.defaultTimeout))
	return p.save(w)
}

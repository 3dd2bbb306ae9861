package applyconfirm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// A rollbackRequest says who asks for a rollback, and why. The zero value asks for nothing:
// it rolls back only a window that is no longer live.
type rollbackRequest struct {
	cause Cause
	by    string
	// atBoot leaves alone the services that have not started yet.
	atBoot bool
}

// rollBack restores a window and returns it as it then stands, which is armed or
// committed if a renewal or an ack came first. Only a failure to put the files
// back, or to record that, is an error.
func (p *program) rollBack(w *Window, req rollbackRequest) (*Window, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	w, err := p.setCause(ctx, w.Token, req)
	if err != nil || w == nil || !w.Open() || w.Cause == "" {
		return w, err
	}

	packages, undone, err := p.root.Seize(ctx, w.Packages()...)
	defer packages.Release()
	window, windowErr := p.lock(ctx)
	defer window.Release()
	if err := errors.Join(err, windowErr); err != nil {
		p.log.Printf(openwrt.Warning, "%s: rolling back regardless: %v", w.Token, err)
	}
	if w, err = p.Find(w.Token); err != nil || w == nil || !w.Open() {
		return w, err
	}

	closed, err := p.restore(w, undone, req.atBoot)
	if err != nil {
		p.noteFailure(w, err)
		return w, exitf(ExitRestoreFailed, "window %s is not rolled back yet: %w", w.Token, err)
	}
	p.logOutcome(closed)
	return closed, nil
}

// setCause gives the window its cause, after which no ack and no write gets in. It
// comes before the wait for package locks, so that writers stop taking them.
func (p *program) setCause(ctx context.Context, token string, req rollbackRequest) (*Window, error) {
	hold, _ := p.lock(ctx) // a stuck holder checks again before it renames anything
	defer hold.Release()
	w, err := p.Find(token)
	if err != nil || w == nil || !w.Open() {
		return w, err
	}
	asked := req.cause == ByRequest && req.by == w.Owner && !w.OwnerKnows && !w.Wrapper
	switch {
	case w.Live(p.clock()) && req.cause == "":
		return w, nil
	case w.Live(p.clock()):
		w.Cause, w.ClosedBy = req.cause, req.by
	case w.Cause == "":
		w.Cause = ByDeadline
	case !asked:
		return w, nil
	}
	w.OwnerKnows = w.OwnerKnows || asked
	markErr := p.mark(w)
	_ = p.root.Remove(w.reservePath()) // if flash will not have it, the marker still holds
	if saveErr := p.save(w); markErr != nil && saveErr != nil {
		p.clearMarker()
	}
	return w, nil
}

func (p *program) restore(w *Window, undone openwrt.Reloads, atBoot bool) (*Window, error) {
	_ = p.root.Remove(w.reservePath())
	checkpoint.MakeRoom(p.root, 0)
	reloadErr, err := p.putBack(w, undone, atBoot)
	if err != nil {
		return nil, err
	}
	outcome := *w
	outcome.Error = "" // that of an earlier attempt
	outcome.Removing = w.Touched.Installed
	// A package's script could hold the boot up, so that leaves it to the supervisor.
	if len(outcome.Removing) > 0 && !atBoot {
		p.protectSnapshot(w)
		_ = p.uninstall(&outcome, 0) // the supervisor tries again
		w.Touched.LetGo(p.root)
		if p.differs(w) { // a package has taken an older file with it
			if reloadErr, err = p.putBack(w, undone, atBoot); err != nil {
				return nil, err
			}
		}
	}
	// A second restorer that gave up waiting for our locks may have finished first.
	if closed, err := p.outcome(w.Token); closed != nil || err != nil {
		return closed, err
	}
	if err := checkpoint.Drop(p.root, w.Token); err != nil { // that of an ack which did not get through
		return nil, err
	}
	if reloadErr == nil {
		return p.close(outcome, RolledBack, nil)
	}
	outcome.Error = strings.TrimSuffix(openwrt.OneLine(reloadErr.Error())+"; "+outcome.Error, "; ")
	return p.close(outcome, RolledBackReloadFailed, nil)
}

// putBack restores files and services, and runs the reloads. Only a failure of the first is worth another attempt.
func (p *program) putBack(w *Window, undone openwrt.Reloads, atBoot bool) (reloadErr, failed error) {
	if p.plan(w, undone) {
		p.savePlan(w)
	}
	for _, file := range w.Files {
		if err := p.restoreFile(w, file); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", openwrt.ConfigPath(file.Package), err))
		}
	}
	enabled, err := w.Touched.Restore(p.root, w.touchedDir())
	failed = errors.Join(failed, err)
	work := w.Owed
	if failed != nil {
		// What did come back may be what lets the operator in to mend the rest.
		work = p.restoredOnly(w)
		p.protectSnapshot(w)
	}
	change := p.reloadsAfter(w, work)
	if atBoot {
		change = p.reloadsAtBoot(change, enabled)
	}
	return errors.Join(append(p.root.Restore(change), w.Touched.NotStopped(p.root)...)...), failed
}

// reloadsAfter is how the services are made to follow the files that are back.
func (p *program) reloadsAfter(w *Window, work openwrt.Reloads) openwrt.Change {
	change := openwrt.Change{Work: work, Ran: w.Running, Insist: slices.Clone(w.Running)}
	for _, s := range w.Always {
		if !s.Optional() { // the arm asked for it by name
			change.Insist = append(change.Insist, s.Name())
		}
	}
	return w.Touched.Amend(change)
}

// reloadsAtBoot leaves alone the services whose turn is still to come. Those that have only just been
// enabled again have none: procd listed the links before the first script ran.
func (p *program) reloadsAtBoot(change openwrt.Change, enabled []string) openwrt.Change {
	work := p.root.AlreadyStarted(change.Work)
	for _, name := range enabled {
		work = work.With(openwrt.Reloads{Services: []openwrt.Service{openwrt.Service(name)}})
	}
	return openwrt.Change{Work: work, Insist: enabled, Anew: touched.With(change.Anew, enabled...)}
}

func (p *program) differs(w *Window) bool {
	for _, f := range p.savedFiles(w) {
		if !p.root.Holds(f.Path, f.Was) {
			return true
		}
	}
	return false
}

// plan works out the reloads that the restore owes, and keeps what it will discard.
// It reports whether that is news to the record.
func (p *program) plan(w *Window, undone openwrt.Reloads) bool {
	discarded := len(w.Discarded)
	before := w.Owed
	w.Owed = openwrt.Reloads{Services: w.Always}
	if w.Phase == RollbackFailed && !w.Restoring {
		w.Owed = w.Services()
	}
	for _, file := range w.Files {
		if !p.restored(file) {
			p.planFile(w, file)
		}
	}
	for _, file := range w.Touched.Files {
		if !p.root.Holds(file.Path, file.Was) {
			w.Owed = w.Owed.With(openwrt.Reloads{Services: file.Readers})
			p.keepDiscardedFile(w, file.Path)
		}
	}
	p.planServices(w)
	w.Owed = w.Owed.With(before).With(w.Reloaded).With(undone)
	news := !w.Restoring || len(w.Discarded) > discarded || !w.Owed.Without(before).Empty()
	w.Restoring = true
	return news
}

// planServices only notes what is undone. It asks no init script, since one that hangs would hold the files up.
func (p *program) planServices(w *Window) {
	others := touched.Set{Services: w.Touched.Services, Installed: w.Touched.Installed}
	for _, name := range others.Names() {
		p.noteDiscarded(w, name)
	}
}

func (p *program) planFile(w *Window, file File) {
	w.Owed = w.Owed.With(openwrt.Reloads{Services: file.Services, Peers: p.changedPeers(w, file.Package)})
	p.keepDiscarded(w, file.Package)
}

func (p *program) savePlan(w *Window) {
	if err := p.save(w); err != nil {
		// The way in matters more than the record. Whoever resumes after a
		// crash sees the failure, and reloads everything.
		p.noteFailure(w, err)
	}
}

func (p *program) restored(file File) bool {
	now, err := p.root.ReadFile(openwrt.ConfigPath(file.Package))
	return err == nil && file.matches(now)
}

// restoredOnly is the owed work for the files that are back.
func (p *program) restoredOnly(w *Window) openwrt.Reloads {
	var work openwrt.Reloads
	for _, file := range w.Files {
		if slices.Contains(w.Discarded, file.Package) && p.restored(file) {
			work = work.With(openwrt.Reloads{Services: slices.Concat(file.Services, w.Always)})
			if file.Package == "network" {
				work.Peers = w.Owed.Peers
			}
		}
	}
	for _, file := range w.Touched.Files {
		if slices.Contains(w.Discarded, file.Path) && p.root.Holds(file.Path, file.Was) {
			work = work.With(openwrt.Reloads{Services: slices.Concat(file.Readers, w.Always)})
		}
	}
	return work
}

func (s *Store) changedPeers(w *Window, pkg string) []openwrt.Peer {
	if pkg != "network" {
		return nil
	}
	now, nowErr := s.root.LoadConfig(pkg)
	was, wasErr := s.Snapshot(w, pkg)
	if nowErr != nil || wasErr != nil {
		return nil
	}
	return openwrt.ChangedPeers(now, was)
}

// noteFailure records as much as the router will take. Retries that fail the same
// way write nothing.
func (p *program) noteFailure(w *Window, cause error) {
	message := openwrt.OneLine(cause.Error())
	if w.Phase == RollbackFailed && w.Error == message {
		return
	}
	w.Phase, w.Error = RollbackFailed, message
	_ = p.mark(w)
	_ = p.save(w)
	p.log.Printf(openwrt.Err, "%s: rollback failed, and will be retried: %s", w.Token, message)
}

func (p *program) logOutcome(w *Window) {
	priority := openwrt.Warning
	message := fmt.Sprintf("%s rolled back (cause: %s, by: %s)", w.Token, w.Cause, cmp.Or(w.ClosedBy, "-"))
	if len(w.Discarded) > 0 {
		message += fmt.Sprintf("; the discarded %v are in %s", w.Discarded, discardedDir)
	}
	if w.Error != "" {
		priority = openwrt.Err
		message += "; what failed: " + w.Error
	}
	p.log.Printf(priority, "%s", message)
}

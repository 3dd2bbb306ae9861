package applyconfirm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// undoCommand reverses an acked change inside a window of its own, and prints that window's token.
func (p *program) undoCommand(args []string) error {
	a, err := parseArgs(args, needsToken, "--timeout N", "--reason TEXT",
		// What uapi adds:
		"--owner NAME", "--wrapper", "--reload MODE")
	if err != nil {
		return err
	}
	w, err := windowFor(a, "undo "+a.token)
	if err != nil {
		return err
	}
	if err := p.closeOverdue(); err != nil {
		return err
	}
	// It is read only once: on short flash, it gives way to the undo's own snapshot.
	c, err := p.findCheckpoint(a.token)
	if err != nil {
		return err
	}
	if err := p.armUndo(w, c); err != nil {
		return err
	}
	if err := p.writeUndo(w.Token, c); err != nil {
		return errors.Join(err, p.giveUp(w, ByRequest))
	}
	// The reloads may cut the session that reads this.
	if _, err := fmt.Fprintln(p.stdout, w.Token); err != nil || w.Mode == ReloadDeferred {
		return err
	}
	if err := p.loadUndo(w.Token); err != nil {
		return exitf(ExitReloadFailed, "the undo is rolled back: %w", errors.Join(err, p.giveUp(w, ByReloadFailed)))
	}
	return nil
}

func (p *program) giveUp(w *Window, cause Cause) error {
	// Its owner hears of this from the answer, and may go on writing.
	_, err := p.rollBack(w, rollbackRequest{cause: cause, by: cmp.Or(w.Owner, byCLI)})
	return err
}

// armUndo arms nothing for an undo that cannot be made.
func (p *program) armUndo(w *Window, c *checkpoint.Checkpoint) error {
	if _, err := p.reverse(c); err != nil {
		return err
	}
	w.Undoes, w.Unwritten = c.Token, true
	w.Resources, w.Touched.Kinds = c.Resources, c.Kinds
	for _, f := range c.Files {
		if f.Package != "" {
			w.Files = append(w.Files, File{Package: f.Package, Services: f.Readers})
		}
	}
	return p.arm(w)
}

// writeUndo writes as the API does in a window: each thing is saved, and its reloads are owed, before it changes.
func (p *program) writeUndo(token string, c *checkpoint.Checkpoint) error {
	w, hold, err := p.lockLive(token)
	if err != nil {
		return err
	}
	defer hold.Release()
	r, err := p.reverse(c) // again, now that no one else writes
	if err != nil {
		return err
	}
	if err := p.changeTouched(token, func(w *Window) error { return p.touchAll(w, r) }); err != nil {
		return err
	}
	if err := p.Owe(token, w.Packages(), p.reloadsOf(c, r)); err != nil {
		return err
	}
	// A new init script goes last, since it is needed to stop its service.
	if err := p.writeFiles(token, r, false); err != nil {
		return err
	}
	if err := p.setServices(r); err != nil {
		return err
	}
	if err := p.writeFiles(token, r, true); err != nil {
		return err
	}
	return p.update(token, func(w *Window) (bool, error) {
		w.Unwritten, w.Removing = false, r.uninstall
		w.ReloadedAt = p.clock().Uptime
		w.SettledAt = w.ReloadedAt
		return true, nil
	})
}

func (p *program) lockLive(token string) (*Window, *openwrt.Hold, error) {
	w, err := p.live(token)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, err := p.root.Lock(ctx, w.Packages()...)
	return w, hold, err
}

func (p *program) touchAll(w *Window, r *reversal) error {
	for _, f := range r.files {
		if f.Package != "" {
			continue
		}
		if err := p.touch(w, touched.Write{Paths: []string{f.Path}, Readers: f.Readers}); err != nil {
			return err
		}
	}
	for _, s := range r.services {
		var err error
		if s.Was.Enabled != s.Became.Enabled {
			err = p.touch(w, touched.Write{Service: s.Name})
		}
		if err == nil && s.Was.Started != s.Became.Started {
			err = p.touch(w, touched.Write{Service: s.Name, Action: touched.Restart})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reloadsOf repeats the change's own, and starts what it stopped. A service that was stopped later stays so.
func (p *program) reloadsOf(c *checkpoint.Checkpoint, r *reversal) openwrt.Reloads {
	work := openwrt.Reloads{Peers: r.peers}
	for _, s := range c.Reloads.Services {
		if !r.leavesScript(p.root, s) {
			continue
		}
		work.Services = append(work.Services, s)
		if slices.Contains(c.Reloads.Restart, s.Name()) && p.root.Due(s) {
			work.Restart = append(work.Restart, s.Name())
		}
	}
	for _, s := range r.services {
		if s.Was.Started && !s.Became.Started {
			work = work.With(openwrt.Reloads{Services: []openwrt.Service{s.Name}, Restart: []string{s.Name.Name()}})
		}
	}
	return work
}

func (p *program) writeFiles(token string, r *reversal, newScripts bool) error {
	for _, f := range r.files {
		if touched.IsNewScript(f.Path, f.Was) != newScripts {
			continue
		}
		err := p.writeFile(f, func() error {
			if !p.root.Holds(f.Path, f.Became) {
				return exitf(ExitConflict, "%s was changed during the undo", f.Path)
			}
			return p.CheckLive(token)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *program) writeFile(f reversedFile, check func() error) error {
	if f.Package != "" && !f.Was.Absent() {
		c := p.root.SeizeConfig(f.Package)
		defer c.Close()
		return c.Replace(&openwrt.File{Data: f.data, Access: f.Was.Access}, check)
	}
	return p.root.WriteNode(f.Path, f.Was, f.data, check)
}

// removeUndoneDirs waits for the ack of an undo, since its rollback would need room to make them again.
func (p *program) removeUndoneDirs(w *Window) {
	if c := checkpoint.Find(p.root, w.Undoes); c != nil {
		for _, f := range slices.Backward(c.Files) {
			_ = p.root.RemoveEmptyDirs(f.Path, f.MissingDir) // an empty one does no harm
		}
	}
}

// setServices leaves the starts to the reloads.
func (p *program) setServices(r *reversal) error {
	for _, s := range r.services {
		if _, err := p.root.SetEnabled(s.Name, s.Was.Enabled); err != nil {
			return err
		}
		if s.Became.Started && !s.Was.Started {
			if err := p.root.Control(s.Name, "stop"); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadUndo runs the reloads for someone on the router, where no daemon does.
func (p *program) loadUndo(token string) error {
	w, hold, err := p.lockLive(token)
	if err != nil {
		return err
	}
	defer hold.Release()
	if err := errors.Join(p.root.Restore(openwrt.Change{
		Work: w.Owed, Ran: w.Running, Insist: w.Owed.Restart, Anew: w.Owed.Restart,
	})...); err != nil {
		return err
	}
	return p.Paid(token, w.Packages(), w.Owed, 0)
}

package applyconfirm

import (
	"context"
	"errors"

	"github.com/uapi/uapi/openwrt"
)

// recoverAtBoot undoes the writes that a power cut interrupted, and rolls back a
// window from before the reboot. A live window is left alone.
func (p *program) recoverAtBoot() error {
	journalErr := p.undoInterrupted()
	p.abandonStale()
	w, err := p.Current()
	if w != nil && !w.Live(p.clock()) {
		// Without a reboot, the services are up and the usual reloads are due.
		_, marked := p.marker()
		if w, err = p.rollBack(w, rollbackRequest{atBoot: !marked}); err == nil {
			err = reloadFailure(w)
		}
	}
	return errors.Join(err, journalErr)
}

func (p *program) undoInterrupted() error {
	packages, err := p.root.Unsettled()
	if len(packages) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, owed, err := p.root.Seize(ctx, packages...)
	defer hold.Release()
	p.log.Printf(openwrt.Warning, "undoing an interrupted write to %v", packages)
	return errors.Join(err, errors.Join(p.root.ReloadEach(p.root.AlreadyStarted(owed))...))
}

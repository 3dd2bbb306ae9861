package upgrade

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/openwrt"
)

const (
	retryPause = 5 * time.Second
	startTries = 3
)

// rollBack keeps the cause that an earlier guard has recorded.
func (g *guard) rollBack(ctx context.Context, v *verdict) error {
	r := g.record
	if r.Cause == "" {
		r.Cause, r.Error = v.cause, v.detail
	}
	g.log.Printf(openwrt.Warning, "upgrade %s: going back to %s (%s) %s", r.ID, r.From, r.Cause, r.Error)
	_ = g.root.Remove(reservePath)
	_ = g.enter(upgradewire.RollingBack) // the restore needs no record
	for first := true; ; first = false {
		err := g.goBack(first)
		if err == nil {
			g.unlock()
			r.Obstacle = ""
			err = g.enter(upgradewire.RolledBack)
		}
		if err == nil {
			return nil
		}
		if r.Obstacle != err.Error() {
			g.log.Printf(openwrt.Err, "upgrade %s: the rollback will be tried again: %v", r.ID, err)
			r.Obstacle = err.Error()
			_ = g.enter(upgradewire.RollingBack)
		}
		if g.atBoot || ctx.Err() != nil {
			return err
		}
		time.Sleep(retryPause)
	}
}

// goBack removes the index last. Without one, there is nothing to go back from.
func (g *guard) goBack(first bool) error {
	if !g.exists(g.manager.index) {
		return nil
	}
	linksBefore, _ := g.root.List(bootDir)
	err := g.restore(g.manager)
	links, _ := g.root.List(bootDir)
	switch {
	case g.atBoot && slices.Equal(links, linksBefore):
		// The boot starts them. But it has read its links already, and misses those that have only now come back.
	case err == nil || first:
		// Even after a restore that has failed in part, the old daemon is the better hope.
		g.restartOld()
	}
	if err != nil {
		return err
	}
	return g.root.Remove(g.manager.index)
}

// restartOld gives up in the end: a script that runs the daemon and still fails must not keep restarting it.
func (g *guard) restartOld() {
	err := g.restartDaemons()
	for try := 1; err != nil && try < startTries; try++ {
		time.Sleep(retryPause)
		err = g.restartDaemons()
	}
	if err != nil {
		g.record.Error = strings.TrimSpace(g.record.Error + "\nThe old programs are back, but " + err.Error())
	}
}

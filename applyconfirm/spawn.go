package applyconfirm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const spawnWait = 10 * time.Second

// ensureSupervisor starts one if procd's is missing.
func (p *program) ensureSupervisor() error {
	if p.wake() {
		return nil
	}
	return p.spawnSupervisor()
}

// handOver gives an open window a supervisor that outlives the service's.
func (p *program) handOver() error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, _ := p.lock(ctx) // an arm under way counts on the one that is leaving
	defer hold.Release()
	if w, err := p.Current(); w == nil && err == nil && len(p.Removing()) == 0 {
		return nil
	}
	return p.spawnSupervisor()
}

// spawnSupervisor starts one that leaves when the window closes.
func (p *program) spawnSupervisor() error {
	start := p.clock()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	process, err := os.StartProcess(p.executable, []string{p.executable, "supervise", "--until-idle"}, &os.ProcAttr{
		Files: []*os.File{null, null, null},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("no supervisor is running, and none could be started: %w", err)
	}
	if p.awaitBeat(start, spawnWait) {
		return process.Release()
	}
	silent := errors.New("no supervisor is running, and the one started did not come up; is /var/run full?")
	return errors.Join(silent, process.Kill())
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/uapi/uapi/pravo/engine"
)

// stopWait is how long providers get to give up their calls.
const stopWait = 30 * time.Second

var errInterrupted = errors.New("interrupted")

// await returns the command's result. The first signal lets calls in flight finish, the
// second asks the providers to stop, and the third gives up.
func (p *program) await(ended <-chan error, interrupt context.CancelCauseFunc) error {
	var expired <-chan time.Time
	for signals := 1; ; signals++ {
		select {
		case err := <-ended:
			return err
		case <-expired:
			signals = 3
		case <-p.Signals:
		}
		switch signals {
		case 1:
			interrupt(errInterrupted)
			fmt.Fprintln(p.Stderr, "Interrupted. Nothing new starts, and what is running is recorded.",
				"Interrupt again to stop sooner.")
		case 2:
			expired = time.After(stopWait)
			go p.eachEngine(func(e *engine.Engine) { e.Stop(context.Background()) })
			fmt.Fprintln(p.Stderr, "Stopping. Interrupt again to exit at once.")
		default:
			return errors.New("gave up waiting; the next run reads what was being changed")
		}
	}
}

// track has an engine stopped at the second interrupt, and closed at the end.
func (p *program) track(e *engine.Engine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.engines = append(p.engines, e)
}

func (p *program) eachEngine(do func(*engine.Engine)) {
	p.mu.Lock()
	engines := p.engines
	p.mu.Unlock()
	var all sync.WaitGroup
	for _, e := range engines {
		all.Go(func() { do(e) })
	}
	all.Wait()
}

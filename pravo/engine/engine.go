package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// An Engine serves one command. Close it when done.
//
// Ending the context of Plan or Apply starts nothing new. Calls in flight finish, and are recorded.
type Engine struct {
	Spec   *Spec
	State  *state.State
	Origin state.Origin
	Log    *slog.Logger
	// Parallel is how many tasks run at once; 0 means 10.
	Parallel int

	// Undeclared returns the instance for records whose provider the spec no longer declares.
	Undeclared func(source string) (*Instance, error)
	// Getenv and OpenState serve the tasks that read the environment and other states.
	Getenv    func(name string) (string, bool)
	OpenState func(context.Context, state.Settings) (*state.State, error)
	// Report, unless nil, is told of progress, from many goroutines.
	Report func(Event)

	mu        sync.Mutex
	processes map[*Instance]*process
	orphans   map[string]*Instance
	clients   []*plugin.Client
}

// An Event is one step of an apply, or a note on a window.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is an Action, or "guard" or "warning".
	Kind string `json:"kind"`
	// Phase is start, done, skip or error.
	Phase     string `json:"phase"`
	Addr      string `json:"addr"`
	ID        string `json:"id,omitempty"`
	ElapsedMS int64  `json:"elapsed_ms"`
	Txn       string `json:"txn,omitempty"`
	Message   string `json:"message,omitempty"`
}

func (e *Engine) report(event Event) {
	if e.Report == nil {
		return
	}
	event.Time = time.Now().UTC()
	e.Report(event)
}

func (e *Engine) warn(addr string, warnings ...string) {
	for _, warning := range warnings {
		e.report(Event{Kind: "warning", Phase: "done", Addr: addr, Message: warning})
	}
}

func (e *Engine) pace(keepGoing bool) graph.Pace {
	return graph.Pace{Parallel: cmp.Or(e.Parallel, 10), KeepGoing: keepGoing}
}

// ErrStale is in the chain of the error for a plan that no longer holds.
var ErrStale = errors.New(`saved plan is stale; run "pravo plan" again`)

// Stop asks the providers to give up the calls that they are in.
func (e *Engine) Stop(ctx context.Context) {
	e.eachClient(func(c *plugin.Client) { _ = c.Stop(ctx) }) // the calls report how they ended
}

// Close ends the providers. A later plan or apply starts them again.
func (e *Engine) Close() {
	e.eachClient((*plugin.Client).Close)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clients, e.processes = nil, nil
}

func (e *Engine) eachClient(do func(*plugin.Client)) {
	e.mu.Lock()
	clients := e.clients
	e.mu.Unlock()
	var all sync.WaitGroup
	for _, c := range clients {
		all.Go(func() { do(c) })
	}
	all.Wait()
}

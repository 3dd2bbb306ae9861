package render

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/uapi/uapi/pravo/engine"
)

// stillEvery is how often a long change shows that it is still running.
const stillEvery = 10 * time.Second

// A Progress writes the events of an apply as they come.
type Progress struct {
	Out, Err Printer

	mu      sync.Mutex
	running map[string]engine.Event
	// ended counts the changes that have, of Total.
	ended, Total int
	ticker       *time.Timer
}

var verbs = map[engine.Action]struct{ going, noun string }{
	engine.Create:  {"Creating", "Creation"},
	engine.Update:  {"Modifying", "Modification"},
	engine.Replace: {"Replacing", "Replacement"},
	engine.Delete:  {"Destroying", "Destruction"},
	engine.Read:    {"Reading", "Read"},
}

// Report is for engine.Engine.
func (p *Progress) Report(e engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	verb := verbs[engine.Action(e.Kind)]
	took := (time.Duration(e.ElapsedMS) * time.Millisecond).Round(100 * time.Millisecond)
	switch {
	case e.Kind == "warning":
		p.Err.Printf("%s %s\n", p.Err.Paint(Yellow, "Warning:"), Clean(strings.TrimPrefix(e.Addr+": "+e.Message, ": ")))
		return
	case e.Kind == "guard":
		p.Out.Printf("%s: %s\n", p.Out.Paint(Cyan, "guard "+e.Addr), Clean(e.Message))
		return
	case e.Phase == "start":
		p.start(e)
		p.Out.Printf("%s: %s...\n", e.Addr, verb.going)
		return
	}
	delete(p.running, e.Addr)
	p.ended++
	switch e.Phase {
	case "done":
		id := ""
		if e.ID != "" {
			id = " [id=" + Line(e.ID) + "]"
		}
		p.Out.Printf("%s: %s complete after %v%s (%d/%d)\n", e.Addr, verb.noun, took, id, p.ended, p.Total)
	case "skip":
		p.Out.Printf("%s: Skipped: %s\n", e.Addr, Clean(e.Message))
	default:
		p.Out.Printf("%s: %s after %v\n", e.Addr, p.Out.Paint(Red, verb.noun+" failed"), took)
	}
}

func (p *Progress) start(e engine.Event) {
	if p.running == nil {
		p.running, p.ticker = map[string]engine.Event{}, time.AfterFunc(stillEvery, p.still)
	}
	p.running[e.Addr] = e
}

func (p *Progress) still() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, addr := range slices.Sorted(maps.Keys(p.running)) {
		if e := p.running[addr]; time.Since(e.Time) > stillEvery/2 {
			going := strings.ToLower(verbs[engine.Action(e.Kind)].going)
			p.Out.Printf("%s: Still %s... [%v elapsed]\n", addr, going, time.Since(e.Time).Round(time.Second))
		}
	}
	p.ticker.Reset(stillEvery)
}

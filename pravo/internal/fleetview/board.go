package fleetview

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/render"
)

const (
	// A board must fit a small terminal: lines that wrap or scroll cannot be taken back.
	boardLines = 12
	boardWidth = 78
)

// A Board shows what each host is doing. On a terminal it has one line for each that is busy, redrawn in place.
type Board struct {
	// Verbose keeps a line for each host that ends.
	Verbose bool

	out  render.Printer
	live bool

	mu    sync.Mutex
	busy  map[string]string
	drawn int
}

// NewBoard returns one that is empty.
func NewBoard(out render.Printer, live bool) *Board {
	return &Board{out: out, live: live, busy: map[string]string{}}
}

// Tell is for fleet.Fleet.
func (b *Board) Tell(e fleet.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.erase()
	if e.Outcome == "" {
		b.busy[e.Host] = e.Step
	} else {
		delete(b.busy, e.Host)
	}
	if b.Verbose && e.Outcome != "" {
		b.out.Printf("%s: %s\n", e.Host, paint(b.out, e.Outcome))
	}
	if !b.live {
		return
	}
	hosts := slices.Sorted(maps.Keys(b.busy))
	for _, host := range hosts[:min(len(hosts), boardLines)] {
		line := []rune(strings.Join(strings.Fields(render.Clean(host+": "+b.busy[host])), " "))
		b.out.Printf("%s\n", string(line[:min(len(line), boardWidth)]))
		b.drawn++
	}
}

func (b *Board) erase() {
	if b.drawn > 0 {
		b.out.Printf("\x1b[%dA\x1b[J", b.drawn)
	}
	b.drawn = 0
}

// Clear takes the busy lines away.
func (b *Board) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.erase()
	clear(b.busy)
}

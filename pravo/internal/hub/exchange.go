package hub

import (
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

const (
	// maxCalls is for one router, whose daemon holds 64 connections in all.
	maxCalls = 48
	// returnWait is how long a router that has just joined or gone is waited for. So is every router after a start.
	returnWait = 5 * time.Second
	// skewStep is the least change of a clock that is worth writing down.
	skewStep = 5
)

// An exchange knows which routers are connected, and which operators are calling them.
type exchange struct {
	log       *slog.Logger
	startedAt time.Time

	mu       sync.Mutex
	online   map[string]*session
	calls    map[string][]*call // by router
	seen     map[string]Sighting
	reported bool // seen has been written as it is
}

// A call is one connection of an operator's to a router.
type call struct {
	id       string
	conn     *tls.Conn
	operator string
	pass     string
	router   string
	// key is that of the router when the call began.
	key string
	// answered gets one value, after which waiting is false. The exchange's lock guards that.
	answered chan answer
	waiting  bool
	// over is closed when the call has ended.
	over chan struct{}
}

// An answer is a stream, or why the router could not make one.
type answer struct {
	stream  *tls.Conn
	failure string
}

func newExchange(seen map[string]Sighting, log *slog.Logger) *exchange {
	for name, sighting := range seen {
		seen[name] = sighting.afterCrash()
	}
	return &exchange{
		log: log, startedAt: time.Now(), seen: seen, online: map[string]*session{}, calls: map[string][]*call{},
	}
}

// expect notes that a router has joined, and drops any other that had its name.
func (x *exchange) expect(name, key string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if s := x.online[name]; s == nil {
		x.note(name, Sighting{Since: time.Now()})
	} else if s.key != key {
		s.close()
	}
	for _, c := range x.calls[name] {
		if c.key != key {
			c.hangUp()
		}
	}
}

func (x *exchange) note(name string, sighting Sighting) {
	x.seen[name] = sighting
	x.reported = false
}

// arrive makes a session the router's only one. What was asked on an earlier one is asked again, since
// that may have been dead.
func (x *exchange) arrive(s *session, sighting Sighting) {
	x.mu.Lock()
	sighting.Online, sighting.Since = true, time.Now()
	old := x.online[s.name]
	if old != nil {
		old.close()
		sighting.Since = x.seen[s.name].Since
	}
	x.online[s.name] = s
	x.note(s.name, sighting)
	for _, c := range x.calls[s.name] {
		if c.waiting {
			s.tell(hubwire.Dial, c.id)
		}
	}
	x.mu.Unlock()
	if old == nil {
		x.log.Info("online", "router", s.name, "from", sighting.From, "daemon", sighting.Daemon)
	}
}

func (x *exchange) depart(s *session) {
	x.mu.Lock()
	last := x.online[s.name] == s
	if last {
		delete(x.online, s.name)
		sighting := x.seen[s.name]
		sighting.Online, sighting.Since = false, time.Now()
		x.note(s.name, sighting)
	}
	x.mu.Unlock()
	if last {
		x.log.Info("offline", "router", s.name)
	}
}

func (x *exchange) noteSkew(name string, skew int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if sighting := x.seen[name]; max(skew-sighting.Skew, sighting.Skew-skew) >= skewStep {
		sighting.Skew = skew
		x.note(name, sighting)
	}
}

// place asks a router for a stream. Unless it fails, call end.
func (x *exchange) place(c *call) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	s := x.online[c.router]
	if s == nil && time.Since(x.seen[c.router].Since) > returnWait && time.Since(x.startedAt) > returnWait {
		return x.absent(c.router)
	}
	if len(x.calls[c.router]) >= maxCalls {
		return &hubwire.Refusal{Code: hubwire.Busy, Text: "the hub carries too many connections to this router"}
	}
	c.id, c.waiting = rand.Text(), true
	c.answered, c.over = make(chan answer, 1), make(chan struct{})
	x.calls[c.router] = append(x.calls[c.router], c)
	if s != nil {
		s.tell(hubwire.Dial, c.id)
	}
	return nil
}

// absent needs the lock.
func (x *exchange) absent(router string) error {
	text := "the router is not connected to the hub"
	if since := x.seen[router].Since; !since.IsZero() {
		text += ", which last heard of it at " + since.UTC().Format(time.RFC3339)
	}
	return &hubwire.Refusal{Code: hubwire.Offline, Text: text}
}

// checkOnline returns the refusal for a router that is not.
func (x *exchange) checkOnline(router string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.online[router] != nil {
		return nil
	}
	return x.absent(router)
}

// answer gives a waiting call its answer. It returns nil if the router has no such call.
func (x *exchange) answer(router, id string, a answer) *call {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, c := range x.calls[router] {
		if c.waiting && c.id == id {
			c.waiting = false
			c.answered <- a
			return c
		}
	}
	return nil
}

func (x *exchange) end(c *call) {
	x.mu.Lock()
	defer x.mu.Unlock()
	close(c.over)
	x.calls[c.router] = slices.DeleteFunc(x.calls[c.router], func(other *call) bool { return other == c })
	if len(x.calls[c.router]) == 0 {
		delete(x.calls, c.router)
	}
}

func (c *call) hangUp() { c.conn.NetConn().Close() }

func (x *exchange) sessions() []*session {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Values(x.online))
}

func (x *exchange) allCalls() []*call {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(x.calls))...)
}

// report passes on the sightings, unless write has taken them as they are.
func (x *exchange) report(write func(map[string]Sighting) error) error {
	x.mu.Lock()
	if x.reported {
		x.mu.Unlock()
		return nil
	}
	seen := maps.Clone(x.seen)
	x.reported = true
	x.mu.Unlock()
	err := write(seen)
	if err != nil {
		x.mu.Lock()
		x.reported = false
		x.mu.Unlock()
	}
	return err
}

package callhome

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/conns"
)

// A pace is how closely the connection to the hub is looked after.
type pace struct {
	pingEvery, pongWait time.Duration
	// longestPause bounds the random wait between tries.
	longestPause time.Duration
}

var (
	idlePace = pace{hubwire.PingEvery, 30 * time.Second, time.Minute}
	// A change can kill the connection without a sign, and its window does not wait.
	windowPace = pace{2 * time.Second, 5 * time.Second, 2 * time.Second}
)

const (
	// refusedPause replaces longestPause while the hub will not have the router. Each try then costs a handshake.
	refusedPause = 10 * time.Minute
	// steadyAfter is how long a connection must last for its loss to be tried again at once.
	steadyAfter = time.Minute
	// afterWindow is how long a window's pace lasts after it, and how long one is looked for after a stream.
	afterWindow = time.Minute
	// addressEvery spares the flash where the hub's name has several addresses.
	addressEvery = time.Hour
)

// A place is a membership, ready to dial.
type place struct {
	*Membership
	config *tls.Config
}

// A presence keeps one connection to one hub. All times are uptimes.
type presence struct {
	*Link
	place atomic.Pointer[place]
	// member ends when the router leaves the hub, and takes the streams with it.
	member context.Context
	leave  context.CancelFunc
	// dialling has a value for each stream that is being made.
	dialling chan struct{}
	// asked is set by each call for a stream.
	asked atomic.Bool

	// The rest belongs to step.
	control *control
	// outdated is set until a new connection has replaced one that may seem alive.
	outdated bool
	failures int
	refused  bool
	retryAt  time.Duration
	// complaint is the last one logged.
	complaint string

	lookUntil, hurryUntil time.Duration
	change                change
	nextAddressAt         time.Duration
}

func newPresence(l *Link) *presence {
	p := &presence{Link: l, dialling: make(chan struct{}, conns.Max)}
	p.member, p.leave = context.WithCancel(context.Background())
	p.asked.Store(true) // the daemon may have started inside a window
	return p
}

// update takes in the file's latest content.
func (p *presence) update(at *place) {
	old := p.place.Swap(at)
	// A router that has joined again is no longer refused, and a new key must be seen to work.
	if p.control == nil || old.HubKeys[0] != at.HubKeys[0] {
		p.redial()
	}
}

// redial asks for a new connection at once.
func (p *presence) redial() { p.outdated, p.retryAt = true, 0 }

func (p *presence) hangUp() {
	if p.control != nil {
		p.control.close()
		p.control = nil
	}
}

// end does nothing to a nil presence.
func (p *presence) end() {
	if p != nil {
		p.hangUp()
		p.leave()
	}
}

// step does what is due.
func (p *presence) step(ctx context.Context) {
	now := p.clock().Uptime
	pace := p.watchWindow(now)
	if p.control != nil {
		if err := p.control.check(p.clock(), pace); err != nil {
			if now-p.control.openedAt >= steadyAfter {
				p.failures = 0
			}
			p.hangUp()
			p.fail(err, pace)
		}
	}
	if !p.refused {
		p.retryAt = min(p.retryAt, now+pace.longestPause)
	}
	if (p.control == nil || p.outdated) && now >= p.retryAt {
		if err := p.connect(ctx); err != nil && ctx.Err() == nil {
			p.fail(err, pace)
		}
	}
}

// watchWindow asks for a new connection when a change has taken effect or has been rolled back.
// It looks only while an operator is at work, as reading the window every second would cost an idle router too much.
func (p *presence) watchWindow(now time.Duration) pace {
	if p.asked.Swap(false) {
		p.lookUntil = now + afterWindow
	}
	if now < p.lookUntil {
		w := p.dialer.window()
		if w != nil {
			p.lookUntil, p.hurryUntil = now+afterWindow, now+afterWindow
		}
		latest := settledChange(w, now)
		stillSettling := w != nil && latest == change{}
		if latest != p.change && !stillSettling {
			p.change = latest
			p.redial()
		}
	}
	if now < p.hurryUntil {
		return windowPace
	}
	return idlePace
}

// fail picks the time of the next try at random, so that a hub's routers do not all come back at once.
func (p *presence) fail(err error, pace pace) {
	refusal, _ := errors.AsType[*hubwire.Refusal](err)
	p.refused = refusal != nil && refusal.Code == hubwire.Denied
	longest := pace.longestPause
	if p.refused {
		longest = refusedPause
	}
	p.retryAt = p.clock().Uptime + rand.N(min(time.Second<<p.failures, longest))
	p.failures = min(p.failures+1, 10)
	if p.control == nil && p.complaint == "" || p.refused && p.complaint != err.Error() {
		p.complaint = err.Error()
		p.log.Printf(openwrt.Warning, "hub: not connected to %s, and will keep trying: %v", p.place.Load().Address, err)
	}
}

// connect replaces the lasting connection. The old one stays if no new one can be made.
func (p *presence) connect(ctx context.Context) error {
	at := p.place.Load()
	conn, way, err := p.dialer.dial(ctx, at.Membership, at.config)
	if err != nil {
		return err
	}
	wall := strconv.FormatInt(p.clock().Wall, 10)
	if _, err := hubwire.Ask(conn, hubwire.Router, at.Name, release.Version, wall); err != nil {
		conn.Close()
		return err
	}
	_ = conn.SetDeadline(time.Time{})
	if p.control == nil {
		p.log.Printf(openwrt.Notice, "hub: connected to %s as %s", at.Address, at.Name)
	}
	p.hangUp()
	p.outdated, p.refused, p.complaint = false, false, ""
	p.control = newControl(conn, p.clock().Uptime)
	p.remember(at, hubwire.PeerKey(conn.ConnectionState()), way)
	go p.control.listen(p.obey)
	return nil
}

// remember stores what a connection has shown: that the hub has its new key, and where its name leads.
func (p *presence) remember(at *place, hubKey string, way conns.Outbound) {
	if len(at.HubKeys) > 1 && hubKey == at.HubKeys[0] {
		p.store(func(m *Membership) { m.HubKeys = []string{hubKey} })
	}
	moved := way.ByName && way.Unproven == "" && way.Hub.String() != at.LastAddress
	if moved && way.BegunAt >= p.nextAddressAt {
		p.nextAddressAt = way.BegunAt + addressEvery
		p.store(func(m *Membership) { m.LastAddress = way.Hub.String() })
	}
}

func (p *presence) store(change func(*Membership)) {
	if err := p.place.Load().amend(p.root, change); err != nil {
		p.log.Printf(openwrt.Err, "hub: %v", err)
	}
}

// obey acts on a line from the hub. It runs beside step.
func (p *presence) obey(conn *tls.Conn, line hubwire.Line) {
	switch verb, subject := line.Word(0), line.Word(1); {
	case verb == hubwire.Key && hubwire.ValidKey(subject) && subject != p.place.Load().HubKeys[0]:
		inUse := hubwire.PeerKey(conn.ConnectionState())
		p.store(func(m *Membership) { m.HubKeys = []string{subject, inUse} })
	case verb == hubwire.Dial:
		p.asked.Store(true)
		select {
		case p.dialling <- struct{}{}:
		default:
			return // the hub gives up by itself
		}
		go func() {
			defer func() { <-p.dialling }()
			if err := p.stream(subject); err != nil {
				_ = hubwire.Send(conn, hubwire.Failed, subject, err.Error())
			}
		}()
	}
}

// stream makes the connection that the hub has called for, and hands it to the server.
func (p *presence) stream(id string) error {
	at := p.place.Load()
	conn, way, err := p.dialer.dial(p.member, at.Membership, at.config)
	if err != nil {
		return err
	}
	if _, err := hubwire.Ask(conn, hubwire.Stream, at.Name, id); err != nil {
		conn.Close()
		return err
	}
	_ = conn.SetDeadline(time.Time{})
	if _, err := Load(p.root); err != nil {
		way.Unproven = "the router would not find its hub after a reboot: " + err.Error()
	}
	admitted := p.pool.Adopt(conn, way)
	keep := context.AfterFunc(p.member, func() { admitted.Close() })
	context.AfterFunc(admitted.Alive, func() { keep() })
	select {
	case p.streams <- admitted:
	case <-p.closed:
		admitted.Close()
	}
	return nil
}

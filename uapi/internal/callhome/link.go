package callhome

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/conns"
)

// tick is how often the link looks at its file, its timers and the window.
const tick = time.Second

// A Link is a listener whose connections the router dials itself. It is idle until the router joins a hub.
type Link struct {
	root   openwrt.Root
	clock  openwrt.Clock
	log    *openwrt.Log
	pool   *conns.Pool
	dialer *dialer

	streams chan net.Conn
	closing sync.Once
	closed  chan struct{}
}

// NewLink returns one that does nothing until Run.
func NewLink(root openwrt.Root, clock openwrt.Clock, log *openwrt.Log, pool *conns.Pool) *Link {
	windows := applyconfirm.NewStore(root, clock)
	window := func() *applyconfirm.Window {
		w, _ := windows.Current() // one that cannot be read cannot be acked
		return w
	}
	return &Link{
		root: root, clock: clock, log: log, pool: pool,
		dialer:  &dialer{root: root, clock: clock, window: window},
		streams: make(chan net.Conn),
		closed:  make(chan struct{}),
	}
}

// Run keeps the router connected to whichever hub it has joined, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	var current *presence
	var read openwrt.Stamp
	var unread error // its cause may pass while the file stays as it is
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if stamp := l.root.Stamp(File); stamp != read || unread != nil {
			current, unread = l.follow(current)
			if unread != nil && stamp != read {
				l.log.Printf(openwrt.Err, "hub: %v", unread)
			}
			read = stamp
		}
		if current != nil {
			current.step(ctx)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	// Streams are left to the server, which lets their requests end.
	if current != nil {
		current.hangUp()
	}
}

// follow returns the presence that the file now calls for, or nil. If the file cannot be read it keeps the
// current one, which may be the only way to the router.
func (l *Link) follow(current *presence) (*presence, error) {
	m, err := Load(l.root)
	if err != nil {
		return current, err
	}
	if m == nil {
		current.end()
		return nil, nil
	}
	config, err := m.tlsConfig()
	if err != nil {
		return current, err
	}
	if current == nil || !m.same(current.place.Load().Membership) {
		current.end()
		current = newPresence(l)
	}
	current.update(&place{m, config})
	return current, nil
}

// Accept implements net.Listener.
func (l *Link) Accept() (net.Conn, error) {
	select {
	case conn := <-l.streams:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Link) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

// Addr implements net.Listener.
func (l *Link) Addr() net.Addr { return new(net.TCPAddr) }

// Package conns bounds the daemon's connections, so that its memory is bounded too.
//
// A plain cap would let idle or slow peers keep an ack out. So at the cap, the
// connection that has kept the daemon waiting longest is closed to make room.
package conns

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/uapi/uapi/openwrt"
)

const (
	// Max is the most connections that are open at once. Others wait in the kernel.
	Max = 64
	// grace is how long a connection may keep the daemon waiting, even at the cap.
	grace = time.Second
)

// A Pool is the connections of all listeners.
type Pool struct {
	clock openwrt.Clock
	// freed has a value if a connection may have closed since the last look.
	freed chan struct{}

	mu sync.Mutex
	// open says since what uptime the daemon has waited for each peer, or 0 while
	// it is working for it.
	open map[*Conn]time.Duration
	// crowded is set once a connection has had to wait.
	crowded bool
}

// NewPool returns an empty pool.
func NewPool(clock openwrt.Clock) *Pool {
	return &Pool{clock: clock, freed: make(chan struct{}, 1), open: map[*Conn]time.Duration{}}
}

// Limit makes a listener's connections count against the pool.
func (p *Pool) Limit(l net.Listener) net.Listener { return listener{l, p} }

type listener struct {
	net.Listener
	pool *Pool
}

func (l listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.pool.add(&Conn{stream: raw.(*net.TCPConn)}), nil
}

// Adopt makes a connection that the daemon has dialled count against the pool.
func (p *Pool) Adopt(conn *tls.Conn, way Outbound) *Conn {
	return p.add(&Conn{stream: conn, Outbound: &way})
}

// add waits for room.
func (p *Pool) add(c *Conn) *Conn {
	c.pool = p
	c.Alive, c.end = context.WithCancel(context.Background())
	for !p.admit(c) {
		if victim := p.longestWaitedFor(); victim != nil {
			_ = victim.drop()
		}
		select {
		case <-p.freed:
		case <-time.After(grace / 20):
		}
	}
	return c
}

func (p *Pool) admit(c *Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) >= Max {
		p.crowded = true
		return false
	}
	c.OpenedAt = p.clock().Uptime
	p.open[c] = c.OpenedAt
	if c.Outbound != nil {
		c.OpenedAt = c.Outbound.BegunAt
	} else if p.crowded {
		c.OpenedAt -= age(c.stream.(*net.TCPConn))
	}
	return true
}

func (p *Pool) longestWaitedFor() (victim *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	oldest := p.clock().Uptime - grace
	for c, since := range p.open {
		if since != 0 && since < oldest {
			victim, oldest = c, since
		}
	}
	return victim
}

// An Outbound is how the daemon has got out to its hub.
type Outbound struct {
	Hub netip.AddrPort
	// ByName is set if the hub's address is a name, so that the way depends on DNS.
	ByName bool
	// Name is then that name.
	Name string
	// BegunAt is the uptime before the lookup.
	BegunAt time.Duration
	// Unproven, unless empty, says why a router that had just booted might not get out. No ack counts then.
	Unproven string
}

// A stream is a TCP connection, or TLS to a hub.
type stream interface {
	net.Conn
	CloseWrite() error
}

// A Conn is a connection in a pool.
type Conn struct {
	stream
	// OpenedAt is the uptime at which it was begun. An ack is judged by it.
	OpenedAt time.Duration
	// Outbound is nil for one that came in.
	Outbound *Outbound

	// Alive ends when the daemon closes it.
	Alive context.Context

	pool   *Pool
	end    context.CancelFunc
	unread atomic.Bool
}

// age is how long a connection has waited in the kernel, having sent nothing yet.
func age(c *net.TCPConn) (age time.Duration) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				age = time.Duration(info.Last_data_sent) * time.Millisecond
			}
		})
	}
	const tick = 10 * time.Millisecond // the kernel's clock may be this coarse
	return max(0, age-tick)
}

// Linger says that the peer may still be sending. Closing on unread data resets
// the connection, and the peer would lose the answer that says why.
func (c *Conn) Linger() { c.unread.Store(true) }

// Close gives the connection's place up.
func (c *Conn) Close() error {
	if c.unread.Load() && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(grace)) == nil {
		_, _ = io.Copy(io.Discard, c.stream)
	}
	return c.drop()
}

func (c *Conn) drop() error {
	c.pool.mu.Lock()
	delete(c.pool.open, c)
	c.end()
	c.pool.mu.Unlock()
	select {
	case c.pool.freed <- struct{}{}:
	default:
	}
	return c.stream.Close()
}

// Work protects the connection from being closed for room, until done is called.
func (c *Conn) Work() (done func()) {
	c.waitFrom(0)
	return func() { c.waitFrom(c.pool.clock().Uptime) }
}

func (c *Conn) waitFrom(uptime time.Duration) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if _, open := c.pool.open[c]; open {
		c.pool.open[c] = uptime
	}
}

type contextKey struct{}

// Context is for http.Server.ConnContext.
func Context(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, contextKey{}, c)
}

// From returns the connection of a request that came through a pool.
func From(ctx context.Context) *Conn { return ctx.Value(contextKey{}).(*Conn) }

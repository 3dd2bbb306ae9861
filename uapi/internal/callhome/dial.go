package callhome

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/conns"
)

const (
	// connectWait covers the lookup and TCP. It leaves the hub's patience enough for a second address.
	connectWait = 6 * time.Second
	// greetingWait covers TLS and the hub's first answer.
	greetingWait = 15 * time.Second
	// resolverMemory is how long Go's resolver goes on with the files that it has read.
	resolverMemory = 5 * time.Second
	// signalWait lets dnsmasq act on a signal before it is asked.
	signalWait = 100 * time.Millisecond
)

// newResolver is for one lookup. A shared one would give the answer of a lookup that began earlier.
func newResolver() *net.Resolver { return &net.Resolver{PreferGo: true} }

// connect leaves a deadline on the connection.
func connect(ctx context.Context, address string, config *tls.Config) (*tls.Conn, error) {
	dialer := net.Dialer{
		Timeout: connectWait,
		// Pings do that work, in fewer bytes.
		KeepAlive: -1,
		Resolver:  newResolver(),
	}
	raw, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	_ = raw.SetDeadline(time.Now().Add(greetingWait))
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

// A dialer makes connections as the first after a boot would be made, and says of each whether it was.
type dialer struct {
	root  openwrt.Root
	clock openwrt.Clock
	// window returns the open one, or nil.
	window func() *applyconfirm.Window

	mu sync.Mutex
	// flushed is the change after which dnsmasq last forgot its names.
	flushed change
	// resolverFiles is their text as last seen, and resolverFollows the uptime from which lookups go by it.
	resolverFiles   *string
	resolverFollows time.Duration

	// lookupFailure is that of the hub's name, until it is seen to resolve or a change may have cured it.
	lookupFailure atomic.Pointer[net.DNSError]
	rechecking    atomic.Bool
}

// A change is a window's reloads, once the network has followed them. The zero value is none.
type change struct {
	token     string
	settledAt time.Duration
}

func settledChange(w *applyconfirm.Window, now time.Duration) change {
	if w == nil || w.SettledAt == 0 || now < w.SettledAt {
		return change{}
	}
	return change{w.Token, w.SettledAt}
}

func (d *dialer) dial(ctx context.Context, m *Membership, config *tls.Config) (*tls.Conn, conns.Outbound, error) {
	way := conns.Outbound{BegunAt: d.clock().Uptime}
	if _, err := netip.ParseAddrPort(m.Address); err != nil {
		way.ByName = true
		way.Name, _, _ = net.SplitHostPort(m.Address)
		way.Unproven = d.forgetNames(way.BegunAt)
	}
	conn, err := d.connectAsJoined(ctx, m, config)
	if err != nil && way.ByName && m.LastAddress != "" {
		// Broken DNS must not strand a router. But it must not be acked either.
		way.Unproven = "the router reaches its hub only at a remembered address, and not by name: " + err.Error()
		byName := err
		if conn, err = connect(ctx, m.LastAddress, config); err != nil && err.Error() != byName.Error() {
			err = fmt.Errorf("%w; and at the remembered address: %w", byName, err)
		}
	}
	if err != nil {
		return nil, way, err
	}
	way.Hub, _ = netip.ParseAddrPort(conn.RemoteAddr().String())
	return conn, way, nil
}

// connectAsJoined fails at once while the name is known not to resolve, if there is an address to fall back on.
// A silent DNS server would otherwise hold up each connection for longer than an operator's program waits.
func (d *dialer) connectAsJoined(ctx context.Context, m *Membership, config *tls.Config) (*tls.Conn, error) {
	host, _, _ := net.SplitHostPort(m.Address)
	if failure := d.lookupFailure.Load(); failure != nil && failure.Name == host && m.LastAddress != "" {
		go d.recheck(ctx, host)
		return nil, failure
	}
	conn, err := connect(ctx, m.Address, config)
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		d.lookupFailure.Store(failure)
	}
	return conn, err
}

// recheck lets later connections go by a name that resolves again.
func (d *dialer) recheck(ctx context.Context, host string) {
	if d.rechecking.Swap(true) {
		return
	}
	defer d.rechecking.Store(false)
	ctx, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	if _, err := newResolver().LookupIPAddr(ctx, host); err == nil {
		d.lookupFailure.Store(nil)
	}
}

// forgetNames makes the next lookup a real one, or says why it is not.
func (d *dialer) forgetNames(now time.Duration) (unproven string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if latest := settledChange(d.window(), now); latest != (change{}) && latest != d.flushed {
		d.flushDnsmasq()
		d.flushed = latest
		d.lookupFailure.Store(nil)
	}
	// Not through the root: these are the files that Go reads.
	servers, _ := os.ReadFile("/etc/resolv.conf")
	hosts, _ := os.ReadFile("/etc/hosts")
	files := string(servers) + string(hosts)
	if d.resolverFiles != nil && *d.resolverFiles != files {
		d.resolverFollows = d.clock().Uptime + resolverMemory
	}
	d.resolverFiles = &files
	if now < d.resolverFollows {
		return "resolv.conf or the hosts file has just changed, and the lookup of the hub's name may not have followed"
	}
	return ""
}

// flushDnsmasq has procd send it the SIGHUP that empties its cache, as its own reload does.
func (d *dialer) flushDnsmasq() {
	conn, err := bus.Dial(d.root.Path("/"))
	if err != nil {
		return // without procd there is no dnsmasq of the router's
	}
	defer conn.Close()
	if _, err := conn.Call("service", "signal", bus.String("name", "dnsmasq")); err == nil {
		time.Sleep(signalWait)
	}
}

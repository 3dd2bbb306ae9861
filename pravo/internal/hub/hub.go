// Package hub joins operators to routers that dial out. Package hubwire has the protocol.
//
// It decides who may reach which router, and copies bytes. Those are the API's own TLS, so it cannot know
// a token, a request or a configuration.
package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/internal/hubwire"
)

const (
	// greetingWait is for TLS and the first line. A slow router on a bad link needs a few seconds.
	greetingWait = 15 * time.Second
	// upkeepEvery is how soon a revocation takes effect on open connections, and "list" follows.
	upkeepEvery = 500 * time.Millisecond
)

// Options say where a hub is.
type Options struct {
	// Data is the directory of its Store.
	Data   string
	Listen string
	// Address is what routers and operators dial. The default is where it listens, or failing that the last one given.
	Address string
	// Metrics, unless empty, is where it serves /metrics and /healthz over plain HTTP.
	Metrics string
	Log     *slog.Logger
}

// A Hub serves one Store.
type Hub struct {
	store        *Store
	log          *slog.Logger
	claim, alive *flock.Flock
	listener     net.Listener
	// monitor is nil without Options.Metrics.
	monitor net.Listener

	strangers *strangers
	exchange  *exchange
	counts    counts

	mu sync.Mutex
	// revision is the store's, as of which identities were read and connections checked.
	revision   string
	identities []hubwire.Identity
}

// Start takes the store and the ports. Call Serve next, which gives them back.
func Start(o Options) (_ *Hub, err error) {
	if o.Address != "" && !hubwire.ValidAddress(o.Address) {
		return nil, errors.New("the hub's address must be HOST:PORT, such as hub.example.net:8444")
	}
	store, err := Create(o.Data)
	if err != nil {
		return nil, err
	}
	h := &Hub{
		store: store, log: o.Log, strangers: newStrangers(), revision: store.revision(),
		claim: flock.New(store.path(claimFile)), alive: flock.New(store.path(aliveFile)),
	}
	defer func() {
		if err != nil {
			h.release()
		}
	}()
	if claimed, err := h.claim.TryLock(); !claimed {
		return nil, cmp.Or(err, fmt.Errorf("another hub is running on %s", o.Data))
	}
	if h.identities, err = store.identities(); err != nil {
		return nil, err
	}
	h.exchange = newExchange(store.sightings(), o.Log)
	if err := h.listen(o); err != nil {
		return nil, err
	}
	if h.publish() != nil {
		// A full disk must not cut routers off, nor leave an earlier hub's status to pass for ours. keepUp logs it.
		_ = os.Remove(store.path(statusFile))
	}
	return h, h.alive.Lock()
}

func (h *Hub) listen(o Options) (err error) {
	if h.listener, err = net.Listen("tcp", o.Listen); err != nil {
		return err
	}
	if o.Metrics != "" {
		if h.monitor, err = net.Listen("tcp", o.Metrics); err != nil {
			return err
		}
	}
	host, _, _ := net.SplitHostPort(o.Listen) // it has been listened on
	_, port, _ := net.SplitHostPort(h.Addr().String())
	if address := cmp.Or(o.Address, net.JoinHostPort(host, port)); hubwire.ValidAddress(address) {
		return h.store.setAddress(address)
	}
	if _, err := h.store.Address(); err != nil {
		h.log.Warn(err.Error())
	}
	return nil
}

func (h *Hub) release() {
	for _, l := range []net.Listener{h.listener, h.monitor} {
		if l != nil {
			l.Close()
		}
	}
	h.alive.Close()
	h.claim.Close()
}

// Addr is where it listens.
func (h *Hub) Addr() net.Addr { return h.listener.Addr() }

// MetricsAddr is nil if it serves none.
func (h *Hub) MetricsAddr() net.Addr {
	if h.monitor == nil {
		return nil
	}
	return h.monitor.Addr()
}

// Serve returns when ctx has ended, and all connections with it.
func (h *Hub) Serve(ctx context.Context) {
	defer h.release()
	var running sync.WaitGroup
	running.Go(func() { h.keepUp(ctx) })
	if h.monitor != nil {
		running.Go(func() { h.serveMetrics(ctx) })
	}
	context.AfterFunc(ctx, func() { h.listener.Close() })
	config := hubwire.Config()
	config.ClientAuth = tls.RequestClientCert // an operator has none
	config.GetCertificate = h.certificate
	for ctx.Err() == nil {
		raw, err := h.listener.Accept()
		if err != nil {
			// Out of descriptors, most likely.
			h.strangers.evict()
			time.Sleep(10 * time.Millisecond)
			continue
		}
		h.strangers.add(raw)
		running.Go(func() {
			defer raw.Close()
			defer context.AfterFunc(ctx, func() { raw.Close() })()
			h.attend(ctx, tls.Server(raw, config))
		})
	}
	running.Wait()
	_ = h.publish() // without a hub, nobody is online whatever it says
}

// certificate picks the key that a router prefers, among those that the hub still has.
func (h *Hub) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if !slices.Contains(hello.SupportedProtos, hubwire.Protocol) {
		return nil, errors.New("not a hub's protocol")
	}
	shown := preferred(h.refresh(), hello.SupportedProtos)
	h.strangers.noteHello(hello.Conn, shown.Key)
	return &shown.Certificate, nil
}

func preferred(identities []hubwire.Identity, hints []string) hubwire.Identity {
	for _, hint := range hints {
		for _, identity := range identities {
			if hint == hubwire.Hint(identity.Key) {
				return identity
			}
		}
	}
	return identities[0]
}

// keepUp follows the store, and keeps its status true.
func (h *Hub) keepUp(ctx context.Context) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	var failing bool
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		h.refresh()
		err := h.publish()
		if err != nil && !failing {
			h.log.Error("cannot write the hub's status", "error", err)
		}
		failing = err != nil
	}
}

func (h *Hub) publish() error { return h.exchange.report(h.store.saveSightings) }

// refresh acts on what commands have changed in the store, and returns the hub's keys, newest first.
func (h *Hub) refresh() []hubwire.Identity {
	h.mu.Lock()
	defer h.mu.Unlock()
	revision := h.store.revision()
	if revision == h.revision {
		return h.identities
	}
	h.revision = revision
	if identities, err := h.store.identities(); err != nil {
		h.log.Error("cannot read the hub's keys, and goes on with those it has", "error", err)
	} else {
		h.identities = identities
	}
	h.reviewSessions(h.identities)
	h.reviewCalls()
	return h.identities
}

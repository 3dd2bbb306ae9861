package hub

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// counts only grow.
type counts struct {
	calls, unanswered, denied, strangers, bytes atomic.Int64
}

func (h *Hub) serveMetrics(ctx context.Context) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", h.writeMetrics)
	routes.HandleFunc("GET /healthz", h.writeHealth)
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(h.monitor); ctx.Err() == nil {
		h.log.Error("the metrics are no longer served", "error", err)
	}
}

// writeHealth fails if the store cannot be read, as no router could then connect.
func (h *Hub) writeHealth(w http.ResponseWriter, _ *http.Request) {
	if _, err := h.store.settings(); err != nil {
		http.Error(w, "the hub cannot read its store", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// writeMetrics uses Prometheus's text format. It names no router and no operator.
func (h *Hub) writeMetrics(w http.ResponseWriter, _ *http.Request) {
	joined, err := h.store.names(routersDir)
	if err != nil {
		http.Error(w, "the hub cannot read its store", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	write := func(kind, name, help string, value int64) {
		fmt.Fprintf(w, "# HELP pravo_hub_%[2]s %[3]s\n# TYPE pravo_hub_%[2]s %[1]s\npravo_hub_%[2]s %[4]d\n",
			kind, name, help, value)
	}
	gauge := func(name, help string, value int) { write("gauge", name, help, int64(value)) }
	counter := func(name, help string, value *atomic.Int64) { write("counter", name, help, value.Load()) }
	gauge("routers", "Routers that have joined.", len(joined))
	gauge("routers_online", "Routers that are connected.", len(h.exchange.sessions()))
	gauge("calls", "Connections of operators that are open.", len(h.exchange.allCalls()))
	gauge("strangers", "Connections that have not said yet who they are.", h.strangers.count())
	gauge("keys", "Keys that the hub has. More than one means that a rotation is not finished.", len(h.refresh()))
	counter("calls_total", "Connections of operators that reached a router.", &h.counts.calls)
	counter("calls_unanswered_total", "Those for which a router made no connection.", &h.counts.unanswered)
	counter("denied_total", "Invitations, routers and operators that were refused.", &h.counts.denied)
	counter("strangers_total", "Connections that ended without saying who they were.", &h.counts.strangers)
	counter("relayed_bytes_total", "Bytes that ended calls have carried.", &h.counts.bytes)
}

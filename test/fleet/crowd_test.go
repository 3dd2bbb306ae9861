//go:build e2e

package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// A crowd is one server that stands in for many routers, each under a path of its own. They begin as copies of
// a real daemon's state. They create sections and keep a ledger, and they validate nothing.
type crowd struct {
	*httptest.Server
	routers map[string]*standIn
}

// A standIn keeps its state as the text of its answer.
type standIn struct {
	mu    sync.Mutex
	state []byte
	tag   string
}

// newCrowd declares and binds the hosts.
func newCrowd(s *estate.Squad, hosts []string) *crowd {
	model := rig.NewRouter(s.T).Start()
	stock := rig.Decode[transact.State](model.Get("/state?package=*&list=keys&list=cron_jobs&ledger=1").OK())
	model.Stop()

	c := &crowd{routers: map[string]*standIn{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{host}/api/v3/state", c.read)
	mux.HandleFunc("POST /{host}/api/v3/transaction", c.transact)
	mux.HandleFunc("POST /{host}/api/v3/confirm", answerWindow(client.Armed, 60))
	mux.HandleFunc("/{host}/api/v3/confirm/w", answerWindow(client.Armed, 60))
	mux.HandleFunc("POST /{host}/api/v3/confirm/w", answerWindow(client.Committed, 0))
	c.Server = httptest.NewTLSServer(mux)
	s.T.Cleanup(c.Close)

	var bindings strings.Builder
	for _, host := range hosts {
		stock.Facts.ID = host
		c.routers[host] = new(standIn)
		check.Must(s.T, c.routers[host].keep(stock))
		s.Put("hosts/"+host+".yaml", estate.Documents("type: Host\nname: "+host))
		fmt.Fprintf(&bindings, "%s: {endpoint: %q, token: any, fingerprint: %q}\n", host, c.endpoint(host), c.fingerprint())
	}
	check.Must(s.T, os.WriteFile(s.Bindings, []byte(bindings.String()), 0o600))
	return c
}

func (c *crowd) endpoint(host string) string { return c.URL + "/" + host + "/api/v3" }

func (c *crowd) fingerprint() string { return fmt.Sprintf("%x", sha256.Sum256(c.Certificate().Raw)) }

func (r *standIn) keep(state transact.State) (err error) {
	r.state, err = json.Marshal(state)
	r.tag = fmt.Sprintf(`"%x"`, sha256.Sum256(r.state))
	return err
}

func (c *crowd) read(w http.ResponseWriter, req *http.Request) {
	r := c.routers[req.PathValue("host")]
	r.mu.Lock()
	defer r.mu.Unlock()
	w.Header().Set("ETag", r.tag)
	if req.Header.Get("If-None-Match") == r.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	_, _ = w.Write(r.state)
}

func (c *crowd) transact(w http.ResponseWriter, req *http.Request) {
	var t transact.Transaction
	err := json.NewDecoder(req.Body).Decode(&t)
	if err == nil && !req.URL.Query().Has("dry_run") {
		err = c.routers[req.PathValue("host")].write(t)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_ = json.NewEncoder(w).Encode(transact.Result{Verdict: "safe"})
}

func (r *standIn) write(t transact.Transaction) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var state transact.State
	if err := json.Unmarshal(r.state, &state); err != nil {
		return err
	}
	if slices.ContainsFunc(t.Sections, func(e transact.SectionEdit) bool { return !e.Create }) {
		return errors.New("a stand-in only creates sections")
	}
	for _, e := range t.Sections {
		p := state.Packages[e.Package]
		p.Sections = append(p.Sections, transact.Section{ID: e.ID, Type: e.Type, Options: e.Set})
	}
	for fleet, next := range t.Ledgers {
		if was := state.Ledgers[fleet]; was != nil {
			maps.Copy(was.Entries, next.Entries)
			next.Entries = was.Entries
		}
		state.Ledgers = t.Ledgers
	}
	return r.keep(state)
}

func answerWindow(phase client.Phase, remaining int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(client.Window{
			Token: "w", Phase: phase, Timeout: 60, Remaining: remaining, Covers: []string{touched.Ledger}, Health: new(client.Health),
		})
	}
}

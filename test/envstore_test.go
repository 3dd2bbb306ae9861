package test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/uapi/uapi/pravo/env/store"
	"github.com/uapi/uapi/pravo/state"
)

// keepsTheStoreContract is what both stores must do.
func keepsTheStoreContract(t *testing.T, s store.Store) {
	ctx := t.Context()
	update := func(write func(store.Tx)) error {
		return s.Update(ctx, "lock", func(tx store.Tx) error { write(tx); return nil })
	}
	read := func(space, prefix string) (values map[string][]byte, keys []string) {
		must(t, s.View(ctx, func(tx store.Tx) error {
			keys = tx.Space(space).Keys("kind", prefix)
			values = tx.Space(space).Get("kind", append(slices.Clip(keys), "absent")...)
			return nil
		}))
		return values, keys
	}
	long := strings.Repeat("b", store.MaxName)
	first := map[string][]byte{"a/é": {0, 255}, "a/Z": []byte("z"), "a/%_'": []byte("'"), "b": []byte("0")}
	must(t, update(func(tx store.Tx) {
		tx.Create("a")
		tx.Create(long)
		tx.Space("a").Write("kind", first)
		tx.Space("a").Write("other", map[string][]byte{"a/x": {1}})
		tx.Create("a")
		equal(t, "its own write", tx.Space("a").Get("kind", "b")["b"], first["b"])
	}))
	_, keys := read("a", "a/")
	equal(t, "keys", keys, []string{"a/%_'", "a/Z", "a/é"})
	_, keys = read(long, "")
	equal(t, "keys of another space", keys, nil)

	// Whatever ends a transaction half-way, nothing of it stays.
	broken := errors.New("broken")
	for what, fail := range map[string]func(store.Tx) error{
		"an error": func(store.Tx) error { return broken },
		"Fail":     func(tx store.Tx) error { tx.Space("a").Fail(broken); return nil },
		"no space": func(tx store.Tx) error { tx.Space("none").Keys("kind", ""); return nil },
	} {
		err := s.Update(ctx, "lock", func(tx store.Tx) error {
			tx.Space("a").Write("kind", map[string][]byte{"b": nil, "c": {1}})
			tx.Drop(long)
			return fail(tx)
		})
		values, _ := read("a", "")
		equal(t, "an error after "+what, err != nil, true)
		equal(t, "values after "+what, values, first)
		read(long, "")
	}
	equal(t, "a write in a view fails", s.View(ctx, func(tx store.Tx) error { tx.Space("a").Write("kind", first); return nil }) != nil, true)

	var all errgroup.Group
	for range 20 {
		all.Go(func() error {
			return update(func(tx store.Tx) {
				tx.Space("a").Write("kind", map[string][]byte{"b": append(tx.Space("a").Get("kind", "b")["b"], '+')})
			})
		})
	}
	must(t, all.Wait())
	values, _ := read("a", "b")
	equal(t, "updates that took effect", len(values["b"])-1, 20)

	must(t, update(func(tx store.Tx) { tx.Drop("a"); tx.Create("a") }))
	values, _ = read("a", "")
	equal(t, "values of a space made again", values, nil)
	keepsTheContract(t, func() state.Backend { return store.Backend(s, "a", "state", "host") })
}

func TestBoltKeepsTheContract(t *testing.T) {
	t.Parallel()
	s, err := store.OpenBolt(t.TempDir() + "/db")
	must(t, err)
	defer s.Close()
	keepsTheStoreContract(t, s)
}

func TestServeRefusesWhatWouldLoseOrExposeData(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	serve := func(args ...string) string {
		return m.pravo(1, append([]string{"serve", "--data", m.data}, args...)...)
	}
	const loopback = "--listen=127.0.0.1:0"
	contains(t, serve(loopback), "in use by another server")
	must(t, m.server.Process.Signal(syscall.SIGTERM))
	must(t, m.server.Wait())
	contains(t, serve("--listen", ":0"), "loopback only")
	contains(t, m.pravo(1, "serve", "--data", "misspelt", loopback), "pravo serve init")
	for org, cause := range map[string]string{"acme": "exists already", "a__b": "single _", "a_": "none at its end", strings.Repeat("a", 54): "53 at most"} {
		contains(t, serve("init", "--org", org, "--admin", "x"), cause)
	}
	long := strings.Repeat("a", 50)
	m.tokens["other"] = strings.TrimSpace(m.pravo(0, "serve", "init", "--data", m.data, "--org", long, "--admin", "ada"))

	key, err := os.ReadFile(m.data + "/secret.key")
	must(t, errors.Join(err, os.WriteFile(m.data+"/secret.key", make([]byte, 32), 0o600)))
	contains(t, serve(loopback), "not the key")
	must(t, os.WriteFile(m.data+"/secret.key", key, 0o600))

	// The certificate is that of Go's test server, which is for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	private, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	m.put("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	m.put("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	m.start("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	contains(t, m.do(1, "env list"), "certificate")
	m.env = append(m.env, "SSL_CERT_FILE=cert.pem")
	m.as("other", 0, "env create staging")
	contains(t, m.as("other", 1, "env create stagings"), "at most 7 characters")
	lacks(t, m.do(0, "env list"), "staging")
	m.as("other", 1, "env list --org acme")
}

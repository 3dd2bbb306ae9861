package env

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
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/contract"
)

// keepsTheStoreContract is what both stores must do.
func keepsTheStoreContract(t *testing.T, s store.Store) {
	ctx := t.Context()
	update := func(write func(store.Tx)) error {
		return s.Update(ctx, "lock", func(tx store.Tx) error { write(tx); return nil })
	}
	read := func(space, prefix string) (values map[string][]byte, keys []string) {
		check.Must(t, s.View(ctx, func(tx store.Tx) error {
			keys = tx.Space(space).Keys("kind", prefix)
			values = tx.Space(space).Get("kind", append(slices.Clip(keys), "absent")...)
			return nil
		}))
		return values, keys
	}
	long := strings.Repeat("b", store.MaxName)
	first := map[string][]byte{"a/é": {0, 255}, "a/Z": []byte("z"), "a/%_'": []byte("'"), "b": []byte("0")}
	check.Must(t, update(func(tx store.Tx) {
		tx.Create("a")
		tx.Create(long)
		tx.Space("a").Write("kind", first)
		tx.Space("a").Write("other", map[string][]byte{"a/x": {1}})
		tx.Create("a")
		check.Equal(t, "its own write", tx.Space("a").Get("kind", "b")["b"], first["b"])
	}))
	_, keys := read("a", "a/")
	check.Equal(t, "keys", keys, []string{"a/%_'", "a/Z", "a/é"})
	_, keys = read(long, "")
	check.Equal(t, "keys of another space", keys, nil)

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
		check.Equal(t, "an error after "+what, err != nil, true)
		check.Equal(t, "values after "+what, values, first)
		read(long, "")
	}
	err := s.View(ctx, func(tx store.Tx) error {
		tx.Space("a").Write("kind", first)
		return nil
	})
	check.Equal(t, "a write in a view fails", err != nil, true)

	var all errgroup.Group
	for range 20 {
		all.Go(func() error {
			return update(func(tx store.Tx) {
				was := tx.Space("a").Get("kind", "b")["b"]
				tx.Space("a").Write("kind", map[string][]byte{"b": append(was, '+')})
			})
		})
	}
	check.Must(t, all.Wait())
	values, _ := read("a", "b")
	check.Equal(t, "updates that took effect", len(values["b"])-1, 20)

	check.Must(t, update(func(tx store.Tx) { tx.Drop("a"); tx.Create("a") }))
	values, _ = read("a", "")
	check.Equal(t, "values of a space made again", values, nil)
	contract.Backend(t, func() state.Backend { return store.Backend(s, "a", "state", "host") })
}

func TestBoltKeepsTheContract(t *testing.T) {
	t.Parallel()
	s, err := store.OpenBolt(t.TempDir() + "/db")
	check.Must(t, err)
	defer s.Close()
	keepsTheStoreContract(t, s)
}

func TestServeRefusesWhatWouldLoseOrExposeData(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	serve := func(args ...string) string {
		return m.Pravo(1, append([]string{"serve", "--data", m.data}, args...)...)
	}
	const loopback = "--listen=127.0.0.1:0"
	check.Contains(t, serve(loopback), "in use by another server")
	check.Must(t, m.server.Process.Signal(syscall.SIGTERM))
	check.Must(t, m.server.Wait())
	check.Contains(t, serve("--listen", ":0"), "loopback only")
	check.Contains(t, m.Pravo(1, "serve", "--data", "misspelt", loopback), "pravo serve init")
	for org, cause := range map[string]string{
		"acme":                  "exists already",
		"a__b":                  "single _",
		"a_":                    "none at its end",
		strings.Repeat("a", 54): "53 at most",
	} {
		check.Contains(t, serve("init", "--org", org, "--admin", "x"), cause)
	}
	long := strings.Repeat("a", 50)
	founded := m.Pravo(0, "serve", "init", "--data", m.data, "--org", long, "--admin", "ada")
	m.tokens["other"] = strings.TrimSpace(founded)

	key, err := os.ReadFile(m.data + "/secret.key")
	check.Must(t, errors.Join(err, os.WriteFile(m.data+"/secret.key", make([]byte, 32), 0o600)))
	check.Contains(t, serve(loopback), "not the key")
	check.Must(t, os.WriteFile(m.data+"/secret.key", key, 0o600))

	// The certificate is that of Go's test server, which is for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	private, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	check.Must(t, err)
	m.Put("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	m.Put("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	m.start("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	check.Contains(t, m.do(1, "env list"), "certificate")
	m.Env = append(m.Env, "SSL_CERT_FILE=cert.pem")
	m.as("other", 0, "env create staging")
	check.Contains(t, m.as("other", 1, "env create stagings"), "at most 7 characters")
	check.Lacks(t, m.do(0, "env list"), "staging")
	m.as("other", 1, "env list --org acme")
}

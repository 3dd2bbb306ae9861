package install

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/uapi/uapi/pravo/config"
)

const (
	privateSource = "my-registry.example.com/acme/x"
	defaultSource = config.DefaultHost + "/acme/x"
	discoveryPath = "/.well-known/terraform.json"
	versionsPath  = "/v1/acme/x/versions"
	buildPath     = "/v1/acme/x/1.0.0/download/" + runtime.GOOS + "/" + runtime.GOARCH
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is missing from %q", want, got)
	}
}

// A mock is every host on the network: all connections lead to it, on loopback. It publishes acme/x 1.0.0.
type mock struct {
	*Catalog
	t        *testing.T
	warnings []string

	mu    sync.Mutex
	files map[string]string // by path
	// intercept reports whether it has answered.
	intercept func(w http.ResponseWriter, r *http.Request) bool
}

func newMock(t *testing.T) *mock {
	m := &mock{t: t, Catalog: &Catalog{Out: io.Discard}, files: map[string]string{
		discoveryPath: `{"providers.v1": "/v1/"}`,
		versionsPath:  `{"versions": [{"version": "1.0.0"}]}`,
	}}
	m.Dir, m.Env = t.TempDir(), []string{"HOME=" + t.TempDir()}
	m.Warn = func(message string) { m.warnings = append(m.warnings, message) }
	server := httptest.NewTLSServer(m)
	transport := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com" // which its certificate is for
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	usual := http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() { http.DefaultTransport = usual; server.Close() })
	m.publish(&packet.Config{})
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.intercept != nil && m.intercept(w, r) {
		return
	}
	if text, ok := m.files[r.URL.Path]; ok {
		fmt.Fprint(w, text)
		return
	}
	http.NotFound(w, r)
}

// publish signs under some settings, or with nil lists no key.
func (m *mock) publish(signing *packet.Config) {
	var archive, signature, public bytes.Buffer
	zipped := zip.NewWriter(&archive)
	program, err := zipped.Create("terraform-provider-x")
	must(m.t, err)
	fmt.Fprint(program, "the program")
	must(m.t, zipped.Close())
	name, sum := "terraform-provider-x_1.0.0_"+platform+".zip", sha256.Sum256(archive.Bytes())
	sums, keys := fmt.Sprintf("%x  %s\n", sum, name), ""
	if signing != nil {
		signing.Algorithm = packet.PubKeyAlgoEdDSA
		key, err := openpgp.NewEntity("acme", "", "", signing)
		must(m.t, err)
		must(m.t, openpgp.DetachSign(&signature, key, strings.NewReader(sums), signing))
		armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
		must(m.t, errors.Join(err, key.Serialize(armored), armored.Close()))
		keys = fmt.Sprintf(`{"ascii_armor": %q}`, public.String())
	}
	m.files["/zip"], m.files["/sums"], m.files["/sig"] = archive.String(), sums, signature.String()
	m.files[buildPath] = fmt.Sprintf(`{"filename": %q, "shasum": "%x", "download_url": "/zip", "shasums_url": "/sums",
		"shasums_signature_url": "/sig", "signing_keys": {"gpg_public_keys": [%s]}}`, name, sum, keys)
}

// get is Init for one provider, without running it.
func (m *mock) get(source string, o InitOptions) error {
	locked, err := m.readLock()
	must(m.t, err)
	locked[source], err = m.install(m.t.Context(), config.Declaration{Source: source}, locked[source], o)
	if err != nil {
		return err
	}
	return m.writeLock(locked)
}

func (m *mock) wantWarning(text string) {
	m.t.Helper()
	wantText(m.t, strings.Join(m.warnings, "\n"), text)
}

func TestConstraints(t *testing.T) {
	for constraint, want := range map[string]string{
		"": "4.0.0", "~> 3": "3.1.0", "~>3": "3.1.0", "~> 3 , != 3.1.0": "3.0.5", ">= 1, ~> 0": "", "~> 0": "0.9.0",
		"~> 3.0": "3.1.0", "~> 3.0.1": "3.0.5", ">= 3": "4.0.0", "5.0.0-rc1": "5.0.0-rc1",
	} {
		got, err := newest(constraint, []string{"0.9.0", "3.0.5", "3.1.0", "4.0.0", "5.0.0-rc1"})
		if err != nil || got != want {
			t.Errorf("%q: got %q (%v), want %q", constraint, got, err, want)
		}
	}
}

func TestOnlyTheDefaultRegistryMayListNoKey(t *testing.T) {
	m := newMock(t)
	m.files["/sig"] = "wrong"
	wantText(t, fmt.Sprint(m.get(defaultSource, InitOptions{})), "does not verify")

	m.publish(nil)
	wantText(t, fmt.Sprint(m.get(privateSource, InitOptions{})), "names no key")
	wantText(t, fmt.Sprint(m.get(config.DefaultHost+".example.com/acme/x", InitOptions{})), "names no key")
	m.Env = append(m.Env, "OPENTOFU_ENFORCE_GPG_VALIDATION=true")
	wantText(t, fmt.Sprint(m.get(defaultSource, InitOptions{})), "names no key")
	m.Env = m.Env[:1]
	m.files["/zip"] = "other"
	wantText(t, fmt.Sprint(m.get(defaultSource, InitOptions{})), "checksum, so nothing was installed")

	m.publish(nil)
	must(t, m.get(defaultSource, InitOptions{}))
	m.wantWarning("lists no signing key")
	locked, err := os.ReadFile(filepath.Join(m.Dir, config.LockFile))
	must(t, err)
	wantText(t, string(locked), fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(m.files["/zip"]))))
}

func TestAnExpiredSignatureOnlyWarns(t *testing.T) {
	past := func() time.Time { return time.Now().Add(-time.Hour) }
	for _, signing := range []*packet.Config{{Time: past, SigLifetimeSecs: 60}, {Time: past, KeyLifetimeSecs: 60}} {
		m := newMock(t)
		m.publish(signing)
		must(t, m.get(privateSource, InitOptions{}))
		m.wantWarning("has expired")
	}
}

func TestATokenGoesOnlyToTheAPIOfItsHost(t *testing.T) {
	m := newMock(t)
	var got []string
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		authorised := r.Header.Get("Authorization") == "Bearer hush"
		if authorised {
			got = append(got, r.Host+r.URL.Path)
		}
		switch {
		case r.URL.Path == versionsPath && !authorised:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == buildPath && !strings.HasPrefix(r.Host, "cdn."):
			http.Redirect(w, r, "https://cdn."+r.Host+buildPath, http.StatusFound)
		default:
			return false
		}
		return true
	}
	wantText(t, fmt.Sprint(m.get(privateSource, InitOptions{})), "set TF_TOKEN_my__registry_example_com")
	m.Env = append(m.Env, "TF_TOKEN_my__registry_example_com=hush", "TF_TOKEN_example_com=other")
	must(t, m.get(privateSource, InitOptions{}))
	const host = "my-registry.example.com"
	if want := []string{host + discoveryPath, host + versionsPath, host + buildPath}; !slices.Equal(got, want) {
		t.Errorf("the token went to %q, want %q", got, want)
	}
}

func TestAPassingFailureIsRetried(t *testing.T) {
	m := newMock(t)
	asked := map[string]int{}
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		asked[r.URL.Path]++
		switch {
		case r.URL.Path == discoveryPath && asked[discoveryPath] == 1:
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/zip" && asked["/zip"] == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		return false
	}
	must(t, m.get(privateSource, InitOptions{}))
}

func TestReferencesStartAtTheHostThatAnswered(t *testing.T) {
	m := newMock(t)
	target := "https://moved.example.com"
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Host == "moved.example.com":
			return false
		case r.URL.Path == discoveryPath:
			http.Redirect(w, r, target+discoveryPath, http.StatusFound)
		default:
			http.NotFound(w, r)
		}
		return true
	}
	must(t, m.get(privateSource, InitOptions{}))
	target = "http://moved.example.com"
	wantText(t, fmt.Sprint(m.get(privateSource, InitOptions{Upgrade: true})), "not https")
}

func TestASourceIsAskedForInLowerCase(t *testing.T) {
	must(t, newMock(t).get("example.com/Acme/X", InitOptions{}))
}

func TestAnImportCanNameAPort(t *testing.T) {
	m := newMock(t)
	const root = "package main\nimport \"pravo.dev/providers/example.com_8443/my_org/x\"\n"
	must(t, os.WriteFile(filepath.Join(m.Dir, "main.cue"), []byte(root), 0o644))
	imports, err := config.Imports(m.Dir)
	must(t, err)
	if got := imports[0].Source; got != "example.com:8443/my_org/x" {
		t.Fatalf("the source is %s", got)
	}
	for _, variable := range []string{"TF_TOKEN_example_com", "TF_TOKEN_example_com:8443"} {
		m.Env = []string{m.Env[0], variable + "=hush"}
		m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
			wantText(t, r.Host, ":8443")
			if r.URL.Path == versionsPath {
				wantText(t, r.Header.Get("Authorization"), "hush")
			}
			return false
		}
		must(t, m.get("example.com:8443/acme/x", InitOptions{Upgrade: true}))
	}
}

func TestTheListOfVersionsIsHeeded(t *testing.T) {
	m := newMock(t)
	m.files[versionsPath] = `{"warnings": ["It has moved."], "versions": [
		{"version": "1.0.0", "protocols": ["4.0", "5.1"]}, {"version": "2.0.0", "protocols": ["7.0"]}]}`
	must(t, m.get(privateSource, InitOptions{}))
	m.wantWarning("It has moved.")
}

func TestAnAlteredCacheIsRefusedAndMended(t *testing.T) {
	for name, alter := range map[string]func(m *mock, dir string) error{
		"another program": func(_ *mock, dir string) error {
			return os.WriteFile(filepath.Join(dir, "terraform-provider-x"), []byte("another"), 0o755)
		},
		"a second program": func(_ *mock, dir string) error {
			return os.WriteFile(filepath.Join(dir, "terraform-provider-a"), []byte("another"), 0o755)
		},
		"an older lock, and no note": func(m *mock, dir string) error {
			older := fmt.Sprintf("providers: %q: {version: \"1.0.0\", hashes: %s: \"sha256:%x\"}",
				privateSource, platform, sha256.Sum256([]byte(m.files["/zip"])))
			must(m.t, os.WriteFile(filepath.Join(m.Dir, config.LockFile), []byte(older), 0o644))
			_, err := m.locked(config.Declaration{Source: privateSource}) // with its note, it is taken
			return errors.Join(err, os.Remove(filepath.Join(dir, hashFile)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, d := newMock(t), config.Declaration{Source: privateSource}
			must(t, m.get(privateSource, InitOptions{}))
			must(t, alter(m, filepath.Join(m.cacheDirs(privateSource)[0], "1.0.0", platform)))
			_, err := m.locked(d)
			wantText(t, fmt.Sprint(err), "not known to be the locked ones")
			wantText(t, fmt.Sprint(m.get(privateSource, InitOptions{Offline: true})), "not known to be the locked ones")

			must(t, m.get(privateSource, InitOptions{}))
			p, err := m.locked(d)
			must(t, err)
			program, err := os.ReadFile(p.Path)
			must(t, err)
			wantText(t, string(program), "the program")
		})
	}
}

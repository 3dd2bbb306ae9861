package pravo

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

// A registry publishes acme/fake as example.com and as the default host, behind a proxy that leads nowhere else.
type registry struct {
	t     *testing.T
	files sync.Map // by path
	key   *openpgp.Entity
	env   []string
	// fault, unless nil, may answer a request in the registry's place, and reports whether it has.
	fault atomic.Pointer[registryFault]
	// tokens are the Authorization headers that it has been sent.
	tokens sync.Map
}

type registryFault func(w http.ResponseWriter, req *http.Request) bool

// Paths in the registry's API.
const (
	fakeReleases = "/v1/providers/acme/fake/"
	fakeBuild    = fakeReleases + "1.10.0/download/" + runtime.GOOS + "/" + runtime.GOARCH
)

func registryCertificate(t *testing.T) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	check.Must(t, err)
	hosts := []string{"example.com", "registry.opentofu.org"}
	template := &x509.Certificate{DNSNames: hosts, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check.Must(t, err)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}
}

func signingKey(t *testing.T) *openpgp.Entity {
	key, err := openpgp.NewEntity("acme", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check.Must(t, err)
	return key
}

func newRegistry(t *testing.T) *registry {
	r := &registry{t: t, key: signingKey(t)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.tokens.Store(req.Header.Get("Authorization"), true)
		if fault := r.fault.Load(); fault != nil && (*fault)(w, req) {
			return
		}
		w.Header().Set("Content-Type", "application/json") // OpenTofu asks it of the discovery
		if text, ok := r.files.Load(req.URL.Path); ok {
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, req)
		}
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{registryCertificate(t)}}
	server.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		from, _, err := http.NewResponseController(w).Hijack()
		to, dialErr := net.Dial("tcp", server.Listener.Addr().String())
		if err == nil && dialErr == nil {
			fmt.Fprint(from, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(to, from); to.Close() }()
			_, _ = io.Copy(from, to)
			from.Close()
		}
	}))
	t.Cleanup(server.Close)
	t.Cleanup(proxy.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	check.Must(t, os.WriteFile(ca, certificate, 0o600))
	r.env = []string{"SSL_CERT_FILE=" + ca, "HTTPS_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy="}
	r.files.Store("/.well-known/terraform.json", `{"providers.v1": "/v1/providers/"}`)
	r.files.Store(fakeReleases+"versions", `{"versions": [
		{"version": "1.9.0"}, {"version": "1.10.0"}, {"version": "2.0.0-rc1"},
		{"version": "3.0.0", "platforms": [{"os": "plan9", "arch": "386"}]}]}`)
	return r
}

// publish makes the newest release, whose program has a name, and runs the test binary.
func (r *registry) publish(program string, signer *openpgp.Entity) {
	const version = "1.10.0"
	dir := r.t.TempDir()
	check.Must(r.t, shelveFake(dir, version))
	var archive, signature, public bytes.Buffer
	zipped := zip.NewWriter(&archive)
	entry, err := zipped.Create(program)
	check.Must(r.t, err)
	platform := runtime.GOOS + "_" + runtime.GOARCH
	fmt.Fprintf(entry, "#!/bin/sh\nexec '%s'\n", shelvedFake(dir, version))
	check.Must(r.t, zipped.Close())

	name, sum := fmt.Sprintf("%s_%s_%s.zip", fakeProgram, version, platform), sha256.Sum256(archive.Bytes())
	sums := fmt.Sprintf("%x  %s\n%x  %s_%s_plan9_386.zip\n", sum, name, sha256.Sum256(nil), fakeProgram, version)
	check.Must(r.t, openpgp.DetachSign(&signature, signer, strings.NewReader(sums), nil))
	armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	check.Must(r.t, errors.Join(err, r.key.Serialize(armored), armored.Close()))
	r.files.Store("/"+version+".zip", archive.String())
	r.files.Store("/"+version+".sums", sums)
	r.files.Store("/"+version+".sig", signature.String())
	r.files.Store(fakeBuild, fmt.Sprintf(`{"filename": %q, "shasum": "%x",
		"download_url": "/%s.zip", "shasums_url": "/%[3]s.sums", "shasums_signature_url": "/%[3]s.sig",
		"os": %q, "arch": %q, "signing_keys": {"gpg_public_keys": [{"ascii_armor": %q}]}}`,
		name, sum, version, runtime.GOOS, runtime.GOARCH, public.String()))
}

func (r *registry) estate() *estate.Estate {
	e := estate.New(r.t, r.env...)
	e.Put("main.cue", `package main
import "pravo.dev/providers/example.com/acme/fake"
$p: fake.#Provider
a: $p.#Resource.fake_thing & {name: "a"}
`)
	return e
}

func TestInitInstallsTheNewestReleaseAndLocksIt(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	r.publish(fakeProgram, r.key)
	e := r.estate()
	check.Contains(t, e.Pravo(6, "plan"), `Run "pravo init"`)
	check.Contains(t, e.Pravo(0, "init"), "fake = example.com/acme/fake v1.10.0")
	ownHash := runtime.GOOS + "_" + runtime.GOARCH + `: +"sha256:`
	check.Lines(t, e.Read("pravo.lock.cue"), `version: "1.10.0"`, `plan9_386: +"sha256:e3b0c4`, ownHash)

	// The same version with other bytes, though signed, is refused on a machine that has only the lock.
	r.publish(fakeProgram+"_v1.10.0", r.key)
	other := r.estate()
	other.Put("pravo.lock.cue", e.Read("pravo.lock.cue"))
	check.Contains(t, other.Pravo(1, "init"), "pravo.lock.cue says", "nothing was installed")

	r.files.Clear()
	e.Pravo(0, "init")
	e.Apply(0)
}

func TestInitInstallsNothingThatFailsACheck(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	for want, spoil := range map[string]func(){
		"does not verify":                   func() { r.publish(fakeProgram, signingKey(t)) },
		"does not have its signed checksum": func() { r.files.Store("/1.10.0.zip", "other") },
		"a path outside itself":             func() { r.publish("../"+fakeProgram, r.key) },
		"holds no provider":                 func() { r.publish("README", r.key) },
		"404 Not Found":                     func() { r.files.Delete("/1.10.0.sig") },
	} {
		r.publish(fakeProgram, r.key)
		spoil()
		e := r.estate()
		check.Contains(t, e.Pravo(1, "init"), want)
		check.Equal(t, "the lock file", e.Read("pravo.lock.cue"), "")
		check.Contains(t, e.Pravo(1, "init", "--offline"), "the local caches have no version")
	}
}

func TestPravoAttachesToARunningProvider(t *testing.T) {
	t.Parallel()
	e := estate.New(t)
	check.Must(t, shelveFake(e.Dir, "1.0.0"))
	provider := exec.Command(shelvedFake(e.Dir, "1.0.0"), "-debug")
	log, err := os.Create(filepath.Join(e.Dir, "provider.log"))
	check.Must(t, err)
	defer log.Close()
	provider.Dir = e.Dir
	provider.Stdout = log
	provider.Env = []string{"FAKE_PROTOCOL=5", "TMPDIR=" + os.TempDir()}
	check.Must(t, provider.Start())
	defer func() { _, _ = provider.Process.Signal(os.Interrupt), provider.Wait() }()
	var found []string
	check.Eventually(t, "its address", func() bool {
		found = regexp.MustCompile(`'(\{.*"String":"(.*?)".*\})'`).FindStringSubmatch(e.Read("provider.log"))
		return found != nil
	})
	root := head + "a: #T & {name: \"a\"}\n"
	e.Put("main.cue", root+`$fake: {$protocol: "tfplugin+reattach", $address: "unix://`+found[2]+`"}`)
	check.Contains(t, e.Pravo(0, "init"), "acme/fake vdev")
	e.Apply(0)
	e.Put("main.cue", root)
	e.Env = append(e.Env, "TF_REATTACH_PROVIDERS="+found[1])
	e.WantConverged()
	e.Put("main.cue", root+`$fake: {$protocol: "tfplugin+reattach", $address: "tcp://192.0.2.1:1"}`)
	check.Contains(t, e.Pravo(1, "plan"), "on loopback")
}

package install

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/uapi/uapi/internal/feed"
	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const version = release.Version + "-r1"

// feedDirs has each manager's directory in a feed.
var feedDirs = map[feed.Manager]string{feed.APK: "feed", feed.Opkg: "opkg"}

func bundle(t *testing.T, config feed.Config, manager feed.Manager) (*feed.Bundle, error) {
	f, err := feed.Open(config)
	if err != nil {
		return nil, err
	}
	return f.Bundle(t.Context(), manager, rig.HostArch)
}

// refusal returns the text of the error with which a feed must fail.
func refusal(t *testing.T, config feed.Config, manager feed.Manager) string {
	t.Helper()
	_, err := bundle(t, config, manager)
	if err == nil {
		t.Fatalf("the %s packages of %+v were accepted", manager, config)
	}
	return err.Error()
}

// only returns the path and the bytes of the one file that matches.
func only(t *testing.T, pattern ...string) (string, []byte) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	check.Must(t, err)
	check.Equal(t, "matches of "+filepath.Join(pattern...), len(paths), 1)
	data, err := os.ReadFile(paths[0])
	check.Must(t, err)
	return paths[0], data
}

func TestFeedGivesThePackagesAndTheKeyOfEachManager(t *testing.T) {
	t.Parallel()
	dir := rig.Feed(t)
	for manager, sub := range feedDirs {
		b, err := bundle(t, feed.Config{Place: dir}, manager)
		check.Must(t, err)
		check.Equal(t, "version", b.Version, version)
		keyPath, key := only(t, dir, sub, "keys", "*")
		check.Equal(t, "key", b.Key, feed.File{Name: filepath.Base(keyPath), Data: key})
		for i, name := range []string{"apply-confirm", "uapi"} {
			path, data := only(t, dir, sub, rig.HostArch, name+"*")
			p := b.Packages[i]
			check.Equal(t, "names", [2]string{p.Name, p.File.Name}, [2]string{name, filepath.Base(path)})
			check.Equal(t, "the file's bytes are the same", bytes.Equal(p.File.Data, data), true)
			check.Equal(t, "it grows when it is unpacked", p.InstalledSize > int64(len(data)), true)
		}
	}
}

func TestFeedRefusesWhatItsKeyHasNotSigned(t *testing.T) {
	t.Parallel()
	dir := rig.Feed(t)
	flip := func(at int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[(at+len(data))%len(data)] ^= 1
			return data
		}
	}
	halve := func(data []byte) []byte { return data[:len(data)/2] }
	lengthen := func(data []byte) []byte { return append(data, 0) }
	swap := func([]byte) []byte { _, other := only(t, dir, "feed", rig.HostArch, "apply-confirm*"); return other }
	bloat := func([]byte) []byte { return make([]byte, 2<<20) }
	const unlisted, unsigned = "is not the file that the signed index lists", "is not signed by the feed's key"
	for _, c := range []struct {
		manager feed.Manager
		file    string
		spoil   func([]byte) []byte
		words   string
	}{
		{feed.APK, "uapi*", flip(-100), unlisted},
		{feed.APK, "uapi*", flip(700), unlisted},
		{feed.APK, "uapi*", halve, unlisted},
		{feed.APK, "uapi*", lengthen, unlisted},
		{feed.APK, "uapi*", swap, unlisted},
		{feed.APK, "APKINDEX*", flip(-20), unsigned},
		{feed.APK, "APKINDEX*", flip(0), "is not a signed index"},
		{feed.APK, "APKINDEX*", bloat, "larger than 1024 KiB"},
		{feed.APK, "../keys/*", halve, unsigned},
		{feed.Opkg, "uapi*", flip(-100), unlisted},
		{feed.Opkg, "Packages", lengthen, unsigned},
		{feed.Opkg, "Packages.sig", halve, "is not a signature"},
		{feed.Opkg, "../keys/*", halve, unsigned},
	} {
		path, data := only(t, dir, feedDirs[c.manager], rig.HostArch, c.file)
		check.Must(t, os.WriteFile(path, c.spoil(bytes.Clone(data)), 0o600))
		check.Contains(t, refusal(t, feed.Config{Place: dir}, c.manager), c.words)
		check.Must(t, os.WriteFile(path, data, 0o600))
	}
}

func TestFeedTrustsOnlyTheKeysThatAreGiven(t *testing.T) {
	t.Parallel()
	dir := rig.Feed(t)
	other, err := rsa.GenerateKey(rand.Reader, 2048)
	check.Must(t, err)
	public, err := x509.MarshalPKIXPublicKey(&other.PublicKey)
	check.Must(t, err)
	foreign := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})
	_, apkKey := only(t, dir, "feed/keys/*")
	_, opkgKey := only(t, dir, "opkg/keys/*")

	config := feed.Config{Place: dir, KeyFile: filepath.Join(t.TempDir(), "keys")}
	for manager, key := range map[feed.Manager][]byte{feed.APK: apkKey, feed.Opkg: opkgKey} {
		for _, keys := range [][]byte{foreign, nil} {
			check.Must(t, os.WriteFile(config.KeyFile, keys, 0o600))
			check.Contains(t, refusal(t, config, manager), "is not signed by the feed's key")
		}
		check.Must(t, os.WriteFile(config.KeyFile, bytes.Join([][]byte{foreign, opkgKey, apkKey}, nil), 0o600))
		b, err := bundle(t, config, manager)
		check.Must(t, err)
		check.Equal(t, "the router's key", b.Key.Data, key)
	}
}

func TestFeedIsFetchedOnceForManyRouters(t *testing.T) {
	t.Parallel()
	files := http.StripPrefix("/dist", http.FileServer(http.Dir(rig.Feed(t))))
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); requests.Add(1) == 1 || password != "hunter2" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	f, err := feed.Open(feed.Config{Place: strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/dist/"})
	check.Must(t, err)
	var failures atomic.Int32
	var routers sync.WaitGroup
	for range 500 {
		routers.Go(func() {
			if _, err := f.Bundle(t.Context(), feed.APK, rig.HostArch); err != nil {
				failures.Add(1)
			}
		})
	}
	routers.Wait()
	check.Equal(t, "routers that met the server's one failure", failures.Load(), 1)
	check.Equal(t, "requests: that one, the index, the key and two packages", requests.Load(), 5)
}

func TestFeedErrorsSayWhatToDoAndHoldNoCredentials(t *testing.T) {
	t.Parallel()
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	host := strings.TrimPrefix(empty.URL, "http://")
	for place, words := range map[string]string{
		"http://hunter2:hunter2@" + host + "/?key=hunter2":                     "make feed ARCHES=" + rig.HostArch,
		"https://hunter2@" + host:                                              "HTTP response to HTTPS",
		strings.Replace(gone.URL, "//", "//hunter2:hunter2@", 1) + "?hunter2=": "connection refused",
		"https://127.0.0.1:hunter2/@" + host:                                   "must be https://",
		"https://" + host + "/hunter2@" + host:                                 "must be https://",
		"ftp://me:hunter2@" + host:                                             "must be https://",
		"me:hunter2@" + host:                                                   "is not a feed",
		t.TempDir():                                                            "is not a feed",
		"":                                                                     "no packages came with this program",
	} {
		text := refusal(t, feed.Config{Place: place}, feed.APK)
		check.Contains(t, text, words)
		check.Lacks(t, text, "hunter2")
	}
}

// Open contacts nobody, so nothing is sent to this name.
func TestFeedOverPlainHTTPNeedsAKey(t *testing.T) {
	t.Parallel()
	config := feed.Config{Place: "http://feed.invalid/dist"}
	_, err := feed.Open(config)
	if err == nil {
		t.Fatal("it was opened")
	}
	check.Contains(t, err.Error(), "use https, or give the feed's public key as --feed-key")
	config.KeyFile = os.DevNull
	_, err = feed.Open(config)
	check.Must(t, err)
}

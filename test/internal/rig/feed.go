package rig

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/uapi/uapi/test/internal/check"
)

// HostArch is OpenWrt's name for an architecture whose programs this machine runs.
var HostArch = map[string]string{"amd64": "x86_64", "arm64": "aarch64_generic"}[runtime.GOARCH]

// Feed returns a new copy of what "make feed" writes for HostArch, which the test may change.
func Feed(t testing.TB) string {
	t.Helper()
	files, err := buildFeed()
	check.Must(t, err)
	dir := t.TempDir()
	check.Must(t, os.CopyFS(dir, files))
	return dir
}

// buildFeed keeps its result in memory, so that no directory outlives the tests.
var buildFeed = sync.OnceValues(func() (fs.FS, error) {
	dir, err := os.MkdirTemp("", "uapi-feed-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	if err := os.WriteFile(dir+"/key.pem", text, 0o600); err != nil {
		return nil, err
	}
	build := exec.Command("make", "-C", "../..", "feed", "ARCHES="+HostArch, "DIST="+dir+"/dist", "KEY="+dir+"/key.pem")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("make feed: %w\n%s", err, out)
	}
	return loadTree(os.DirFS(dir + "/dist"))
})

func loadTree(tree fs.FS) (fs.FS, error) {
	files := fstest.MapFS{}
	return files, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		files[path] = &fstest.MapFile{Data: data}
		return err
	})
}

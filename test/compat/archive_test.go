//go:build compat

package compat

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/uapi/uapi/openwrt"
)

const (
	// varsFile holds the variables that go with a sample, such as its tokens.
	varsFile = "vars.json"
	// frozenBoot stands for the boot in which a sample was written.
	frozenBoot = "00000000-0000-0000-0000-000000000000"
	// frozenOwner stands for the user who runs the test, as only root can give a restored file to another.
	frozenOwner = `"uid":0,"gid":0`
)

func localOwner() string { return fmt.Sprintf(`"uid":%d,"gid":%d`, os.Getuid(), os.Getgid()) }

var (
	// stored is what a sample holds: flash, the mark of an open window, and the operator's files.
	stored    = regexp.MustCompile(`^(vars\.json|router/etc/.*|router/var/run/apply-confirm/window\..*|work/.*)$`)
	notStored = regexp.MustCompile(`^router/etc/init\.d|^work/bindings\.yaml`)

	pidNamespace = regexp.MustCompile(`pid:\[\d+\]`)
)

// pack makes a zip file of the world, or of the copy that cutScript has taken.
// Unlike git, that keeps modes and empty directories.
func (w *world) pack() []byte {
	root := w.dir
	if _, err := os.Stat(w.path("cut")); err == nil {
		root = w.path("cut")
	}
	vars := maps.Clone(w.vars)
	for _, local := range []string{"PATH", "HOME", "UAPI_ROOT", "PRAVO_BINDINGS", "PRAVO_API_URL"} {
		delete(vars, local)
	}
	data, err := json.MarshalIndent(vars, "", "  ")
	must(w.t, err)
	must(w.t, os.WriteFile(filepath.Join(root, varsFile), data, 0o644))

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(w.t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && stored.MatchString(name) && !notStored.MatchString(name) {
			w.packFile(archive, root, name)
		}
		return err
	}))
	must(w.t, archive.Close())
	return packed.Bytes()
}

func (w *world) packFile(archive *zip.Writer, root, name string) {
	source := filepath.Join(root, name)
	info, err := os.Lstat(source)
	must(w.t, err)
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(info.Mode())
	var content string
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Name += "/"
	case fs.ModeSymlink:
		content, err = os.Readlink(source)
	default:
		var data []byte
		data, err = os.ReadFile(source)
		content = string(data)
	}
	must(w.t, err)
	file, err := archive.CreateHeader(header)
	must(w.t, err)
	_, err = file.Write([]byte(w.anonymous(name, content)))
	must(w.t, err)
}

// anonymous replaces what names the machine that writes a sample, and refuses its paths. Nothing else is edited.
func (w *world) anonymous(name, content string) string {
	for _, local := range []string{filepath.Dir(w.dir), w.host.tree} {
		if strings.Contains(content, local) {
			w.t.Fatalf("%s holds the path %s", name, local)
		}
	}
	if path.Ext(name) == ".db" {
		return content // its pages cannot change their length
	}
	hostname, err := os.Hostname()
	must(w.t, err)
	content = strings.ReplaceAll(content, `"host": "`+hostname+`"`, `"host": "workstation"`)
	content = strings.ReplaceAll(content, openwrt.SystemClock()().Boot, frozenBoot)
	content = strings.ReplaceAll(content, localOwner(), frozenOwner)
	return pidNamespace.ReplaceAllString(content, "pid:[1]")
}

// unpack makes the world as a sample has it. Its router then listens where it did, as bindings and states name that.
func (w *world) unpack(file string) {
	archive, err := zip.OpenReader(file)
	must(w.t, err)
	defer archive.Close()
	w.remove("router/etc/config")
	for _, entry := range archive.File {
		target := w.path(entry.Name)
		must(w.t, os.MkdirAll(filepath.Dir(target), 0o755))
		if entry.Mode().IsDir() {
			must(w.t, os.MkdirAll(target, 0o755))
			continue
		}
		data, err := fs.ReadFile(archive, entry.Name)
		must(w.t, err)
		if entry.Mode().Type() == fs.ModeSymlink {
			must(w.t, os.Symlink(string(data), target))
			continue
		}
		if strings.HasPrefix(entry.Name, "router/") {
			data = bytes.ReplaceAll(data, []byte(frozenOwner), []byte(localOwner()))
		}
		must(w.t, os.WriteFile(target, data, 0o600))
		must(w.t, os.Chmod(target, entry.Mode()))
	}
	maps.Copy(w.vars, decode[map[string]string](w.t, w.read(varsFile)))
	w.router.Endpoint = w.vars["UAPI_ENDPOINT"]
}

// cutScript, in router/sandbox, copies the world when it first runs. That is what a power cut would then leave.
const cutScript = `#!/bin/sh
cd "${0%/*}/../.." && mkdir cut 2>/dev/null && cp -a router work cut
exit 0
`

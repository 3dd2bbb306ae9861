//go:build compat

package compat

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A build is a source tree with its programs.
type build struct {
	// name is a release's commit, or "today".
	name      string
	tree, bin string
}

// fromMake returns a variable that the Makefile sets.
func fromMake(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf(`%s is not set; run these tests with "make compat"`, name)
	}
	return value
}

func today(t *testing.T) build {
	tree, err := filepath.Abs("../..")
	must(t, err)
	return build{name: "today", tree: tree, bin: fromMake(t, "UAPI_TEST_BIN")}
}

func released(t *testing.T, commit string) build {
	tree := fromMake(t, "UAPI_TEST_RELEASE_PREFIX") + commit
	return build{name: commit, tree: tree, bin: filepath.Join(tree, "bin")}
}

// eachRelease runs a test once for each folder in testdata.
func eachRelease(t *testing.T, test func(t *testing.T, release build)) {
	t.Parallel()
	folders, err := os.ReadDir("testdata")
	must(t, err)
	for _, folder := range folders {
		if folder.IsDir() {
			t.Run(folder.Name(), func(t *testing.T) {
				t.Parallel()
				test(t, released(t, folder.Name()))
			})
		}
	}
}

// has reports whether a release includes a commit. Every release includes "".
func (b build) has(t *testing.T, commit string) bool {
	t.Helper()
	if commit == "" {
		return true
	}
	precedes := func(later string) bool {
		return exec.Command("git", "merge-base", "--is-ancestor", commit, later).Run() == nil
	}
	if !precedes("HEAD") {
		t.Fatalf("commit %s is not in this history; it may have been rebased", commit)
	}
	return precedes(b.name)
}

// inTree runs a tool in the source tree, with the settings of "make build" so that it shares its cache.
func (b build) inTree(t *testing.T, tool string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(tool, args...)
	cmd.Dir, cmd.Stderr = b.tree, &stderr
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s in the tree of %s: %v\n%s", cmd, b.name, err, &stderr)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, name, text string, perm fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	info, err := os.Stat(name)
	must(t, err)
	if string(data) != text || info.Mode() != perm {
		t.Errorf("it holds %q with mode %v, want %q with %v", data, info.Mode(), text, perm)
	}
}

func wantAlone(t *testing.T, name string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(name))
	must(t, err)
	if len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestWriteReplacesContentAndMode(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, Write(name, []byte("public"), 0o644))
	wantFile(t, name, "public", 0o644)
	must(t, Write(name, []byte("secret"), 0o600))
	wantFile(t, name, "secret", 0o600)
	wantAlone(t, name)
}

func TestADiscardedDraftChangesNothing(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, Write(name, []byte("old"), 0o600))
	draft, err := Prepare(name, []byte("new"), 0o600, Unsynced)
	must(t, err)
	draft.Discard()
	wantFile(t, name, "old", 0o600)
	wantAlone(t, name)
}

func TestAFailedWriteLeavesNoDraft(t *testing.T) {
	name := filepath.Join(t.TempDir(), "directory")
	must(t, os.Mkdir(name, 0o700))
	if Write(name, nil, 0o600) == nil {
		t.Error("a directory was replaced")
	}
	wantAlone(t, name)
}

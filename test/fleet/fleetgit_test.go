//go:build e2e

package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

// A gitFleet is a fleet in a checkout that the real git has made. Its one host is unbound, so no router is needed.
type gitFleet struct{ *estate.Estate }

const (
	gitFleetBase = `datum: v1alpha1
type: Host
name: a
---
datum: v1alpha1
type: Layer
name: base
precedence: 0
`
	lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 4\n"
)

func gitFleetFile(source string) string {
	return "datum: v1alpha1\ntype: File\nname: motd\ndesired: {path: /etc/motd, source: \"" + source + "\"}\n"
}

func newGitFleet(t *testing.T, initFlags ...string) gitFleet {
	check.Need(t, "git")
	f := gitFleet{estate.New(t)}
	f.Put("base.yaml", gitFleetBase)
	f.Put("files/motd.yaml", gitFleetFile("motd"))
	f.Put("motd", "a\nb\n")
	f.git(append([]string{"init"}, initFlags...)...)
	f.commit()
	return f
}

func (f gitFleet) git(args ...string) string {
	f.T.Helper()
	settings := []string{
		"-C", f.Dir, "-c", "user.name=test", "-c", "user.email=test@example.net", "-c", "protocol.file.allow=always",
	}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return strings.TrimSpace(check.Exits(f.T, 0, cmd))
}

func (f gitFleet) commit() {
	f.git("add", "--all")
	f.git("commit", "-m", "A change")
}

// copyBy runs a git command that takes a new directory as its last argument.
func (f gitFleet) copyBy(args ...string) gitFleet {
	other := gitFleet{estate.New(f.T)}
	f.git(append(args, other.Dir)...)
	return other
}

func (f gitFleet) wantRevision(dirty bool, warnings ...string) {
	f.T.Helper()
	out := f.Pravo(0, "fleet", "resolve", "a")
	check.Contains(f.T, out, append(warnings, f.git("rev-parse", "HEAD"))...)
	check.Equal(f.T, "dirty", strings.Contains(out, "(dirty)"), dirty)
	check.Equal(f.T, "warned", strings.Contains(out, "Warning"), len(warnings) > 0)
}

// reconcileSays waits for some words, and ends the program.
func (f gitFleet) reconcileSays(words string) {
	f.T.Helper()
	log := filepath.Join(f.T.TempDir(), "log")
	file, err := os.Create(log)
	check.Must(f.T, err)
	defer file.Close()
	cmd := f.Command("fleet", "reconcile")
	cmd.Stdout, cmd.Stderr = file, file
	check.Must(f.T, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	check.Eventually(f.T, "reconcile to say "+words, func() bool {
		said, err := os.ReadFile(log)
		check.Must(f.T, err)
		return strings.Contains(string(said), words)
	})
}

func TestE2EFleetInGit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(t *testing.T){
		"submodule": func(t *testing.T) {
			f, inner := newGitFleet(t), gitFleet{estate.New(t)}
			inner.Put("layer.yaml", "datum: v1alpha1\ntype: Layer\nname: shared\nprecedence: 1\n")
			inner.git("init")
			inner.commit()
			f.git("submodule", "add", inner.Dir, "shared")
			f.commit()
			f.reconcileSays("shared:1: it is a submodule")
			f.wantRevision(true, "shared is a submodule")
			check.Contains(t, f.copyBy("clone", ".").Pravo(6, "fleet", "validate"), "submodule that is not checked out")
		},
		"a CSV": func(t *testing.T) {
			f := newGitFleet(t)
			f.Put("rules.yaml", estate.Documents(rulesFromCSV))
			f.Put("a.csv", "port\n80\n")
			f.commit()
			f.reconcileSays("unbound")
			f.Put("a.csv", "port\r\n80\r\n")
			f.wantRevision(false)
			f.Put("a.csv", "port\n81\n")
			f.wantRevision(true)
		},
		"link to a directory": func(t *testing.T) {
			f := newGitFleet(t)
			check.Must(t, os.Symlink("motd", f.Dir+"/harmless"))
			f.commit()
			f.reconcileSays("unbound")
			check.Must(t, os.Symlink(t.TempDir(), f.Dir+"/outside"))
			check.Must(t, os.Symlink("files", f.Dir+"/.step"))
			check.Must(t, os.Symlink(".step", f.Dir+"/inside"))
			f.commit()
			check.Must(t, os.Remove(f.Dir+"/inside")) // only the commit tells
			f.reconcileSays("inside:1: it is a link to a directory")
			f.reconcileSays("outside:1: it is a link to a directory")
		},
		"shared clone and linked worktree": func(t *testing.T) {
			f := newGitFleet(t)
			shared, linked := f.copyBy("clone", "--shared", "."), f.copyBy("worktree", "add", "--detach")
			for _, other := range []gitFleet{shared, linked} {
				other.wantRevision(false)
				other.reconcileSays("unbound")
			}
		},
		"sparse checkout": func(t *testing.T) {
			f := newGitFleet(t)
			f.git("sparse-checkout", "set", "files")
			f.wantRevision(false)
			f.git("sparse-checkout", "set", "other")
			f.wantRevision(true, "files/motd.yaml is missing from this sparse checkout")
			f.reconcileSays("unbound")

			f.git("sparse-checkout", "disable")
			check.Must(t, os.RemoveAll(f.Dir+"/files"))
			check.Lacks(t, f.Pravo(0, "fleet", "resolve", "a"), "sparse")
		},
		"SHA-256": func(t *testing.T) {
			f := newGitFleet(t, "--object-format=sha256")
			check.Contains(t, f.Pravo(0, "fleet", "resolve", "a"), "the revision is unknown", "objectformat = sha256")
			f.reconcileSays("objectformat = sha256")
		},
		"autocrlf": func(t *testing.T) {
			f := newGitFleet(t)
			f.copyBy("clone", "-c", "core.autocrlf=true", ".").wantRevision(true, "motd has other line endings")
			f.Put(".gitattributes", "motd -text\n")
			f.commit()
			f.copyBy("clone", "-c", "core.autocrlf=true", ".").wantRevision(false)
		},
		"LFS": func(t *testing.T) {
			f := newGitFleet(t)
			f.Put("motd", lfsPointer)
			f.commit()
			f.wantRevision(false, "motd is a Git LFS pointer")
			f.Put("motd", "a\nb\n")
			f.wantRevision(true, "motd is kept in Git LFS")
			f.reconcileSays("only a Git LFS pointer")
		},
		"ignored files": func(t *testing.T) {
			f := newGitFleet(t)
			f.Put(".gitignore", "local*\n")
			f.Put("local.txt", "no part of the model")
			f.commit()
			f.wantRevision(false)
			f.Put("local/layer.yaml", "datum: v1alpha1\ntype: Layer\nname: local\nprecedence: 1\n")
			f.wantRevision(true)
			check.Must(t, os.RemoveAll(f.Dir+"/local"))
			f.Put("files/motd.yaml", gitFleetFile("local-{{ host }}"))
			f.Put("local-a", "a source")
			f.commit()
			f.wantRevision(true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

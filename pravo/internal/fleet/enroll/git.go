package enroll

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/internal/checkout"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// This file keeps the bindings, with their tokens, out of the fleet's documents and out of git.

func checkBindingsPlace(dir, file string) error {
	inside, err := filepath.Rel(dir, file)
	// A path that leads out of the directory begins with a dot too.
	if err == nil && model.IsYAML(inside) && !strings.Contains("/"+filepath.ToSlash(inside), "/.") {
		return fmt.Errorf("%s would be read as one of the fleet's documents; begin its name with a dot", inside)
	}
	if checkout.Tracks(file) {
		return fmt.Errorf(`%s is in git, so no token is written to it; take it out with "git rm --cached", and commit`, file)
	}
	return nil
}

// followed returns the file that a link leads to.
func followed(file string) string {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		return target
	}
	return file
}

// keepOutOfGit has git ignore the file and its draft. A fleet's directory may become a repository only later.
func keepOutOfGit(fleetDir, file string) error {
	dir, name := filepath.Split(followed(file))
	inside, _ := filepath.Rel(followed(fleetDir), followed(dir)) // both are absolute
	if !filepath.IsLocal(inside) && !inWorkTree(dir) {
		return nil
	}
	ignore := filepath.Join(dir, ".gitignore")
	text, err := os.ReadFile(ignore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	more := missingPatterns(string(text), name)
	if more == "" {
		return nil
	}
	out, err := os.OpenFile(ignore, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("git cannot be told to ignore the bindings: %w", err)
	}
	_, err = out.WriteString(more)
	return errors.Join(err, out.Close())
}

func inWorkTree(dir string) bool {
	for dir = filepath.Clean(dir); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)

// missingPatterns returns what to append to the text of a .gitignore.
func missingPatterns(text, name string) (more string) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for _, file := range []string{name, ".new-" + name} {
		pattern := globEscapes.Replace(file)
		if !slices.Contains(lines, pattern) && !slices.Contains(lines, "/"+pattern) {
			more += "/" + pattern + "\n"
		}
	}
	if more != "" && lines[len(lines)-1] != "" {
		return "\n" + more
	}
	return more
}

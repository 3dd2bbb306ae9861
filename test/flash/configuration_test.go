//go:build e2e

package flash

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
)

// A configuration is the mode and content of each file and link that a window can guard.
type configuration map[string]flash.File

func configurationOf(image flash.Image) configuration {
	c := configuration{}
	for name, f := range image {
		if guardable(name) && !f.Mode.IsDir() {
			c[name] = flash.File{Mode: f.Mode, Data: f.Data}
		}
	}
	return c
}

// directoriesOf is no part of a configuration, because an undo may leave an empty one.
func directoriesOf(image flash.Image) (names []string) {
	for name, f := range image {
		if guardable(name) && f.Mode.IsDir() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func guardable(name string) bool {
	return !strings.HasPrefix(name, "/apply-confirm") && !strings.HasPrefix(name, "/uapi") && !temporary(name)
}

// temporary knows the names that the programs use, and the one that passwd does.
func temporary(name string) bool {
	return strings.HasPrefix(path.Base(name), ".") || name == "/shadow+"
}

func (r *flashRouter) configuration() configuration { return configurationOf(r.disk.Now()) }

func (c configuration) is(other configuration) bool { return maps.Equal(c, other) }

// withoutSoftware is what must be right before the boot goes on. Packages are left to the supervisor.
func (c configuration) withoutSoftware() configuration {
	rest := maps.Clone(c)
	maps.DeleteFunc(rest, func(name string, _ flash.File) bool { return strings.HasPrefix(name, "/apk/") })
	return rest
}

// removing reports whether the supervisor has been told of packages to remove.
func (r *flashRouter) removing() bool {
	for name := range r.disk.Now() {
		if strings.HasPrefix(name, "/apply-confirm.removing/") {
			return true
		}
	}
	return false
}

func (r *flashRouter) awaitRemovals() {
	r.T.Helper()
	check.Eventually(r.T, "packages to be removed", func() bool { return !r.removing() })
}

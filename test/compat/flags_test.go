//go:build compat

package compat

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// These read cobra's help, which is made from the flags that it accepts.
	cobraCommands = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	cobraFlag     = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S+)?  .*?(\(default [^)]*\))?$`)

	// These read a usage that was written by hand.
	usageCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]+)`)
	usageFlag    = regexp.MustCompile(`[ \[](--?[a-z][a-z-]+)`)
)

func TestCommandsAndFlags(t *testing.T) {
	compare(t, func(t *testing.T, b build) facts {
		f := newFacts()
		offerCobra(t, f, b, "pravo")
		offerCobra(t, f, b, "uapictl")
		// A usage may name a flag that is no longer accepted, so the router's tour also uses each of these.
		for _, command := range []string{"uapi", "uapi token", "apply-confirm", "terraform-provider-uapi"} {
			usage := help(t, b, command)
			commands, flags := usageCommand.FindAllStringSubmatch(usage, -1), usageFlag.FindAllStringSubmatch(usage, -1)
			for _, found := range slices.Concat(commands, flags) {
				f.offer("%s has %s", command, found[1])
			}
		}
		return f
	})
}

func help(t *testing.T, b build, command string) string {
	t.Helper()
	words := strings.Fields(command + " --help")
	cmd := exec.Command(filepath.Join(b.bin, words[0]), words[1:]...)
	cmd.Env = []string{"UAPI_ROOT=" + t.TempDir()}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s --help of %s: %v\n%s", command, b.name, err, out)
	}
	return string(out)
}

func offerCobra(t *testing.T, f facts, b build, command string) {
	text := help(t, b, command)
	f.offer("%s is a command", command)
	for _, found := range cobraFlag.FindAllStringSubmatch(text, -1) {
		short, flag, value, byDefault := found[1], found[2], found[3], found[4]
		if value == "" {
			f.offer("%s takes %s alone", command, flag)
		} else {
			f.offer("%s takes %s with a value", command, flag)
		}
		if short != "" {
			f.offer("%s takes %s for %s", command, short, flag)
		}
		if byDefault != "" {
			f.offer("%s has %s %s", command, flag, byDefault)
		}
	}
	if found := cobraCommands.FindStringSubmatch(text); found != nil {
		for line := range strings.Lines(found[1]) {
			offerCobra(t, f, b, command+" "+strings.Fields(line)[0])
		}
	}
}

package pravo

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/uapi/uapi/test/internal/rig"
)

// fakeProgram is the name under which the test binary is the provider acme/fake.
const fakeProgram = "terraform-provider-fake"

// shelvedFake is where a plugin cache has a version of that provider.
func shelvedFake(cache, version string) string {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	return filepath.Join(cache, "registry.opentofu.org/acme/fake", version, platform, fakeProgram)
}

// shelveFake puts it there.
func shelveFake(cache, version string) error {
	self, err := os.Executable()
	program := shelvedFake(cache, version)
	return errors.Join(err, os.MkdirAll(filepath.Dir(program), 0o755), os.Symlink(self, program))
}

// head begins every root that "root" writes.
const head = `package main

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/acme/fake"
)

$fake: fake.#Provider
#T: $fake.#Resource.fake_thing
#Out: pravo.#Output
`

// pravoScripts have the provider acme/fake 1.0.0 in their cache, and beside "exits" these commands:
//
//	root FILE         make FILE the root's main.cue, after a head that defines #T and #Out
//	await FILE TEXT   wait until a file holds the text
//	calls LINE...     check what the provider has noted since the last time, except reads and configures
//	pick PATH VALUE   check a member of the JSON on standard output, such as changes.0.action
//	shelve VERSION    put another version into the cache
func pravoScripts(dir string, env ...string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(e *testscript.Env) error {
			e.Vars = append(e.Vars, env...)
			e.Setenv("PATH", rig.Bin+":"+e.Getenv("PATH"))
			e.Setenv("GORACE", os.Getenv("GORACE"))
			e.Setenv("HOME", e.WorkDir+"/.home")
			return shelveFake(e.WorkDir+"/.home/.terraform.d/plugin-cache", "1.0.0")
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": rig.ScriptExits, "pick": scriptPick,
			"root": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs("main.cue"), []byte(head+ts.ReadFile(args[0])), 0o644))
			},
			"shelve": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(shelveFake(ts.Getenv("HOME")+"/.terraform.d/plugin-cache", args[0]))
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
					if data, _ := os.ReadFile(ts.MkAbs(args[0])); strings.Contains(string(data), args[1]) {
						return
					} else if time.Now().After(giveUp) {
						ts.Fatalf("%s holds only:\n%s", args[0], data)
					}
				}
			},
			"calls": func(ts *testscript.TestScript, _ bool, want []string) {
				data, _ := os.ReadFile(ts.MkAbs("calls.log"))
				got := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool {
					return line == "" || strings.HasPrefix(line, "read ") || strings.HasPrefix(line, "configure ")
				})
				ts.Check(os.WriteFile(ts.MkAbs("calls.log"), nil, 0o644))
				if !slices.Equal(got, want) {
					ts.Fatalf("got calls %q, want %q", got, want)
				}
			},
		},
	}
}

func scriptPick(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else {
			ts.Check(json.Unmarshal(value, &members))
			value = members[step]
		}
	}
	if got := strings.TrimSpace(string(value)); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

func TestPravoScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, pravoScripts("testdata/pravo"))
}

package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sandbox"
)

// TestScripts runs testdata/script. Each starts in the root of a sandbox router
// whose supervisor is running, and has these further commands:
//
//	exits CODE PROGRAM ARG...  exec, with that exit code
//	keep NAME                  set a variable to the last standard output
//	lock FILE                  hold a flock until the script ends
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Cd = env.WorkDir + "/router"
			env.Setenv("UAPI_ROOT", env.Cd)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("PATH", rig.Bin+":"+env.Getenv("PATH"))
			env.Setenv("BIN", rig.Bin)
			if err := os.Mkdir(env.Cd, 0o755); err != nil {
				return err
			}
			r, err := sandbox.New(env.Cd, rig.Bin)
			if err != nil {
				return err
			}
			env.Defer(r.Stop)
			return r.StartSupervisor()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": rig.ScriptExits,
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			"lock": func(ts *testscript.TestScript, _ bool, args []string) {
				lock := flock.New(ts.MkAbs(args[0]))
				ts.Check(lock.Lock())
				ts.Defer(func() { lock.Close() })
			},
		},
	})
}

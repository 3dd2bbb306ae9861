// Package rig runs the real programs, as processes, on a sandbox router whose methods fail the test.
package rig

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/test/internal/lab"
)

// Bin holds the programs under test. They are built, unless UAPI_TEST_BIN names it.
var Bin = os.Getenv("UAPI_TEST_BIN")

// Main is the TestMain of each area. The test binary is also the command that a guard
// wraps, and the reload of the lab's services.
func Main(m *testing.M) {
	if spec, ok := os.LookupEnv(ScriptVariable); ok {
		os.Exit(runSteps(spec))
	}
	if service, ok := os.LookupEnv(loadVariable); ok {
		if err := lab.Load(service, os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if Bin == "" {
		var err error
		if Bin, err = build(); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// build brings the programs up to date in a directory that all areas share, so that each is linked once.
func build() (string, error) {
	dir, err := filepath.Abs("../../.tools/test-bin")
	if err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false")
	if detectsRaces() {
		dir += "-race"
		cmd.Args = append(cmd.Args, "-race")
		os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	} else {
		os.Setenv("CGO_ENABLED", "0") // as released
	}
	cmd.Args = append(cmd.Args, "-o", dir, "../../cmd/...")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	return dir, nil
}

func detectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

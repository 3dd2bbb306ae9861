package test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/uapi/uapi/test/internal/fake"
	"github.com/uapi/uapi/test/internal/lab"
)

// bin holds the programs under test. They are built, unless UAPI_TEST_BIN names it.
var bin string

// loadVariable turns the test binary into the reload of the lab's service that it names.
const loadVariable = "UAPI_TEST_LOAD"

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == fakeProgram {
		protocol, _ := strconv.Atoi(os.Getenv("FAKE_PROTOCOL")) // 0 is the framework's default, 6
		if err := fake.Serve(protocol, slices.Contains(os.Args, "-debug")); err != nil {
			log.Fatal(err)
		}
		return
	}
	if spec, ok := os.LookupEnv(scriptVariable); ok {
		os.Exit(runSteps(spec))
	}
	if body, ok := os.LookupEnv(bareVariable); ok {
		serveBare(body)
	}
	if service, ok := os.LookupEnv(loadVariable); ok {
		if err := lab.Load(service, os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	if bin = os.Getenv("UAPI_TEST_BIN"); bin != "" {
		return m.Run()
	}
	var err error
	if bin, err = os.MkdirTemp("", "uapi-bin-"); err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(bin)
	args := []string{"build", "-o", bin}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
		os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	} else {
		os.Setenv("CGO_ENABLED", "0") // as released
	}
	if out, err := exec.Command("go", append(args, "../cmd/...")...).CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, out)
		return 1
	}
	return m.Run()
}

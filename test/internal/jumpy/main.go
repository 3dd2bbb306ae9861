// Jumpy is uapi or apply-confirm, by the name that it is called, with a wall clock
// that a test can move: the seconds in /sandbox/wall are added to every reading.
// Linux has no namespace for the wall clock, and the machine's must not be set.
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi"
)

func main() {
	root, err := openwrt.NewRoot(os.Getenv("UAPI_ROOT"))
	if err != nil {
		log.Fatal(err)
	}
	system := openwrt.SystemClock()
	clock := func() openwrt.Instant {
		text, _ := root.ReadText("/sandbox/wall")
		offset, _ := strconv.ParseInt(text, 10, 64)
		now := system()
		now.Wall += offset
		return now
	}
	dir, name := filepath.Split(os.Args[0])
	if name == "apply-confirm" {
		os.Exit(applyconfirm.Main(context.Background(), os.Args[1:], applyconfirm.Process{
			Root: root, Clock: clock, Executable: os.Args[0], Stdout: os.Stdout, Stderr: os.Stderr,
		}))
	}
	sibling := func(name string) (string, error) { return exec.LookPath(dir + name) }
	os.Exit(uapi.Main(context.Background(), os.Args[1:], uapi.Process{
		Root: root, Clock: clock, LookPath: sibling, Stdout: os.Stdout, Stderr: os.Stderr,
	}))
}

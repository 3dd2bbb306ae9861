// Apply-confirm restores a snapshot of uci packages unless someone acks in time.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
)

func main() { os.Exit(run()) }

func run() int {
	// A rollback often cuts the SSH session that asked for it, and must go on.
	// Caught, not ignored: init scripts would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root, err := openwrt.NewRoot(os.Getenv("UAPI_ROOT"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "apply-confirm: UAPI_ROOT:", err)
		return applyconfirm.ExitUsage
	}
	self, _ := os.Executable() // needed only to start a supervisor, which says so if it fails
	return applyconfirm.Main(ctx, os.Args[1:], applyconfirm.Process{
		Root: root, Clock: openwrt.SystemClock(), Executable: self, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}

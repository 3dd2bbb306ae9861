// Uapi is the HTTPS API of an OpenWrt router. Called as uapi-token, it is "uapi token".
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/uapi/uapi/internal/sibling"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi"
)

func main() { os.Exit(run()) }

func run() int {
	// Losing whoever reads the log must not kill a transaction.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root, err := openwrt.NewRoot(os.Getenv("UAPI_ROOT"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "uapi: UAPI_ROOT:", err)
		return 1
	}
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == "uapi-token" {
		args = append([]string{"token"}, args...)
	}
	return uapi.Main(ctx, args, uapi.Process{
		Root: root, Clock: openwrt.SystemClock(), LookPath: sibling.Find, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}

// Uapictl runs a command under a router's confirm window, and acts on windows.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/uapi/uapi/cmd/uapictl/internal/cli"
)

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Neither Ctrl-Z nor a closed pipe, as after "| head", may abandon a window.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGPIPE)
	os.Exit(cli.Main(os.Args[1:], cli.Process{
		Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals,
	}))
}

// Pravo plans and applies a directory of CUE through Terraform providers.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/uapi/uapi/internal/sibling"
	"github.com/uapi/uapi/pravo"
)

func main() {
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe, as after "| head", must not abandon an apply.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(pravo.Main(pravo.Process{
		Args: os.Args[1:], Env: os.Environ(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Signals: signals, Sibling: sibling.Find,
	}))
}

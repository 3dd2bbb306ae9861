// Vm keeps a booted OpenWrt with uapi running until it is interrupted, for "make vm".
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/uapi/uapi/test/internal/vm"
)

func main() {
	bin := flag.String("bin", "bin", "directory that holds the host programs")
	dist := flag.String("dist", "dist", "directory that holds the feed")
	flag.Parse()
	if err := run(*bin, *dist); err != nil {
		fmt.Fprintln(os.Stderr, "vm:", err)
		os.Exit(1)
	}
}

const instructions = `
The router is running, with uapi installed. In another terminal, open a shell on its LAN:

  sudo %s env %s PATH="%s:$PATH" bash

Then try:

  uapictl status
  curl -k -H "Authorization: Bearer $UAPI_TOKEN" $UAPI_ENDPOINT/api/v3/network/interfaces/wan
  ssh -o UserKnownHostsFile=/dev/null root@%s

From its WAN, where the router is %s:

  sudo %s bash

Its console is written to %s. Press Ctrl-C here to remove it.
`

func run(bin, dist string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	image, err := vm.ImageFromEnv(os.Getenv)
	if err != nil {
		return err
	}

	fmt.Println("Booting. Without KVM this takes about a minute.")
	router, err := vm.Boot(ctx, image, vm.Accelerator(os.Getenv))
	if err != nil {
		return err
	}
	defer router.Close()
	access, err := router.Install(dist)
	if err != nil {
		return err
	}

	fmt.Printf(instructions,
		strings.Join(router.LAN.Enter(), " "), strings.Join(access.Env(vm.RouterLAN), " \\\n    "), bin, vm.RouterLAN,
		vm.RouterWAN, strings.Join(router.WAN.Enter(), " "), router.ConsoleLog)
	<-ctx.Done()
	return nil
}

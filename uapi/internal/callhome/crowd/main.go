// Crowd keeps many routers connected to their hubs, for the benchmark in test/speed. Each is a folder of the
// directory that it is given. They run the daemon's own link, with its timing, and serve no API.
//
// It is here because nothing outside uapi may import that link.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/callhome"
	"github.com/uapi/uapi/uapi/internal/conns"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: crowd DIRECTORY")
	}
	routers, err := os.ReadDir(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	clock := openwrt.SystemClock()
	for i, router := range routers {
		root, err := openwrt.NewRoot(filepath.Join(os.Args[1], router.Name()))
		if err != nil {
			log.Fatal(err)
		}
		link := callhome.NewLink(root, clock, root.Log("uapi", io.Discard), conns.NewPool(clock))
		// Real routers do not tick together.
		time.AfterFunc(time.Second*time.Duration(i)/time.Duration(len(routers)), func() { link.Run(context.Background()) })
	}
	// It ends with whoever holds its input.
	_, _ = io.Copy(io.Discard, os.Stdin)
}

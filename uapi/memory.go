package uapi

import (
	"math"
	"net/http"
	"runtime/debug"
	"time"
)

const (
	// memoryLimit makes the collector work harder past it, and refuses nothing.
	// With the program's own pages it comes to about 20 MiB.
	memoryLimit = 14 << 20
	// idleAfter is the quiet that ends a burst of requests.
	idleAfter = 3 * time.Second
)

// limitMemory leaves a limit from GOMEMLIMIT alone.
func limitMemory() {
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(memoryLimit)
	}
}

// trimWhenIdle hands memory back to the kernel after each burst. Left to itself
// the runtime keeps it for minutes, and a router has no swap.
func trimWhenIdle(handler http.Handler) http.Handler {
	trim := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer trim.Reset(idleAfter)
		handler.ServeHTTP(w, r)
	})
}

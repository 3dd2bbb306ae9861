package openwrt

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// An Instant is a moment by both of the router's clocks.
type Instant struct {
	// Wall is epoch seconds. It is for people: it jumps when NTP answers.
	Wall int64 `json:"wall"`
	// Uptime never jumps, and means the same to every process of one Boot.
	Uptime time.Duration `json:"uptime_ns"`
	Boot   string        `json:"boot"`
}

// A Clock tells the time.
type Clock func() Instant

// SystemClock returns the kernel's clocks.
func SystemClock() Clock {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	boot := strings.TrimSpace(string(id))
	return func() Instant {
		var up unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // fails only for an unknown clock
		return Instant{Wall: time.Now().Unix(), Uptime: time.Duration(up.Nano()), Boot: boot}
	}
}

// Since returns the time from earlier to i: by uptime within a boot, and by the
// wall clock, for want of anything better, across boots.
func (i Instant) Since(earlier Instant) time.Duration {
	if i.Boot == earlier.Boot {
		return i.Uptime - earlier.Uptime
	}
	return time.Duration(i.Wall-earlier.Wall) * time.Second
}

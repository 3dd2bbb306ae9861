package openwrt

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sys/unix"
)

// A Priority is a syslog severity.
type Priority int

// The priorities in use.
const (
	Err     Priority = 3
	Warning Priority = 4
	Notice  Priority = 5
	Info    Priority = 6
	Debug   Priority = 7
)

const (
	facilityDaemon = 3 << 3
	maxLogLine     = 1000
)

// A Log writes lines to the router's syslog. It does not use log/syslog, which
// links the network stack and blocks when the reader does.
type Log struct {
	socket, tag string

	mu       sync.Mutex
	fallback io.Writer
}

// Log returns a log under the given tag. Lines that syslog does not take, as at
// boot before logd runs, go to fallback.
func (r Root) Log(tag string, fallback io.Writer) *Log {
	return &Log{socket: r.Path("/dev/log"), tag: tag, fallback: fallback}
}

// Printf logs one line. Control characters become spaces, so that no text can
// forge a second line.
func (l *Log) Printf(p Priority, format string, args ...any) {
	line := OneLine(fmt.Sprintf(format, args...))
	line = line[:min(len(line), maxLogLine)]
	if l.send(fmt.Sprintf("<%d>%s[%d]: %s", facilityDaemon|p, l.tag, os.Getpid(), line)) == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(l.fallback, "%s: %s\n", l.tag, line)
}

func (l *Log) send(message string) error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Sendto(fd, []byte(message), unix.MSG_DONTWAIT, &unix.SockaddrUnix{Name: l.socket})
}

// OneLine turns control characters into spaces.
func OneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}

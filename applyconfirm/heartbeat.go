package applyconfirm

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/openwrt"
)

const (
	heartbeatFile = "supervisor"
	// heartbeatTimeout is how old a beat may be before its supervisor counts as stuck.
	heartbeatTimeout = 3 * pollInterval
)

// A heartbeat shows that a supervisor is alive: its shared lock ends with a kill,
// and its beats end if it is stopped. A nil heartbeat does nothing.
type heartbeat struct {
	lock *flock.Flock
	file *os.File
}

func (s *Store) startHeartbeat() (*heartbeat, error) {
	if err := s.root.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.runPath(heartbeatFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	h := &heartbeat{lock: flock.New(file.Name()), file: file}
	if err := h.lock.RLock(); err != nil {
		file.Close()
		return nil, err
	}
	return h, nil
}

func (h *heartbeat) beat(now openwrt.Instant) {
	if h != nil {
		// A beat that cannot be written makes arms refuse, which is right.
		_, _ = h.file.WriteAt(fmt.Appendf(nil, "%10d %20d\n", os.Getpid(), now.Uptime), 0)
	}
}

func (h *heartbeat) stop() {
	if h != nil {
		h.lock.Close()
		h.file.Close()
	}
}

// lastBeat returns the process id of the supervisor that beat recently, and not
// before an uptime, or 0.
func (s *Store) lastBeat(since time.Duration) int {
	beat, _ := os.ReadFile(s.runPath(heartbeatFile))
	fields := strings.Fields(string(beat))
	if len(fields) != 2 {
		return 0
	}
	pid, _ := strconv.Atoi(fields[0])
	at, _ := strconv.ParseInt(fields[1], 10, 64)
	if time.Duration(at) < max(since, s.clock().Uptime-heartbeatTimeout) {
		return 0
	}
	return pid
}

// supervised needs the window's lock, or two probes would take each other for a supervisor.
func (s *Store) supervised(since time.Duration) bool {
	probe := flock.New(s.runPath(heartbeatFile))
	free, err := probe.TryLock()
	probe.Close()
	return err == nil && !free && s.lastBeat(since) != 0
}

func (s *Store) awaitBeat(after openwrt.Instant, patience time.Duration) bool {
	for ; s.clock().Since(after) < patience; time.Sleep(2 * time.Millisecond) {
		if s.supervised(after.Uptime) {
			return true
		}
	}
	return false
}

package applyconfirm

import (
	"os"
	"syscall"
	"time"
)

// wakeupFile is a FIFO, by which an arm wakes an idle supervisor. That may be of another release, so the name stays.
const wakeupFile = "bell"

// listenForWakeups returns nil if there is no FIFO, and its caller must then stay awake.
func (s *Store) listenForWakeups() <-chan struct{} {
	_ = syscall.Mkfifo(s.runPath(wakeupFile), 0o600) // it may be there already
	// Open for writing too, so that a read waits instead of finding the end.
	fifo, err := os.OpenFile(s.runPath(wakeupFile), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	wakeups := make(chan struct{})
	go func() {
		buffer := make([]byte, 64)
		for {
			if _, err := fifo.Read(buffer); err != nil {
				return
			}
			wakeups <- struct{}{}
		}
	}()
	return wakeups
}

// wake wakes an idle supervisor, and waits for it to beat.
func (s *Store) wake() bool {
	fifo, err := os.OpenFile(s.runPath(wakeupFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s.supervised(0) // one that does not listen does not sleep
	}
	defer fifo.Close()
	woken := s.clock()
	_ = fifo.SetWriteDeadline(time.Now().Add(pollInterval))
	_, _ = fifo.Write([]byte{0}) // if that fails, no beat comes
	return s.awaitBeat(woken, pollInterval)
}

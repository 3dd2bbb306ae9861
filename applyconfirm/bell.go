package applyconfirm

import (
	"os"
	"syscall"
	"time"
)

// bellFile is a FIFO, by which an arm wakes an idle supervisor.
const bellFile = "bell"

// listenForCalls returns nil if there is no bell, and its caller must then stay awake.
func (s *Store) listenForCalls() <-chan struct{} {
	_ = syscall.Mkfifo(s.runPath(bellFile), 0o600) // it may be there already
	// Open for writing too, so that a read waits instead of finding the end.
	bell, err := os.OpenFile(s.runPath(bellFile), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	calls := make(chan struct{})
	go func() {
		for _, err := bell.Read(make([]byte, 64)); err == nil; _, err = bell.Read(make([]byte, 64)) {
			calls <- struct{}{}
		}
	}()
	return calls
}

// wake calls an idle supervisor, and waits for it to beat.
func (s *Store) wake() bool {
	bell, err := os.OpenFile(s.runPath(bellFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s.supervised(0) // one that does not listen does not sleep
	}
	defer bell.Close()
	called := s.clock()
	_ = bell.SetWriteDeadline(time.Now().Add(lookInterval))
	_, _ = bell.Write([]byte{0}) // if that fails, no beat comes
	return s.awaitBeat(called, lookInterval)
}

// Package bounded calls a function in a child process, with limits of time and memory. Go cannot stop a goroutine, or
// survive its running out of memory or stack. The package knows nothing of what the function does.
//
// The parent writes the limits, the argument and any files to the child's standard input, and reads the result from
// its output.
package bounded

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"
)

// Limits are those of one call.
type Limits struct {
	// CPU is processor time, so that a busy machine refuses no more than an idle one.
	CPU time.Duration
	// Memory is in bytes, and includes the stack.
	Memory uint64
}

// patience is how many times its processor time a child may take by the clock.
const patience = 12

// The exit codes of a child that has found itself over a limit.
const (
	exitTime   = 100
	exitMemory = 101
)

// An Exceeded is a call that was ended at a limit.
type Exceeded struct {
	// Limit is such as "5s of processor time".
	Limit string
}

func (e *Exceeded) Error() string { return "it needs more than " + e.Limit }

// Files go with an argument, by name. Each is a message of its own, as gob holds several copies of a message.
type Files = map[string][]byte

type file struct {
	Name string
	Data []byte
}

func send[In any](w io.WriteCloser, limits Limits, in In, files Files) error {
	defer w.Close()
	buffer := bufio.NewWriterSize(w, 64<<10)
	encoder := gob.NewEncoder(buffer)
	if err := errors.Join(encoder.Encode(limits), encoder.Encode(in)); err != nil {
		return err
	}
	for name, data := range files {
		if err := encoder.Encode(file{name, data}); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// Call runs a command that calls Serve. When it returns, the child has ended.
func Call[In, Out any](ctx context.Context, command []string, limits Limits, in In, files Files) (Out, error) {
	var out Out
	timed, cancel := context.WithTimeout(ctx, patience*limits.CPU)
	defer cancel()
	var stderr firstBytes
	cmd := exec.CommandContext(timed, command[0], command[1:]...)
	// It gets one core, and none of the parent's secrets. With cgo, each further arena would count as 64 MiB.
	cmd.Env = []string{"GOMAXPROCS=1", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1", "GORACE=atexit_sleep_ms=0"}
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return out, errors.Join(ctx.Err(), fmt.Errorf("start a child process: %w", err))
	}

	sendErr := send(stdin, limits, in, files)
	receiveErr := gob.NewDecoder(stdout).Decode(&out)
	err := cmd.Wait()
	switch {
	case err == nil:
		return out, errors.Join(sendErr, receiveErr)
	case ctx.Err() != nil:
		return out, ctx.Err()
	case timed.Err() != nil || cmd.ProcessState.ExitCode() == exitTime:
		return out, &Exceeded{fmt.Sprintf("%s of processor time", limits.CPU)}
	case ranOutOfMemory(cmd.ProcessState, stderr.text):
		return out, &Exceeded{fmt.Sprintf("%d MiB of memory", limits.Memory>>20)}
	default:
		line, _, _ := bytes.Cut(stderr.text, []byte("\n"))
		return out, fmt.Errorf("a child process has failed: %w: %s", err, line)
	}
}

// noMemory is how Go's runtime dies when it cannot have more.
var noMemory = regexp.MustCompile(
	`out of memory|cannot allocate memory|stack overflow|failed to allocate|too many address space collisions`)

// ranOutOfMemory takes a kill that was not ours for the kernel's.
func ranOutOfMemory(state *os.ProcessState, stderr []byte) bool {
	if state == nil {
		return false
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return state.ExitCode() == exitMemory || status.Signal() == syscall.SIGKILL || noMemory.Match(stderr)
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ text []byte }

func (b *firstBytes) Write(data []byte) (int, error) {
	const keep = 1024
	b.text = append(b.text, data[:min(len(data), keep-len(b.text))]...)
	return len(data), nil
}

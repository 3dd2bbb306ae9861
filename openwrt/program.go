package openwrt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxOutput is how much of a program's output is kept.
const maxOutput = 1 << 20

// A ProgramError is a router program that failed.
type ProgramError struct {
	Command  string
	ExitCode int    // -1 if it did not start, or was killed
	Output   string // may quote configured values: not part of Error
	Detail   string // what went wrong, if the exit code does not say
}

func (e *ProgramError) Error() string {
	if e.Detail != "" {
		return e.Command + ": " + e.Detail
	}
	return fmt.Sprintf("%s: exit code %d", e.Command, e.ExitCode)
}

// program finds a router program on the router's PATH, and never on the host's.
func (r Root) program(name string) (string, bool) {
	for _, dir := range [...]string{"/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/"} {
		if r.executable(dir + name) {
			return dir + name, true
		}
	}
	return "", false
}

func (r Root) executable(name string) bool {
	info, err := r.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// run executes a program without a shell and returns what it printed. The end of
// ctx kills it. Its error is a *ProgramError.
func (r Root) run(ctx context.Context, input, program string, args ...string) (string, error) {
	failure := &ProgramError{Command: strings.Join(append([]string{program}, args...), " "), ExitCode: -1}
	// A file, not a pipe: a daemon that the program starts may hold it open for
	// ever, and must not get SIGPIPE when we have gone.
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	if err != nil {
		failure.Detail = "capture output: " + err.Error()
		return "", failure
	}
	output := os.NewFile(uintptr(fd), "output")
	defer output.Close()

	cmd := exec.CommandContext(ctx, r.Path(r.follow(program)), args...)
	cmd.Args[0] = r.Path(program) // BusyBox goes by the name it is called
	cmd.Stdout, cmd.Stderr = output, output
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	// Its own group, so that a Ctrl-C meant for us does not stop it half-way.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()

	if info, statErr := output.Stat(); statErr == nil {
		text := make([]byte, min(info.Size(), maxOutput))
		n, _ := output.ReadAt(text, 0)
		failure.Output = string(text[:n])
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return failure.Output, nil
	case ctx.Err() != nil:
		failure.Detail = "did not finish in time"
	case ran && exit.Exited():
		failure.ExitCode = exit.ExitCode()
	default:
		failure.Detail = err.Error()
	}
	return failure.Output, failure
}

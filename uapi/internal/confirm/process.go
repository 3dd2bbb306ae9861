package confirm

import (
	"io"
	"os"
	"syscall"
)

// An exit is how a program ended, and what it printed.
type exit struct {
	*os.ProcessState
	stdout, stderr string
}

// runInSession runs a program in a session of its own. It does without exec.Cmd, for which the daemon has no room.
func runInSession(argv, env []string) (exit, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return exit{}, err
	}
	defer null.Close()
	stdout, printed, err := capture()
	if err != nil {
		return exit{}, err
	}
	stderr, complained, err := capture()
	if err != nil {
		stdout.Close()
		return exit{}, err
	}
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Env:   env,
		Files: []*os.File{null, stdout, stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	stdout.Close()
	stderr.Close()
	if err != nil {
		return exit{}, err
	}
	state, err := process.Wait()
	return exit{ProcessState: state, stdout: <-printed, stderr: <-complained}, err
}

// capture returns the writing end of a pipe. What was written arrives once every copy of that end is closed.
func capture() (*os.File, <-chan string, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	written := make(chan string, 1)
	go func() {
		defer r.Close()
		data, _ := io.ReadAll(r)
		written <- string(data)
	}()
	return w, written, nil
}

package via

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// partingWait lets a program whose input has ended log out, before it is killed.
	partingWait = time.Second
	// maxSaid is how much is kept of what a program prints.
	maxSaid = 4 << 10
)

// A tunnel is a program's standard input and output, as a connection.
type tunnel struct {
	input, output *os.File
	process       *os.Process
	// explain makes an error of what the program has printed.
	explain func(said string) error
	// through is set once a byte has come from the far end.
	through atomic.Bool
	closing sync.Once

	// said may be read once exited is closed.
	said   tail
	exited chan struct{}
}

// A tail is the end of what was written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxSaid):]
	return len(p), nil
}

func startTunnel(program string, args []string, explain func(string) error) (*tunnel, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		input.Close()
		return nil, err
	}
	defer stdout.Close()
	t := &tunnel{input: input, output: output, explain: explain, exited: make(chan struct{})}
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &t.said
	cmd.SysProcAttr = ownSession()
	cmd.WaitDelay = partingWait // a jump host's master connection may keep standard error open
	if err := cmd.Start(); err != nil {
		input.Close()
		output.Close()
		return nil, err
	}
	t.process = cmd.Process
	go func() {
		_ = cmd.Wait() // its words say more than its exit code
		close(t.exited)
	}()
	return t, nil
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.output.Read(p)
	if n > 0 {
		t.through.Store(true)
	}
	return n, t.cause(err)
}

func (t *tunnel) Write(p []byte) (int, error) {
	n, err := t.input.Write(p)
	return n, t.cause(err)
}

// cause replaces the error of a pipe by the program's own, if that has never got through.
func (t *tunnel) cause(err error) error {
	if err == nil || t.through.Load() || errors.Is(err, os.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	t.Close()
	<-t.exited
	return t.explain(string(t.said))
}

// Close does not wait for the program.
func (t *tunnel) Close() error {
	t.closing.Do(func() {
		t.input.Close()
		t.output.Close()
		time.AfterFunc(partingWait, func() { killSession(t.process) })
	})
	return nil
}

func (t *tunnel) SetDeadline(at time.Time) error {
	return errors.Join(t.SetReadDeadline(at), t.SetWriteDeadline(at))
}

func (t *tunnel) SetReadDeadline(at time.Time) error  { return t.output.SetReadDeadline(at) }
func (t *tunnel) SetWriteDeadline(at time.Time) error { return t.input.SetWriteDeadline(at) }
func (t *tunnel) LocalAddr() net.Addr                 { return new(net.TCPAddr) }
func (t *tunnel) RemoteAddr() net.Addr                { return new(net.TCPAddr) }

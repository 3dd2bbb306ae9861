// Package lab gives a sandbox router a network of its own, in which its uci files
// become real addresses and nftables rules.
//
// It is the oracle for the lockout verdict, so it shares no code with that: it
// leaves every decision about a packet to the kernel.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Namespace is a network stack that reaches nothing until it is cabled. It has no
// name on the machine, and ends with the process that made it.
type Namespace struct {
	holder *exec.Cmd
	hold   io.Closer
}

// NewNamespace needs root.
func NewNamespace() (n *Namespace, err error) {
	n = &Namespace{holder: exec.Command("cat")}
	n.holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if n.hold, err = n.holder.StdinPipe(); err != nil {
		return nil, err
	}
	if err := n.holder.Start(); err != nil {
		return nil, err
	}
	return n, n.IP("link set lo up")
}

// Close lets the namespace go.
func (n *Namespace) Close() error { return errors.Join(n.hold.Close(), n.holder.Wait()) }

func (n *Namespace) path() string { return fmt.Sprintf("/proc/%d/ns/net", n.holder.Process.Pid) }

// Enter is the words to put before a command that is to run inside.
func (n *Namespace) Enter() []string { return []string{"nsenter", "--net=" + n.path()} }

// Command prepares a program to run inside.
func (n *Namespace) Command(args ...string) *exec.Cmd {
	args = append(n.Enter(), args...)
	return exec.Command(args[0], args[1:]...)
}

// IP runs commands of ip(8) inside.
func (n *Namespace) IP(commands ...string) error {
	return feed(n.Command("ip", "-batch", "-"), commands)
}

// Cable joins a port of this namespace to one of the same name in another.
func (n *Namespace) Cable(port string, other *Namespace) error {
	return errors.Join(
		n.IP(fmt.Sprintf("link add %s type veth peer name %[1]s netns %d", port, other.holder.Process.Pid), "link set "+port+" up"),
		other.IP("link set "+port+" up"))
}

// Do runs a function whose sockets are to be inside. That holds only for its own goroutine.
func (n *Namespace) Do(f func() error) error {
	inside, err := os.Open(n.path())
	if err != nil {
		return err
	}
	defer inside.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread ends with this goroutine
		if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- err
			return
		}
		done <- f()
	}()
	return <-done
}

// DialContext connects from inside, to a literal address.
func (n *Namespace) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func feed(cmd *exec.Cmd, lines []string) error {
	input := strings.Join(lines, "\n") + "\n"
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s\n%s", cmd.Args, err, out, input)
	}
	return nil
}

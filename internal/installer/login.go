package installer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/uapi/uapi/internal/via"
)

const (
	// loginWait bounds a login at which nobody can be typing.
	loginWait = time.Minute
	// partingWait lets ssh log out, before it is killed.
	partingWait = 2 * time.Second
	// busyTries bounds the logins through a jump host that turns some of a crowd away.
	busyTries = 6
	// The master runs this. It ends with our end of its input, so not even a kill leaves a login behind.
	loggedIn   = "uapi-logged-in"
	holdScript = "echo " + loggedIn + "; cat >/dev/null"
)

// A target is a router as ssh's configuration has it.
type target struct {
	address via.SSH
	options Options
	config  answer
}

func lookUp(ctx context.Context, address via.SSH, options Options) (target, error) {
	out, err := exec.CommandContext(ctx, "ssh", append([]string{"-G"}, address.Destination()...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		said := printable(strings.TrimSpace(string(exit.Stderr)))
		return target{}, refused("ssh cannot read its configuration: %s", said)
	}
	if err != nil {
		return target{}, refused("this needs OpenSSH's client, 7.6 or later: %w", err)
	}
	return target{address, options, parseAnswer(string(out), " ")}, nil
}

func refused(format string, args ...any) error {
	return &via.Error{Kind: via.Refused, Err: fmt.Errorf(format, args...)}
}

func (t target) proxied() bool {
	return t.config["proxyjump"] != nil || t.config["proxycommand"] != nil
}

func (t target) strict() bool { return t.config.text("stricthostkeychecking") == "true" }

func (t target) host() string {
	if t.proxied() {
		return ""
	}
	return t.config.text("hostname")
}

// masterArgs overrides only what would break the job, or would hand the router more than it needs.
func (t target) masterArgs(socket string) []string {
	options := []string{
		"ControlPersist=no", "RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no",
		"ServerAliveInterval=15", "ServerAliveCountMax=8",
		// Only at this level does ssh name the host key.
		"LogLevel=DEBUG1",
	}
	if !t.strict() {
		options = append(options, "StrictHostKeyChecking=accept-new")
	}
	if t.options.HostKeyAlias != "" {
		options = append(options, "HostKeyAlias="+t.options.HostKeyAlias)
	}
	if t.options.Unattended {
		options = append(options, "BatchMode=yes")
	}
	// The limit would also count the time in which a jump host's password is typed.
	if t.config.number("connecttimeout") == 0 && !t.proxied() {
		options = append(options, "ConnectTimeout=15")
	}
	args := []string{"-M", "-S", socket, "-T", "-a", "-x"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return slices.Concat(args, t.address.Destination(), []string{holdScript})
}

// A login is a master connection of ssh's. Its directory holds its socket and its log.
type login struct {
	dir    string
	master *exec.Cmd
	input  io.Closer
}

func (t target) logIn(ctx context.Context) (*login, error) {
	for try := 1; ; try++ {
		l, err := t.logInOnce(ctx)
		if !t.options.Unattended || !via.Is(err, via.Busy) || try == busyTries {
			return l, err
		}
		select {
		case <-time.After(rand.N(time.Duration(try) * time.Second)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (t target) logInOnce(ctx context.Context) (*login, error) {
	dir, err := privateDir()
	if err != nil {
		return nil, err
	}
	l := &login{dir: dir}
	l.master = exec.Command("ssh", t.masterArgs(l.socket())...)
	if t.options.Unattended {
		// BatchMode does not reach a jump host's ssh, but without a terminal that cannot ask either.
		l.master.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		l.master.Env = append(l.master.Environ(), "SSH_ASKPASS_REQUIRE=never")
		var cancel context.CancelFunc
		late := &via.Error{Kind: via.Unreachable, Err: fmt.Errorf("ssh has not logged in after %v", loginWait)}
		ctx, cancel = context.WithTimeoutCause(ctx, loginWait, late)
		defer cancel()
	}
	output, err := l.start()
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}
	// On this signal, ssh gives a terminal its echo back.
	stop := context.AfterFunc(ctx, func() {
		_ = l.master.Process.Signal(syscall.SIGTERM)
		output.Close()
	})
	admitted := awaitLine(output, loggedIn)
	if stop() && admitted {
		return l, nil
	}
	l.end()
	defer os.RemoveAll(dir)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, t.explain(l.log())
}

// socketParent leaves room in a socket's path, which holds about 100 bytes, and has nothing that ssh would expand.
var socketParent = regexp.MustCompile(`^/[A-Za-z0-9/._-]{0,55}$`)

func privateDir() (string, error) {
	if socketParent.MatchString(os.TempDir()) {
		return os.MkdirTemp("", "uapi-ssh-")
	}
	return os.MkdirTemp("/tmp", "uapi-ssh-")
}

func (l *login) socket() string { return filepath.Join(l.dir, "s") }

func (l *login) start() (output io.ReadCloser, err error) {
	log, err := os.Create(filepath.Join(l.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	l.master.Stderr = log
	if l.input, err = l.master.StdinPipe(); err != nil {
		return nil, err
	}
	if output, err = l.master.StdoutPipe(); err != nil {
		return nil, err
	}
	return output, l.master.Start()
}

// awaitLine passes over what a login shell may print first.
func awaitLine(r io.Reader, line string) bool {
	lines := bufio.NewScanner(io.LimitReader(r, maxOutput))
	for lines.Scan() {
		if strings.HasSuffix(lines.Text(), line) {
			return true
		}
	}
	return false
}

func (l *login) log() string {
	text, _ := os.ReadFile(filepath.Join(l.dir, "log")) // without it, messages only say less
	return printable(string(text))
}

// command prepares a line for the router's shell. If the master has gone, it fails and does not log in anew.
func (l *login) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-S", l.socket(), "-T",
		"-o", "ProxyCommand=false", "-o", "BatchMode=yes", "--", "router", line)
	cmd.WaitDelay = partingWait // the master holds the pipes too
	return cmd
}

func (l *login) end() {
	l.input.Close()
	kill := time.AfterFunc(partingWait, func() { _ = l.master.Process.Kill() })
	defer kill.Stop()
	_ = l.master.Wait() // its log says more than its exit code
}

func (l *login) close() {
	l.end()
	os.RemoveAll(l.dir)
}

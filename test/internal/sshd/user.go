package sshd

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
)

// A User is an operator's side of SSH: a key, a configuration and known hosts. OpenSSH ignores
// $HOME, so programs find an ssh on their PATH that adds -F.
type User struct {
	// Wrap, if set, is a command through which Command's ssh runs.
	Wrap []string

	t   testing.TB
	dir string
	// hosts and keys are by alias.
	hosts, keys map[string]string
}

const wrapper = `#!/bin/sh
echo >>'%[1]s/runs'
exec '%[2]s' -F '%[1]s/config' "$@"
`

// NewUser makes a key. An ssh that outlives the test is killed.
func NewUser(t testing.TB) *User {
	t.Helper()
	check.Need(t, "ssh", "ssh-keygen")
	dir, err := os.MkdirTemp("", "ssh") //nolint:usetesting // A test's own is too long for a master connection's socket.
	check.Must(t, err)
	u := &User{t: t, dir: dir, hosts: map[string]string{}, keys: map[string]string{}}
	t.Cleanup(func() {
		for pid := range u.Processes() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		check.Must(t, os.RemoveAll(dir))
	})
	check.Exits(t, 0, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "operator", "-f", u.Path("key")))
	ssh, err := exec.LookPath("ssh")
	check.Must(t, err)
	write(t, u.Path("bin/ssh"), fmt.Sprintf(wrapper, u.dir, ssh))
	u.save()
	return u
}

// Path names a file in the user's own directory.
func (u *User) Path(name string) string { return filepath.Join(u.dir, name) }

// PublicKey is a line for authorized_keys.
func (u *User) PublicKey() string {
	u.t.Helper()
	line, err := os.ReadFile(u.Path("key.pub"))
	check.Must(u.t, err)
	return string(line)
}

// Know makes ssh://ALIAS lead to a server, whose present host key it records. Options are lines of
// ssh's configuration that come before the defaults, such as "ProxyJump jump" or "HostName 192.168.1.1".
func (u *User) Know(alias string, s *Server, options ...string) {
	u.t.Helper()
	host, port, err := net.SplitHostPort(s.Address)
	check.Must(u.t, err)
	u.keys[alias] = s.HostKey()
	u.Configure(alias, append(slices.Clone(options), "HostName "+host, "Port "+port)...)
}

// Configure sets the options of an alias, and records no host key.
func (u *User) Configure(alias string, options ...string) {
	u.t.Helper()
	u.hosts[alias] = strings.Join(options, "\n\t")
	u.save()
}

func (u *User) save() {
	u.t.Helper()
	var config, known strings.Builder
	for alias, options := range u.hosts {
		fmt.Fprintf(&config, "Host %s\n\t%s\n\tHostKeyAlias %[1]s\n", alias, options)
	}
	fmt.Fprintf(&config, "Host *\n\tUser root\n\tIdentityFile %s\n\tIdentityAgent none\n", u.Path("key"))
	fmt.Fprintf(&config, "\tUserKnownHostsFile %s\n\tGlobalKnownHostsFile none\n", u.Path("known_hosts"))
	for alias, key := range u.keys {
		fmt.Fprintln(&known, alias, key)
	}
	write(u.t, u.Path("config"), config.String())
	write(u.t, u.Path("known_hosts"), known.String())
}

// Env is what a program needs to run ssh as this user.
func (u *User) Env() []string { return []string{"PATH=" + u.SearchPath()} }

// SearchPath is the value of PATH in Env.
func (u *User) SearchPath() string {
	return u.Path("bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
}

// Command prepares "ssh ARGS".
func (u *User) Command(args ...string) *exec.Cmd {
	args = slices.Concat(u.Wrap, []string{u.Path("bin/ssh")}, args)
	return exec.Command(args[0], args[1:]...)
}

// Runs counts how often a program has started ssh.
func (u *User) Runs() int {
	lines, _ := os.ReadFile(u.Path("runs")) // absent before the first
	return len(lines)
}

// Processes returns the command line of each ssh that runs as this user, by its id.
func (u *User) Processes() map[int]string {
	all := map[int]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		line = bytes.ReplaceAll(line, []byte{0}, []byte{' '})
		program, _, _ := strings.Cut(string(line), " ")
		// A master connection in the background calls itself "ssh: SOCKET [mux]".
		if strings.HasSuffix(strings.TrimSuffix(program, ":"), "ssh") && bytes.Contains(line, []byte(u.dir+"/")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			all[pid] = string(line)
		}
	}
	return all
}

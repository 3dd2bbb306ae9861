// Package sshd runs a real dropbear, and OpenSSH's client with a configuration of its own.
// Neither reads or changes this machine's accounts, keys or ~/.ssh. Its methods fail the test.
package sshd

import (
	"cmp"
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

// A Server is a dropbear that admits root with a User's key. It serves as a jump host too.
type Server struct {
	// Address is the HOST:PORT to listen on.
	Address string
	// Wrap, if set, is a command through which it runs, such as a lab namespace's Enter.
	Wrap []string
	// Flags are further ones of dropbear, such as -j, which forbids local forwarding.
	Flags []string
	// Shell is root's, and is given -c COMMAND. The default is /bin/sh.
	Shell string
	// Env is added to the environment of a login. Dropbear sets PATH itself.
	Env []string

	t testing.TB
	// home is root's, and holds all the server's files.
	home string
}

// serve gives dropbear accounts of its own, in a mount namespace. It returns once dropbear listens.
const serve = `#!/bin/sh
home=${0%/*}
unshare --mount sh -ec '
	mount --bind "$0/passwd" /etc/passwd
	mount --bind "$0/shells" /etc/shells
	exec dropbear -E -e -s -K 60 -r "$0/host_key" -P "$0/pid" "$@"' "$home" "$@" </dev/null >>"$home/log" 2>&1 || exit
until [ -s "$home/pid" ]; do sleep 0.02; done
`

// Start needs root. It returns once the server listens.
func (s *Server) Start(t testing.TB, admitted *User) *Server {
	t.Helper()
	check.NeedRoot(t)
	check.Need(t, "dropbear", "dropbearkey", "unshare", "mount")
	s.t, s.home = t, t.TempDir()
	check.Must(t, os.Chmod(s.home, 0o700))
	shell := cmp.Or(s.Shell, "/bin/sh")
	write(t, s.path("passwd"), fmt.Sprintf("root:*:0:0:root:%s:%s\n", s.home, shell))
	write(t, s.path("shells"), shell+"\n")
	write(t, s.path(".ssh/authorized_keys"), admitted.PublicKey())
	write(t, s.path("serve"), serve)
	t.Cleanup(s.Stop)
	s.Reset()
	return s
}

func (s *Server) path(name string) string { return filepath.Join(s.home, name) }

// Reset starts the server anew with another host key, as a router that was reset has.
func (s *Server) Reset() {
	s.t.Helper()
	s.Stop()
	check.Must(s.t, os.RemoveAll(s.path("host_key")))
	check.Exits(s.t, 0, exec.Command("dropbearkey", "-t", "ed25519", "-f", s.path("host_key")))
	s.Listen()
}

// Listen starts a server that was stopped.
func (s *Server) Listen() {
	s.t.Helper()
	args := slices.Concat(s.Wrap, []string{s.path("serve"), "-p", s.Address}, s.Flags)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(cmd.Environ(), s.Env...)
	if err := cmd.Run(); err != nil {
		s.t.Fatalf("dropbear did not start: %v\n%s", err, s.Log())
	}
}

// Stop ends the listener. As on a router, sessions live on until their clients leave.
func (s *Server) Stop() {
	s.t.Helper()
	text, _ := os.ReadFile(s.path("pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return
	}
	check.Must(s.t, syscall.Kill(pid, syscall.SIGTERM))
	check.Eventually(s.t, "dropbear to remove its pid file", func() bool {
		_, err := os.Stat(s.path("pid"))
		return err != nil
	})
}

// ReloadHook is a sandbox router's /sandbox/dropbear.hook. It moves the listener to the Port in
// /etc/config/dropbear, or stops it if that has enable '0'.
func (s *Server) ReloadHook() string {
	host, _, _ := net.SplitHostPort(s.Address)
	return fmt.Sprintf(`#!/bin/sh
PATH='%s' home='%s' config=$1/etc/config/dropbear
[ ! -s "$home/pid" ] || kill "$(cat "$home/pid")"
while [ -e "$home/pid" ]; do sleep 0.02; done
grep -q "option enable '0'" "$config" && exit
exec "$home/serve" -p "%s:$(sed -n "s/.*option Port '\(.*\)'/\1/p" "$config")" %s
`, os.Getenv("PATH"), s.home, host, strings.Join(s.Flags, " "))
}

// HostKey is the public key, as known_hosts holds it.
func (s *Server) HostKey() string {
	s.t.Helper()
	out := check.Exits(s.t, 0, exec.Command("dropbearkey", "-y", "-f", s.path("host_key")))
	_, rest, _ := strings.Cut(out, "ssh-ed25519 ")
	return "ssh-ed25519 " + strings.Fields(rest)[0]
}

// Log returns what dropbear has printed.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.path("log"))
	return string(log)
}

// Logins counts those that have succeeded.
func (s *Server) Logins() int { return strings.Count(s.Log(), "auth succeeded") }

// write makes a script executable.
func write(t testing.TB, name, content string) {
	t.Helper()
	check.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	// A child forked while a script is open for writing makes running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check.Must(t, os.WriteFile(name, []byte(content), mode))
}

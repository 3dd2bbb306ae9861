package via

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const sshScheme = "ssh://"

// Nothing that these admit can be an option of ssh, or mean anything to the shell that runs a ProxyCommand.
var (
	sshUser = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,63}$`)
	sshHost = regexp.MustCompile(`^[A-Za-z0-9_:][A-Za-z0-9._:-]{0,252}(%[A-Za-z0-9._-]{1,15})?$`)
)

// An SSH is the way through the system's ssh. What it leaves empty comes from the user's configuration.
type SSH struct{ User, Name, Port string }

// ParseSSH reads ssh://[USER@]HOST[:PORT].
func ParseSSH(text string) (SSH, error) {
	malformed := errors.New("via must be ssh://[USER@]HOST[:PORT] and no more, with names of letters, digits " +
		"and . _ -; put a key, a jump host or any other option in ssh's own configuration")
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "ssh" || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return SSH{}, malformed
	}
	s := SSH{User: u.User.Username(), Name: u.Hostname(), Port: u.Port()}
	_, hasPassword := u.User.Password()
	port, _ := strconv.ParseUint(s.Port, 10, 32)
	switch {
	case hasPassword:
		return SSH{}, errors.New("via takes no password; log in with a key")
	case !sshHost.MatchString(s.Name), u.User != nil && !sshUser.MatchString(s.User):
		return SSH{}, malformed
	case strings.Contains(s.Name, ":") && !strings.HasPrefix(u.Host, "["):
		return SSH{}, errors.New("an IPv6 address in via needs brackets, as in ssh://root@[2001:db8::1]")
	case s.Port != "" && (port < 1 || port > 65535):
		return SSH{}, errors.New("the port in via must be between 1 and 65535")
	}
	return s, nil
}

// Text is what ParseSSH reads.
func (s SSH) Text() string {
	u := url.URL{Scheme: "ssh", Host: strings.TrimSuffix(net.JoinHostPort(s.Name, s.Port), ":")}
	if s.User != "" {
		u.User = url.User(s.User)
	}
	return u.String()
}

func (s SSH) String() string { return SSH{Name: strings.ToLower(s.Name), Port: s.Port}.Text() }

// Host implements Way.
func (s SSH) Host() string { return s.Name }

// Destination is the last of ssh's arguments before a command.
func (s SSH) Destination() []string {
	var args []string
	if s.User != "" {
		args = append(args, "-l", s.User)
	}
	if s.Port != "" {
		args = append(args, "-p", s.Port)
	}
	return append(args, "--", s.Name)
}

// Dial implements Way. Of the address it uses only the port, on the router's loopback.
func (s SSH) Dial(_ context.Context, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	args := []string{
		"-W", net.JoinHostPort("127.0.0.1", port),
		// A shared master connection outlives a change that shuts the port, so it would prove nothing.
		"-o", "ControlPath=none",
		// One change takes many logins, so none can stop to ask.
		"-o", "BatchMode=yes",
		"-o", "ConnectTimeout=10",
		// On a path that has died, ssh would otherwise outlive this program by a quarter of an hour.
		"-o", "ServerAliveInterval=15",
		// Below this level, ssh does not say why a tunnel was refused.
		"-o", "LogLevel=INFO",
	}
	explain := func(said string) error { return s.Explain(said, port) }
	conn, err := startTunnel("ssh", append(args, s.Destination()...), explain)
	if err != nil {
		return nil, &Error{Refused, fmt.Errorf("this via needs OpenSSH's client: %w", err)}
	}
	return conn, nil
}

// Explain makes an *Error of what an ssh has printed that did not get to a port on the router.
func (s SSH) Explain(said, port string) error {
	has := func(text string) bool { return strings.Contains(said, text) }
	fail := func(kind Kind, advice string) error {
		return &Error{kind, errors.New("ssh: " + lastWords(said) + advice)}
	}
	// A jump host's ssh says "open failed" too, and then ours says that it got no greeting.
	greeted := !has("exchange_identification") && !has("banner exchange") && !has("closed by UNKNOWN")
	switch {
	case has("REMOTE HOST IDENTIFICATION HAS CHANGED"):
		return &Error{Refused, fmt.Errorf("the SSH host key of %s, or of its jump host, has changed, so nothing was sent. "+
			"If it was reset or replaced, check the new key, remove the old one with ssh-keygen -R, and log in once by hand",
			s.Name)}
	case has("bad configuration options"), has("Bad owner or permissions"), has("Unable to negotiate with"):
		return fail(Refused, "; mend ssh's own configuration, until a login by hand works")
	case has("Too many authentication failures"):
		return fail(Refused, "; name the key in ssh's own configuration, with IdentityFile and IdentitiesOnly")
	case has("Host key verification failed"):
		return fail(Refused, "; log in once by hand, to check and record the host's key")
	case has("Permission denied ("):
		return fail(Refused, "; this via needs a key that ssh can use without asking, such as one in its agent")
	case has("administratively prohibited"):
		return fail(Refused, "; the SSH server, and any jump host, must allow local port forwarding")
	case has("open failed") && greeted:
		return fail(Unreachable, "; uapi must run and listen on 127.0.0.1:"+port)
	case !greeted && !has("open failed") && !has("ssh: ") && !has("timed out"):
		// This is how dropbear and OpenSSH turn away a connection while too many others are logging in.
		return fail(Busy, "")
	default:
		return fail(Unreachable, "")
	}
}

// consequences begin the lines with which ssh follows the cause of a failure.
var consequences = []string{
	"stdio forwarding failed", "kex_exchange_identification: ", "Connection closed by UNKNOWN",
}

func isConsequence(line string) bool {
	return slices.ContainsFunc(consequences, func(start string) bool { return strings.HasPrefix(line, start) })
}

// lastWords leaves out a server's banner, and what a terminal would obey.
func lastWords(said string) string {
	const kept = 3
	var lines []string
	for line := range strings.Lines(said) {
		line = strings.Trim(strconv.QuoteToGraphic(strings.TrimSpace(line)), `"`)
		if line != "" && !strings.HasPrefix(line, "Warning: Permanently added") {
			lines = append(lines, strings.TrimRight(strings.TrimPrefix(line, "ssh: "), ".:"))
		}
	}
	if lines == nil {
		return "it ended without a word"
	}
	if causes := slices.DeleteFunc(slices.Clone(lines), isConsequence); len(causes) > 0 {
		lines = causes
	}
	return strings.Join(lines[max(0, len(lines)-kept):], "; ")
}

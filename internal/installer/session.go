// Package installer does on a router, over one SSH login, all that is needed before its API can be used:
// it installs or upgrades the packages, makes a token, reads the certificate's fingerprint, and joins a hub.
//
// The router needs no internet, and only what a stock OpenWrt has. The package must not know of the API's
// client or of fleets. Its errors do not name the router, so that a caller with many can do that.
package installer

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/via"
)

// ParseAddress reads [USER@]HOST[:PORT], with or without ssh:// before it. HOST may be an alias in ssh's
// configuration. An IPv6 address needs brackets only before a port.
func ParseAddress(text string) (via.SSH, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		at := strings.LastIndex(text, "@") + 1
		user, host := text[:at], text[at:]
		if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
			host = "[" + host + "]"
		}
		text = "ssh://" + user + strings.ReplaceAll(host, "%", "%25")
	}
	address, err := via.ParseSSH(text)
	if err != nil {
		// The text is not quoted, since it may hold a password.
		return via.SSH{}, errors.New("an SSH address must be [USER@]HOST[:PORT], such as root@192.168.1.1 or " +
			"root@[2001:db8::1]:2222, without a password; put a key or a jump host in ssh's own configuration")
	}
	return address, nil
}

// Options say how to log in.
type Options struct {
	// Unattended never asks for a password, a passphrase or a jump host's key. Use it for many routers at once.
	Unattended bool
	// HostKeyAlias is the name under which the host key is recorded, in place of the address.
	// A later via finds that key only if ssh's configuration has the same HostKeyAlias.
	HostKeyAlias string
}

// A Session is one login on an OpenWrt router, as root. It is not safe for concurrent use.
type Session struct {
	// Address is the way through SSH, for a via.
	Address via.SSH
	// Host is the name or address at which ssh has found the router.
	// It is empty if a jump host or a proxy leads there, since here it may mean another machine.
	Host string
	// Notes are sentences for the user, such as the fingerprint of a host key that was new.
	Notes []string
	// Survey is the router as the login found it.
	Survey Survey

	login *login
}

// Connect logs in and surveys the router, and changes nothing on it. A failure to log in is a *via.Error.
// A host key that is not known yet is recorded, unless ssh's configuration has StrictHostKeyChecking yes.
func Connect(ctx context.Context, address via.SSH, options Options) (*Session, error) {
	if options.HostKeyAlias != "" && !hubwire.ValidName(options.HostKeyAlias) {
		return nil, errors.New("the alias of a host key must be at most 63 letters, digits and . _ -")
	}
	target, err := lookUp(ctx, address, options)
	if err != nil {
		return nil, err
	}
	l, err := target.logIn(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{Address: address, Host: target.host(), Notes: l.notes(), login: l}
	if s.Survey, err = s.survey(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close logs out.
func (s *Session) Close() { s.login.close() }

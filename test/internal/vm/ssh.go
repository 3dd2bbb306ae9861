package vm

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/uapi/uapi/test/internal/lab"
)

const (
	connectTimeout = 5 * time.Second
	scriptTimeout  = 3 * time.Minute
)

// A Key is an SSH key, made from a name.
type Key string

// OperatorKey is the one that SSH offers. Authorize it before giving root a password.
const OperatorKey Key = "operator"

func (k Key) signer() ssh.Signer {
	seed := sha256.Sum256([]byte(k))
	signer, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:])) // it fails only for another type of key
	return signer
}

// Line is the key as authorized_keys holds it.
func (k Key) Line() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.signer().PublicKey()))) + " " + string(k)
}

// Auth offers the key at a login.
func (k Key) Auth() ssh.AuthMethod { return ssh.PublicKeys(k.signer()) }

// SSH logs in as root from a host, runs a script that stops at its first failure, and returns what it printed.
// A stock OpenWrt has no password, and asks for no key.
func SSH(from *lab.Namespace, address, script string) (string, error) {
	return SSHWith(OperatorKey.Auth(), from, address, script)
}

// SSHWith is SSH with another key, or with a password.
func SSHWith(auth ssh.AuthMethod, from *lab.Namespace, address, script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	conn, err := from.DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(scriptTimeout)); err != nil {
		return "", err
	}

	// The key is made at the first boot, and nothing else is on this network.
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{auth}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	transport, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return "", err
	}
	session, err := ssh.NewClient(transport, channels, requests).NewSession()
	if err != nil {
		return "", err
	}

	var stdout, stderr strings.Builder
	session.Stdout, session.Stderr = &stdout, &stderr
	if err := session.Run("set -e\n" + script); err != nil {
		return "", fmt.Errorf("on the router: %s: %w\n%s%s", script, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

package vm

import (
	"context"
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

// SSH logs in as root from a host, runs a script that stops at its first failure, and returns what it printed.
// A stock OpenWrt has no password.
func SSH(from *lab.Namespace, address, script string) (string, error) {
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
	config := &ssh.ClientConfig{User: "root", HostKeyCallback: ssh.InsecureIgnoreHostKey()}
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

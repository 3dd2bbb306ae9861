package installer

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
)

// Traces are what an earlier enrolment has left. They outlast the packages, as after a sysupgrade.
type Traces struct {
	// Fingerprint is empty for a router that has no certificate yet.
	Fingerprint string
	// Heads has the head of each fleet's ledger, by the fleet's name.
	Heads map[string]string
	// membership is the text of the file that a join replaces. It holds the router's private key.
	membership string
}

// Joined reports whether the router has a hub's file, even one that is damaged.
func (t Traces) Joined() bool { return t.membership != "" }

// A certificate's file may hold its key too, which stays on the router.
const tracesScript = `
cert=$(uci -q get 'uapi.@server[0].cert') || cert=/etc/uapi/cert.pem
[ ! -e "$cert" ] || sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/s/^/cert=/p' "$cert" || exit
[ ! -e "$1" ] || sed -n 's/^head/ledger=&/p' "$1" || exit
[ ! -e /etc/uapi/hub.json ] || sed 's/^/hub=/' /etc/uapi/hub.json`

// Traces changes nothing, and needs none of the packages.
func (s *Session) Traces(ctx context.Context) (Traces, error) {
	out, _, err := s.run(ctx, command{script: tracesScript, args: []string{ledger.Path}})
	if err != nil {
		return Traces{}, fmt.Errorf("cannot tell whose router this is: %w", err)
	}
	a := parseAnswer(out, "=")
	t := Traces{Heads: map[string]string{}, membership: strings.Join(a["hub"], "\n")}
	if cert, _ := pem.Decode([]byte(strings.Join(a["cert"], "\n"))); cert != nil {
		t.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(cert.Bytes))
	}
	for _, line := range a["ledger"] {
		if columns := strings.Split(line, "\t"); len(columns) == 4 {
			t.Heads[columns[1]] = columns[3]
		}
	}
	return t, nil
}

// A file that has not arrived whole must not take the place of one that works.
const restoreHubScript = `
umask 077
cd /etc/uapi && cat >.hub.json.new && [ "$(wc -c <.hub.json.new)" -eq "$1" ] || exit
sync && mv .hub.json.new hub.json && sync`

// RestoreHub takes a join back: the router dials the hub that it had when its traces were read, or none.
func (s *Session) RestoreHub(ctx context.Context, before Traces) error {
	restore := command{script: "uapi leave"}
	if before.Joined() {
		text := before.membership + "\n"
		restore = command{script: restoreHubScript, args: []string{fmt.Sprint(len(text))}, input: strings.NewReader(text)}
	}
	if _, _, err := s.run(ctx, restore); err != nil {
		return fmt.Errorf("cannot take the join back: %w", err)
	}
	return nil
}

package reach

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// holdOpen makes a connection to a router's API, and keeps it busy until it is ended.
func holdOpen(t *testing.T, way via.Hub) {
	t.Helper()
	raw, err := way.Dial(t.Context(), "")
	check.Must(t, err)
	t.Cleanup(func() { raw.Close() })
	conn := tls.Client(raw, &tls.Config{InsecureSkipVerify: true})
	check.Must(t, conn.Handshake())
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	go func() {
		for err == nil {
			_, err = io.WriteString(conn, "GET /api/v3/healthz HTTP/1.1\r\nHost: gw\r\n\r\n")
			time.Sleep(time.Second)
		}
	}()
}

func TestAFloodOfStrangersCutsNobodyOff(t *testing.T) {
	const moreThanTheHubHolds = 1500
	h, r := hubAndRouter(t)
	stranger := func(i int) {
		conn, err := net.Dial("tcp", h.Listen)
		check.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		switch i % 50 {
		case 0:
			_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\n\r\n")
		case 1, 2:
			config := hubwire.Config()
			config.InsecureSkipVerify = true
			lines := []string{"router gw 1 1\n", strings.Repeat("x", 100)}
			_, _ = io.WriteString(tls.Client(conn, config), lines[i%2])
		}
	}
	for i := range moreThanTheHubHolds {
		stranger(i)
	}
	check.Contains(t, check.Exits(t, 0, r.Guard("rule new")), "acked")
	check.Lacks(t, h.Log(), "offline")

	// A router that has to connect anew gets in too.
	r.API.Kill()
	h.Await("gw", "offline")
	for i := range moreThanTheHubHolds {
		stranger(i)
	}
	_, metrics := monitor(h, "/metrics")
	var held int
	_, value, _ := strings.Cut(metrics, "\npravo_hub_strangers ")
	_, err := fmt.Sscan(value, &held)
	check.Must(t, err)
	if held < 900 || held > 1024 {
		t.Errorf("the hub holds %d strangers", held)
	}
	check.Must(t, r.StartAPI())
	h.Await("gw", "online")
	wantReached(r, r.Via)
	if lines := strings.Count(h.Log(), "\n"); lines > 10 {
		t.Errorf("strangers fill the log:\n%s", h.Log())
	}
}

func TestAWrongClockIsShownAndStopsNothing(t *testing.T) {
	t.Parallel()
	h := rig.StartedHub(t)
	invitation, err := hubwire.ParseInvitation(h.Run("invite", "gw"))
	check.Must(t, err)
	identity, err := hubwire.NewIdentity(hubwire.NewSecret())
	check.Must(t, err)
	for _, line := range [][]string{{hubwire.Join, "gw", invitation.Secret}, {hubwire.Router, "gw", "3.10.0", "86400"}} {
		conn, err := tls.Dial("tcp", h.Listen, hubwire.RouterConfig(identity, []string{invitation.HubKey}))
		check.Must(t, err)
		defer conn.Close()
		_, err = hubwire.Ask(conn, line...)
		check.Must(t, err)
	}
	h.Await("gw", "online")
	check.Lines(t, h.Run("list"), `^gw +online .* 3\.10\.0 +clock \d{5} days behind$`)
}

package api

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// The check value of the original uapi's token store.
const (
	originalBearer = "00112233445566778899aabbccddeeff"
	originalToken  = "\nconfig token 'old'\n\toption salt '0011223344556677'\n" +
		"\toption hash '3fa28e2ea868d4ac30f2bdec984267fe9fb3c8467d14f95a06bd8ad4a0495432'\n\toption scopes 'system:ro'\n"
)

func TestTokenOfTheOriginalUapi(t *testing.T) {
	r := rig.Started(t)
	old := r.Bearing(originalBearer)
	for extra, status := range map[string]int{
		"": 200, "option expires_at 99999999999": 200, "option expires_at 1": 401, "option expires_at soon": 401,
		"option allowed_cidrs 127.0.0.0/8": 200, "list allowed_cidrs ::/0": 401, "list allowed_cidrs junk": 401,
	} {
		// The recent use keeps the daemon from writing the store while the test does.
		r.Write("/etc/config/uapi", fmt.Sprintf("%s\toption last_used_at %d\n%s\n", originalToken, time.Now().Unix(), extra))
		check.Equal(t, extra, old.Get("/system").Status, status)
	}
}

func TestPipelineOrder(t *testing.T) {
	r := rig.Started(t)
	nobody, reader := r.Bearing(""), r.Token("reader", "*:ro")
	nobody.Call("POST", "/nope", "not JSON").Has("WWW-Authenticate", `Bearer realm="uapi", error="unauthorized"`).Refused(401, "unauthorized")
	nobody.Call("GET", "/system", "", "Authorization", "bearer "+r.Bearer).Refused(401, "unauthorized")
	r.Bearing(originalBearer).Get("/system").Refused(401, "invalid_token")
	r.Get("/nope").Refused(404, "not_found")
	check.Equal(t, "missing", reader.Call("DELETE", "/system", "").Refused(403, "insufficient_scope").MissingScopes, []string{"system:rw"})
	r.Call("DELETE", "/system", "").Has("Allow", "GET, PATCH").Refused(405, "method_not_allowed")
	nobody.Call("POST", "/healthz", "").Refused(405, "method_not_allowed")
	reader.Call("GET", "/system", "", "X-Request-Id", "trace-0001").OK().Has("X-Request-Id", "trace-0001").Has("Cache-Control", "no-store")

	r.Run("uapi", "token", "revoke", "reader")
	reader.Get("/system").Refused(401, "invalid_token")
}

func TestRateLimit(t *testing.T) {
	r := rig.Started(t)
	slow := r.Bearing(r.Run("uapi", "token", "create", "--name", "slow", "--scope", "*:ro", "--rate", "1", "--burst", "2"))
	slow.Get("/system").OK()
	slow.Get("/system").OK()
	var a rig.Answer
	check.Eventually(t, "a refusal", func() bool { a = slow.Get("/system"); return a.Status != 200 })
	a.Has("Retry-After", "1").Refused(429, "too_many_requests")
	r.Get("/system").OK()
}

func TestHealth(t *testing.T) {
	r := rig.Started(t)
	check.Contains(t, r.Bearing("").Get("/healthz").OK().Body, `"status": "ok"`, `"ubus": "unknown"`, `"uci": "ok"`)
	r.Write("/var/run/ubus/ubus.sock", "")
	check.Contains(t, r.Get("/healthz").Want(503).Body, `"status": "degraded"`, `"ubus": "degraded"`, `"errors": [ "ubus: `)
}

func TestGeneratedCertificate(t *testing.T) {
	r := rig.Started(t)
	check.Equal(t, "protocol", r.KeptAlive().Get("/system").OK().Proto, "HTTP/1.1")
	r.API.Kill()
	check.Must(t, r.StartAPI())
	conn, err := tls.Dial("tcp", strings.Split(r.Endpoint, "/")[2], &tls.Config{InsecureSkipVerify: true})
	check.Must(t, err)
	defer conn.Close()
	cert := conn.ConnectionState().PeerCertificates[0]
	check.Equal(t, "fingerprint after a restart", fmt.Sprintf("%x", sha256.Sum256(cert.Raw)), r.Fingerprint)
	check.Equal(t, "validity", [2]int{cert.NotBefore.Year(), cert.NotAfter.Year()}, [2]int{1970, 9999})
}

func TestAuditLogGoesToSyslog(t *testing.T) {
	r := rig.Started(t)
	r.Write("/dev/keep", "")
	syslog, err := net.ListenPacket("unixgram", r.Path("/dev/log"))
	check.Must(t, err)
	defer syslog.Close()
	next := func(want string) {
		t.Helper()
		line := make([]byte, 2000)
		check.Must(t, syslog.SetReadDeadline(time.Now().Add(time.Minute)))
		n, _, err := syslog.ReadFrom(line)
		check.Must(t, err)
		if !regexp.MustCompile("^" + want + ` \[\d+ms\]$`).Match(line[:n]) {
			t.Fatalf("got %q, want %s", line[:n], want)
		}
	}
	r.Get("/system").OK()
	r.Get("/healthz").OK()
	r.AddRule("r", "X-Request-Id", "trace-0001").OK()
	next(`<29>uapi\[\d+\]: trace-0001 admin AUDIT - POST /firewall/rules 200`)
	r.Bearing("wrong").Get("/x%0Aforged%20line?token=secret").Want(401)
	next(`<28>uapi\[\d+\]: \w{26} - WARN invalid_token GET /x%0Aforged%20line 401`)
	r.AppendTo("uapi", "config logging\n\toption access 1\n")
	r.Get("/system").OK()
	next(`<30>uapi\[\d+\]: \w{26} admin ACCESS - GET /system 200`)
}

func TestReadsWriteFlashOnceADay(t *testing.T) {
	r := rig.Started(t)
	other := r.Token("other", "*:ro")
	r.Get("/system").OK()
	check.Eventually(t, "the first use to be stored", func() bool { return strings.Contains(r.File("uapi"), "last_used_at") })
	flash := func() map[string]time.Time {
		times := map[string]time.Time{}
		check.Must(t, filepath.Walk(r.Path("/etc"), func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				times[path] = info.ModTime()
			}
			return err
		}))
		return times
	}
	before := flash()
	r.API.Kill()
	check.Must(t, r.StartAPI())
	for _, path := range []string{"/system", "/confirm", "/firewall/rules", "/healthz"} {
		r.Get(path).OK()
		other.Get(path).OK()
	}
	check.Contains(t, r.Run("uapi", "token", "show", "other"), "last_used_ip: 127.0.0.1")
	check.Equal(t, "/etc", flash(), before)
}

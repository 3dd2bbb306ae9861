package test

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
)

// The check value of the original uapi's token store.
const (
	originalBearer = "00112233445566778899aabbccddeeff"
	originalToken  = "\nconfig token 'old'\n\toption salt '0011223344556677'\n" +
		"\toption hash '3fa28e2ea868d4ac30f2bdec984267fe9fb3c8467d14f95a06bd8ad4a0495432'\n\toption scopes 'system:ro'\n"
)

func TestTokenOfTheOriginalUapi(t *testing.T) {
	r := started(t)
	old := r.bearing(originalBearer)
	for extra, status := range map[string]int{
		"": 200, "option expires_at 99999999999": 200, "option expires_at 1": 401, "option expires_at soon": 401,
		"option allowed_cidrs 127.0.0.0/8": 200, "list allowed_cidrs ::/0": 401, "list allowed_cidrs junk": 401,
	} {
		// The recent use keeps the daemon from writing the store while the test does.
		r.write("/etc/config/uapi", fmt.Sprintf("%s\toption last_used_at %d\n%s\n", originalToken, time.Now().Unix(), extra))
		equal(t, extra, old.get("/system").status, status)
	}
}

func TestPipelineOrder(t *testing.T) {
	r := started(t)
	nobody, reader := r.bearing(""), r.token("reader", "*:ro")
	nobody.call("POST", "/nope", "not JSON").has("WWW-Authenticate", `Bearer realm="uapi", error="unauthorized"`).refused(401, "unauthorized")
	nobody.call("GET", "/system", "", "Authorization", "bearer "+r.bearer).refused(401, "unauthorized")
	r.bearing(originalBearer).get("/system").refused(401, "invalid_token")
	r.get("/nope").refused(404, "not_found")
	equal(t, "missing", reader.call("DELETE", "/system", "").refused(403, "insufficient_scope").MissingScopes, []string{"system:rw"})
	r.call("DELETE", "/system", "").has("Allow", "GET, PATCH").refused(405, "method_not_allowed")
	nobody.call("POST", "/healthz", "").refused(405, "method_not_allowed")
	reader.call("GET", "/system", "", "X-Request-Id", "trace-0001").ok().has("X-Request-Id", "trace-0001").has("Cache-Control", "no-store")

	r.run("uapi", "token", "revoke", "reader")
	reader.get("/system").refused(401, "invalid_token")
}

func TestRateLimit(t *testing.T) {
	r := started(t)
	slow := r.bearing(r.run("uapi", "token", "create", "--name", "slow", "--scope", "*:ro", "--rate", "1", "--burst", "2"))
	slow.get("/system").ok()
	slow.get("/system").ok()
	var a answer
	eventually(t, "a refusal", func() bool { a = slow.get("/system"); return a.status != 200 })
	a.has("Retry-After", "1").refused(429, "too_many_requests")
	r.get("/system").ok()
}

func TestHealth(t *testing.T) {
	r := started(t)
	contains(t, r.bearing("").get("/healthz").ok().body, `"status": "ok"`, `"ubus": "unknown"`, `"uci": "ok"`)
	r.write("/var/run/ubus/ubus.sock", "")
	contains(t, r.get("/healthz").want(503).body, `"status": "degraded"`, `"ubus": "degraded"`, `"errors": [ "ubus: `)
}

func TestGeneratedCertificate(t *testing.T) {
	r := started(t)
	equal(t, "protocol", r.keptAlive().get("/system").ok().proto, "HTTP/1.1")
	r.API.Kill()
	must(t, r.StartAPI())
	conn, err := tls.Dial("tcp", strings.Split(r.Endpoint, "/")[2], &tls.Config{InsecureSkipVerify: true})
	must(t, err)
	defer conn.Close()
	cert := conn.ConnectionState().PeerCertificates[0]
	equal(t, "fingerprint after a restart", fmt.Sprintf("%x", sha256.Sum256(cert.Raw)), r.Fingerprint)
	equal(t, "validity", [2]int{cert.NotBefore.Year(), cert.NotAfter.Year()}, [2]int{1970, 9999})
}

func TestAuditLogGoesToSyslog(t *testing.T) {
	r := started(t)
	r.write("/dev/keep", "")
	syslog, err := net.ListenPacket("unixgram", r.Path("/dev/log"))
	must(t, err)
	defer syslog.Close()
	next := func(want string) {
		t.Helper()
		line := make([]byte, 2000)
		must(t, syslog.SetReadDeadline(time.Now().Add(time.Minute)))
		n, _, err := syslog.ReadFrom(line)
		must(t, err)
		if !regexp.MustCompile("^" + want + ` \[\d+ms\]$`).Match(line[:n]) {
			t.Fatalf("got %q, want %s", line[:n], want)
		}
	}
	r.get("/system").ok()
	r.get("/healthz").ok()
	r.addRule("r", "X-Request-Id", "trace-0001").ok()
	next(`<29>uapi\[\d+\]: trace-0001 admin AUDIT - POST /firewall/rules 200`)
	r.bearing("wrong").get("/x%0Aforged%20line?token=secret").want(401)
	next(`<28>uapi\[\d+\]: \w{26} - WARN invalid_token GET /x%0Aforged%20line 401`)
	r.appendTo("uapi", "config logging\n\toption access 1\n")
	r.get("/system").ok()
	next(`<30>uapi\[\d+\]: \w{26} admin ACCESS - GET /system 200`)
}

func TestReadsWriteFlashOnceADay(t *testing.T) {
	r := started(t)
	other := r.token("other", "*:ro")
	r.get("/system").ok()
	eventually(t, "the first use to be stored", func() bool { return strings.Contains(r.file("uapi"), "last_used_at") })
	flash := func() map[string]time.Time {
		times := map[string]time.Time{}
		must(t, filepath.Walk(r.Path("/etc"), func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				times[path] = info.ModTime()
			}
			return err
		}))
		return times
	}
	before := flash()
	r.API.Kill()
	must(t, r.StartAPI())
	for _, path := range []string{"/system", "/confirm", "/firewall/rules", "/healthz"} {
		r.get(path).ok()
		other.get(path).ok()
	}
	contains(t, r.run("uapi", "token", "show", "other"), "last_used_ip: 127.0.0.1")
	equal(t, "/etc", flash(), before)
}

package test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// hundredWrites sends 100 writes from 10 clients, and returns those that failed.
func hundredWrites(send func(id string) error) (failures []error) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	for c := range 10 {
		clients.Go(func() {
			for n := range 10 {
				if err := send(fmt.Sprintf("c%d_%d", c, n)); err != nil {
					mu.Lock()
					failures = append(failures, err)
					mu.Unlock()
				}
			}
		})
	}
	clients.Wait()
	return failures
}

func (r *router) countWritten() (n int) {
	for _, s := range r.parsed("firewall").OfType("rule") {
		if !s.Anonymous {
			n++
		}
	}
	return n
}

func TestConcurrentWritesShareReloads(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.delay", "0.2\n")
	equal(t, "failures", hundredWrites(func(id string) error {
		if a := r.addRule(id); a.status != 200 {
			return fmt.Errorf("%d %s", a.status, a.body)
		}
		return nil
	}), nil)
	equal(t, "rules", r.countWritten(), 100)
	t.Logf("100 writes cost %d reloads", len(r.Reloads()))
	if len(r.Reloads()) > 25 {
		t.Error("want at most 25")
	}
}

// queued sends rules while a reload is held, so that they form one group.
func (r *router) queued(bodies ...string) []answer {
	release := r.holdFirewall()
	first := r.async("POST", "/firewall/rules", rule("first"))
	r.awaitReloads(1)
	var pending []<-chan answer
	for _, body := range bodies {
		pending = append(pending, r.async("POST", "/firewall/rules", body))
		time.Sleep(150 * time.Millisecond) // nothing shows that a write has queued
	}
	release()
	(<-first).ok()
	var answers []answer
	for _, done := range pending {
		answers = append(answers, <-done)
	}
	return answers
}

func TestWriteThatBreaksTheReloadFailsAlone(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.reject", "poison")
	answers := r.queued(rule("a"), rule("poison"), rule("b"), rule("a"))
	answers[0].ok()
	answers[1].refused(500, "reload_failed_restored")
	answers[2].ok()
	answers[3].invalid("id:conflict")
	equal(t, "rules", r.get("/firewall/rules?managed=true").ids(), []string{"first", "a", "b"})
	// first; the group and its restore; a; poison and its restore; b.
	equal(t, "reloads", len(r.Reloads()), 7)
}

func TestFailedReloadRestoresTheExactBytes(t *testing.T) {
	r := started(t)
	r.appendTo("wireless", "# no final newline")
	must(t, os.Chmod(r.Path("/etc/config/wireless"), 0o640))
	before := r.files()
	const secret = "hunter2-hunter2"
	r.write("/sandbox/network.reject", secret)
	a := r.call("PATCH", "/wireless/interfaces/default_radio0", `{"key":"`+secret+`"}`)
	contains(t, a.refused(500, "reload_failed_restored").ReloadError, "/etc/init.d/network reload", "exit code 1", "option key '[secret]'")
	lacks(t, a.body+r.API.Log(), secret)
	r.wantFiles(before)
	r.wantReloads("network", "network")

	r.write("/sandbox/network.reject", "config")
	contains(t, r.addRoute("r").refused(500, "reload_failed_unrecovered").RestoreError, "exit code 1")
	r.wantFiles(before)
}

func TestFailedReloadLeavesAForeignWriteAlone(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.hook", "#!/bin/sh\necho '# theirs' >>\"$1/etc/config/firewall\"\nexit 1\n")
	contains(t, r.addRule("r").refused(500, "reload_failed_unrecovered").RestoreError, "another program")
	contains(t, r.file("firewall"), "# theirs")
}

func TestServicesOwnChecks(t *testing.T) {
	r := started(t)
	before := r.files()
	r.write("/sbin/fw4", `#!/bin/sh
config=${0%/sbin/fw4}/etc/config/firewall
echo "[!] Section @rule[0] (Old) skipped due to invalid options" >&2
if grep -q skipped "$config"; then echo "[!] Section skipped (A name) skipped due to invalid options" >&2; fi
if grep -q rejected "$config"; then echo "Error: syntax error" >&2; exit 1; fi
`)
	contains(t, r.addRule("rejected").refused(500, "reload_failed_restored").ReloadError, "fw4 check", "syntax error")
	contains(t, r.addRule("skipped").refused(500, "reload_failed_restored").ReloadError, "skips section skipped")
	r.wantReloads()

	r.write("/sandbox/dnsmasq.hook", "#!/bin/sh\nmkdir -p \"$1/var/etc\"; cp \"$1/etc/config/dhcp\" \"$1/var/etc/dnsmasq.conf.cfg01411c\"\n")
	r.write("/usr/sbin/dnsmasq", "#!/bin/sh\n[ \"$1 $2\" = '--test -C' ] && ! grep bad-option \"$3\"\n")
	r.call("PATCH", "/dhcp/dnsmasq", `{"server":["bad-option"]}`).refused(500, "reload_failed_restored")
	r.wantFiles(before)

	r.addRule("good").ok()
	r.call("PATCH", "/dhcp/dnsmasq", `{"server":["192.0.2.53"]}`).ok().has("X-Reload-Services", "dnsmasq")
}

func TestReadsNeverShowARunningTransaction(t *testing.T) {
	r := started(t)
	release := r.holdFirewall()
	write := r.async("POST", "/firewall/rules", rule("new"))
	r.awaitReloads(1)
	contains(t, r.file("firewall"), "'new'")
	r.get("/firewall/rules/new").refused(404, "not_found")
	equal(t, "list", r.get("/firewall/rules?managed=true").ids(), nil)
	r.addRoute("other_package").ok()
	release()
	(<-write).ok()
	r.get("/firewall/rules/new").ok()
}

func TestReadsSeeForeignEditsAtOnce(t *testing.T) {
	r := started(t)
	path := r.Path("/etc/config/system")
	info, err := os.Stat(path)
	must(t, err)
	name := "OpenWrt"
	for i := range 4 {
		contains(t, r.get("/system").ok().body, name)
		if i == 2 {
			time.Sleep(2 * time.Second) // long enough for the cache to go by stat alone
			r.get("/system").ok()
		}
		// In place, at the same size and with the same modification time.
		next := fmt.Sprint("Router", i)
		r.write("/etc/config/system", strings.Replace(r.file("system"), "'"+name+"'", "'"+next+"'", 1))
		must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		name = next
	}
	contains(t, r.get("/system").ok().body, name)
}

func TestClientThatHangsUpDoesNotStopItsWrite(t *testing.T) {
	r := started(t)
	release := r.holdFirewall()
	conn, err := net.Dial("tcp", strings.Split(r.PlainEndpoint, "/")[2])
	must(t, err)
	fmt.Fprintf(conn, "POST /api/v3/firewall/rules HTTP/1.1\r\nHost: r\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", r.bearer, len(rule("r")), rule("r"))
	r.awaitReloads(1)
	conn.Close()
	release()
	eventually(t, "the rule", func() bool { return r.get("/firewall/rules/r").status == 200 })
	r.wantReloads("firewall")
}

func TestWriteCutShortIsUndone(t *testing.T) {
	for name, settle := range map[string]func(*router){
		"by the daemon": func(r *router) { must(r.t, r.StartAPI()) },
		"by recover":    func(r *router) { must(r.t, r.Reboot()) },
		"by an arm":     func(r *router) { r.run("apply-confirm", "stage", "--package", "firewall") },
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			r.addRule("answered").ok()
			before := r.files()
			release := r.holdFirewall()
			write := r.async("POST", "/firewall/rules", rule("unanswered"))
			r.awaitReloads(2)
			r.API.Kill()
			(<-write).want(0)
			release()
			contains(t, r.file("firewall"), "unanswered")
			settle(r)
			r.wantFiles(before)
			r.wantReloads("firewall", "firewall", "firewall")
		})
	}
}

func TestStopLetsARunningWriteFinish(t *testing.T) {
	r := started(t)
	release := r.holdFirewall()
	write := r.async("POST", "/firewall/rules", rule("r"))
	r.awaitReloads(1)
	must(t, r.API.Signal(syscall.SIGTERM))
	eventually(t, "the listener to close", func() bool { return r.get("/healthz").status == 0 })
	release()
	(<-write).ok()
}

func TestUnparsableFileIsNamedAndNeverWritten(t *testing.T) {
	r := started(t)
	r.write("/etc/config/firewall", "config zone\n\toption name lan\n\toption it's broken\n\n")
	before := r.files()
	for _, a := range []answer{r.get("/firewall/zones"), r.addRule("r")} {
		contains(t, a.refused(500, "internal_error").Message, "/etc/config/firewall", "line 3")
	}
	r.wantFiles(before)
	r.wantReloads()
}

func TestMissingPackageOrScript(t *testing.T) {
	r := started(t)
	r.remove("/etc/config/sqm")
	contains(t, r.call("POST", "/sqm/queues", `{"interface":"lan"}`).refused(503, "config_missing").Message, "/etc/config/sqm")
	r.call("DELETE", "/sqm/queues/wan", "").refused(404, "not_found")
	equal(t, "list", r.get("/sqm/queues").ids(), nil)

	r.remove("/etc/init.d/firewall")
	contains(t, r.addRule("r").refused(503, "init_script_missing").Message, "/etc/init.d/firewall")
	r.remove("/etc/init.d/odhcpd")
	r.write("/sandbox/dnsmasq.stopped", "")
	r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"x"}`).ok().has("X-Reload-Status", "no_reload")
}

func TestPendingDeltasAreReportedAndLeftAlone(t *testing.T) {
	r := started(t)
	r.get("/system").has("X-Uci-Pending", "").has("X-Uci-Override", "")
	const delta = "system.cfg01e48a.hostname='pending'\n"
	r.write("/tmp/.uci/system", delta)
	r.write("/var/run/uci/system", "config system\n")
	a := r.call("PATCH", "/system", `{"description":"hall"}`).ok().has("X-Uci-Pending", "system").has("X-Uci-Override", "system")
	lacks(t, a.body+r.file("system"), "pending")
	equal(t, "delta", r.read("/tmp/.uci/system"), delta)
}

func TestRepeatedIdempotencyKeyWaitsForTheOriginal(t *testing.T) {
	r := started(t)
	const body = `{"target":"DROP"}`
	release := r.holdFirewall()
	first := r.async("POST", "/firewall/rules", body, "Idempotency-Key", "k.1")
	r.awaitReloads(1)
	second := r.async("POST", "/firewall/rules?idempotency_key=k.1", body)
	time.Sleep(100 * time.Millisecond)
	release()
	equal(t, "body", (<-second).ok().has("Idempotent-Replayed", "true").body, (<-first).ok().has("Idempotent-Replayed", "").body)
	equal(t, "rules", r.countWritten(), 1)
	r.call("POST", "/firewall/nat", body, "Idempotency-Key", "k.1").refused(409, "idempotency_key_conflict")
	r.token("other", "*:rw").call("POST", "/firewall/rules", body, "Idempotency-Key", "k.1").ok().has("Idempotent-Replayed", "")
}

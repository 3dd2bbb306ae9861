package api

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestConcurrentWritesShareReloads(t *testing.T) {
	r := rig.Started(t)
	// Even on a busy machine, a client comes back while the next reload runs.
	r.Write("/sandbox/firewall.delay", "1\n")
	check.Equal(t, "failures", rig.HundredWrites(func(id string) error {
		if a := r.AddRule(id); a.Status != 200 {
			return fmt.Errorf("%d %s", a.Status, a.Body)
		}
		return nil
	}), nil)
	check.Equal(t, "rules", r.CountWritten(), 100)
	t.Logf("100 writes cost %d reloads", len(r.Reloads()))
	if len(r.Reloads()) > 25 {
		t.Error("want at most 25")
	}
}

// queued sends rules while a reload is held, so that they form one group.
func queued(r *rig.Router, bodies ...string) []rig.Answer {
	release := r.HoldFirewall()
	first := r.Async("POST", "/firewall/rules", rig.Rule("first"))
	r.AwaitReloads(1)
	var pending []<-chan rig.Answer
	for _, body := range bodies {
		pending = append(pending, r.Async("POST", "/firewall/rules", body))
		time.Sleep(500 * time.Millisecond) // nothing shows that a write has queued
	}
	release()
	(<-first).OK()
	var answers []rig.Answer
	for _, done := range pending {
		answers = append(answers, <-done)
	}
	return answers
}

func TestWriteThatBreaksTheReloadFailsAlone(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.reject", "poison")
	answers := queued(r, rig.Rule("a"), rig.Rule("poison"), rig.Rule("b"), rig.Rule("a"))
	answers[0].OK()
	answers[1].Refused(500, "reload_failed_restored")
	answers[2].OK()
	answers[3].Invalid("id:conflict")
	check.Equal(t, "rules", r.Get("/firewall/rules?managed=true").IDs(), []string{"first", "a", "b"})
	// first; the group and its restore; a; poison and its restore; b.
	check.Equal(t, "reloads", len(r.Reloads()), 7)
}

func TestFailedReloadRestoresTheExactBytes(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("wireless", "# no final newline")
	check.Must(t, os.Chmod(r.Path("/etc/config/wireless"), 0o640))
	before := r.Files()
	const secret = "hunter2-hunter2"
	r.Write("/sandbox/network.reject", secret)
	a := r.Call("PATCH", "/wireless/interfaces/default_radio0", `{"key":"`+secret+`"}`)
	check.Contains(t, a.Refused(500, "reload_failed_restored").ReloadError, "/etc/init.d/network reload", "exit code 1", "option key '[secret]'")
	check.Lacks(t, a.Body+r.API.Log(), secret)
	r.WantFiles(before)
	r.WantReloads("network", "network")

	r.Write("/sandbox/network.reject", "config")
	check.Contains(t, r.AddRoute("r").Refused(500, "reload_failed_unrecovered").RestoreError, "exit code 1")
	r.WantFiles(before)
}

func TestFailedReloadLeavesAForeignWriteAlone(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.hook", "#!/bin/sh\necho '# theirs' >>\"$1/etc/config/firewall\"\nexit 1\n")
	check.Contains(t, r.AddRule("r").Refused(500, "reload_failed_unrecovered").RestoreError, "another program")
	check.Contains(t, r.File("firewall"), "# theirs")
}

func TestServicesOwnChecks(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	r.Write("/sbin/fw4", `#!/bin/sh
config=${0%/sbin/fw4}/etc/config/firewall
echo "[!] Section @rule[0] (Old) skipped due to invalid options" >&2
if grep -q skipped "$config"; then echo "[!] Section skipped (A name) skipped due to invalid options" >&2; fi
if grep -q rejected "$config"; then echo "Error: syntax error" >&2; exit 1; fi
`)
	check.Contains(t, r.AddRule("rejected").Refused(500, "reload_failed_restored").ReloadError, "fw4 check", "syntax error")
	check.Contains(t, r.AddRule("skipped").Refused(500, "reload_failed_restored").ReloadError, "skips section skipped")
	r.WantReloads()

	r.Write("/sandbox/dnsmasq.hook", "#!/bin/sh\nmkdir -p \"$1/var/etc\"; cp \"$1/etc/config/dhcp\" \"$1/var/etc/dnsmasq.conf.cfg01411c\"\n")
	r.Write("/usr/sbin/dnsmasq", "#!/bin/sh\n[ \"$1 $2\" = '--test -C' ] && ! grep bad-option \"$3\"\n")
	r.Call("PATCH", "/dhcp/dnsmasq", `{"server":["bad-option"]}`).Refused(500, "reload_failed_restored")
	r.WantFiles(before)

	r.AddRule("good").OK()
	r.Call("PATCH", "/dhcp/dnsmasq", `{"server":["192.0.2.53"]}`).OK().Has("X-Reload-Services", "dnsmasq")
}

func TestReadsNeverShowARunningTransaction(t *testing.T) {
	r := rig.Started(t)
	release := r.HoldFirewall()
	write := r.Async("POST", "/firewall/rules", rig.Rule("new"))
	r.AwaitReloads(1)
	check.Contains(t, r.File("firewall"), "'new'")
	r.Get("/firewall/rules/new").Refused(404, "not_found")
	check.Equal(t, "list", r.Get("/firewall/rules?managed=true").IDs(), nil)
	r.AddRoute("other_package").OK()
	release()
	(<-write).OK()
	r.Get("/firewall/rules/new").OK()
}

func TestReadsSeeForeignEditsAtOnce(t *testing.T) {
	r := rig.Started(t)
	path := r.Path("/etc/config/system")
	info, err := os.Stat(path)
	check.Must(t, err)
	name := "OpenWrt"
	for i := range 4 {
		check.Contains(t, r.Get("/system").OK().Body, name)
		if i == 2 {
			time.Sleep(2 * time.Second) // long enough for the cache to go by stat alone
			r.Get("/system").OK()
		}
		// In place, at the same size and with the same modification time.
		next := fmt.Sprint("Router", i)
		r.Write("/etc/config/system", strings.Replace(r.File("system"), "'"+name+"'", "'"+next+"'", 1))
		check.Must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		name = next
	}
	check.Contains(t, r.Get("/system").OK().Body, name)
}

func TestClientThatHangsUpDoesNotStopItsWrite(t *testing.T) {
	r := rig.Started(t)
	release := r.HoldFirewall()
	conn, err := net.Dial("tcp", strings.Split(r.PlainEndpoint, "/")[2])
	check.Must(t, err)
	fmt.Fprintf(conn, "POST /api/v3/firewall/rules HTTP/1.1\r\nHost: r\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", r.Bearer, len(rig.Rule("r")), rig.Rule("r"))
	r.AwaitReloads(1)
	conn.Close()
	release()
	check.Eventually(t, "the rule", func() bool { return r.Get("/firewall/rules/r").Status == 200 })
	r.WantReloads("firewall")
}

func TestWriteCutShortIsUndone(t *testing.T) {
	for name, settle := range map[string]func(*rig.Router){
		"by the daemon": func(r *rig.Router) { check.Must(r.T, r.StartAPI()) },
		"by recover":    func(r *rig.Router) { check.Must(r.T, r.Reboot()) },
		"by an arm":     func(r *rig.Router) { r.Run("apply-confirm", "stage", "--package", "firewall") },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			r.AddRule("answered").OK()
			before := r.Files()
			release := r.HoldFirewall()
			write := r.Async("POST", "/firewall/rules", rig.Rule("unanswered"))
			r.AwaitReloads(2)
			r.API.Kill()
			(<-write).Want(0)
			release()
			check.Contains(t, r.File("firewall"), "unanswered")
			settle(r)
			r.WantFiles(before)
			r.WantReloads("firewall", "firewall", "firewall")
		})
	}
}

func TestStopLetsARunningWriteFinish(t *testing.T) {
	r := rig.Started(t)
	release := r.HoldFirewall()
	write := r.Async("POST", "/firewall/rules", rig.Rule("r"))
	r.AwaitReloads(1)
	check.Must(t, r.API.Signal(syscall.SIGTERM))
	check.Eventually(t, "the listener to close", func() bool { return r.Get("/healthz").Status == 0 })
	release()
	(<-write).OK()
}

func TestUnparsableFileIsNamedAndNeverWritten(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/firewall", "config zone\n\toption name lan\n\toption it's broken\n\n")
	before := r.Files()
	for _, a := range []rig.Answer{r.Get("/firewall/zones"), r.AddRule("r")} {
		check.Contains(t, a.Refused(500, "internal_error").Message, "/etc/config/firewall", "line 3")
	}
	r.WantFiles(before)
	r.WantReloads()
}

func TestMissingPackageOrScript(t *testing.T) {
	r := rig.Started(t)
	r.Remove("/etc/config/sqm")
	check.Contains(t, r.Call("POST", "/sqm/queues", `{"interface":"lan"}`).Refused(503, "config_missing").Message, "/etc/config/sqm")
	r.Call("DELETE", "/sqm/queues/wan", "").Refused(404, "not_found")
	check.Equal(t, "list", r.Get("/sqm/queues").IDs(), nil)

	r.Remove("/etc/init.d/firewall")
	check.Contains(t, r.AddRule("r").Refused(503, "init_script_missing").Message, "/etc/init.d/firewall")
	r.Remove("/etc/init.d/odhcpd")
	r.Write("/sandbox/dnsmasq.stopped", "")
	r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"x"}`).OK().Has("X-Reload-Status", "no_reload")
}

func TestPendingDeltasAreReportedAndLeftAlone(t *testing.T) {
	r := rig.Started(t)
	r.Get("/system").Has("X-Uci-Pending", "").Has("X-Uci-Override", "")
	const delta = "system.cfg01e48a.hostname='pending'\n"
	r.Write("/tmp/.uci/system", delta)
	r.Write("/var/run/uci/system", "config system\n")
	a := r.Call("PATCH", "/system", `{"description":"hall"}`).OK().Has("X-Uci-Pending", "system").Has("X-Uci-Override", "system")
	check.Lacks(t, a.Body+r.File("system"), "pending")
	check.Equal(t, "delta", r.Read("/tmp/.uci/system"), delta)
}

func TestRepeatedIdempotencyKeyWaitsForTheOriginal(t *testing.T) {
	r := rig.Started(t)
	const body = `{"target":"DROP"}`
	release := r.HoldFirewall()
	first := r.Async("POST", "/firewall/rules", body, "Idempotency-Key", "k.1")
	r.AwaitReloads(1)
	second := r.Async("POST", "/firewall/rules?idempotency_key=k.1", body)
	time.Sleep(100 * time.Millisecond)
	release()
	check.Equal(t, "body", (<-second).OK().Has("Idempotent-Replayed", "true").Body, (<-first).OK().Has("Idempotent-Replayed", "").Body)
	check.Equal(t, "rules", r.CountWritten(), 1)
	r.Call("POST", "/firewall/nat", body, "Idempotency-Key", "k.1").Refused(409, "idempotency_key_conflict")
	r.Token("other", "*:rw").Call("POST", "/firewall/rules", body, "Idempotency-Key", "k.1").OK().Has("Idempotent-Replayed", "")
}

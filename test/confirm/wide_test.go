package confirm

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

const (
	wide         = `"resources":["*"],"wide":true`
	wideDeferred = wide + `,"reload":"deferred"`
	keysFile     = "/etc/dropbear/authorized_keys"
	otherKey     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

// furnished returns a running router that has one of everything that a wide window guards.
func furnished(t *testing.T) *rig.Router {
	t.Helper()
	t.Parallel()
	r := rig.NewRouter(t).WithSystemTools()
	r.Write(keysFile, rig.PublicKey+" old\n")
	r.Write("/etc/passwd", "root:x:0:0:root:/root:/bin/ash\n")
	r.Write("/etc/shadow", "root:old-hash:0:::::\n")
	r.Write("/etc/sysctl.conf", "# stock\n")
	r.Write("/etc/motd", "hello\n")
	check.Must(t, os.Chmod(r.Path("/etc/shadow"), 0o600))
	check.Must(t, os.Symlink("motd", r.Path("/etc/issue")))
	r.Remove("/etc/config/sqm")
	return r.Start()
}

// changeEverything makes one write of each kind, all of which must join the window.
func changeEverything(r *rig.Router, token string) {
	r.T.Helper()
	for _, write := range [][3]string{
		{"PUT", "/system/authorized_keys", `{"keys":["` + otherKey + ` new"]}`},
		{"POST", "/system/password", `{"user":"root","password":"correct horse"}`},
		{"PUT", "/files/etc/sysctl.conf", `{"content":"first secret"}`},
		{"PUT", "/files/etc/sysctl.conf", `{"content":"second secret","mode":"0600"}`},
		{"PUT", "/files/opt/deep/new", `{"content":"x"}`},
		{"PUT", "/files/etc/motd", `{"mode":"0400"}`},
		{"DELETE", "/files/etc/issue", ""},
		{"POST", "/system/cron_jobs", `{"schedule":"0 3 * * *","command":"reboot"}`},
		{"PUT", "/services/lldpd", `{"running":false,"enabled":false}`},
		{"PUT", "/services/unbound", `{"running":true}`},
		{"POST", "/packages/feeds", `{"name":"mine","url":"https://feed.example/packages.adb"}`},
		{"POST", "/packages/installed", `{"name":"sqm"}`},
		{"POST", "/firewall/rules", rig.Rule("ssh")},
	} {
		a := r.Call(write[0], write[1], write[2]).Has("X-Confirm-Token", token).Has("X-Confirm-Status", "")
		check.Equal(r.T, a.Request+" "+a.Body, a.Status/100, 2)
	}
}

// everything is the router's files with their modes, its services' state and its packages.
func everything(r *rig.Router) map[string]string {
	r.T.Helper()
	all := map[string]string{}
	check.Must(r.T, filepath.WalkDir(r.Dir, func(name string, entry fs.DirEntry, err error) error {
		path := strings.TrimPrefix(name, r.Dir)
		for _, own := range []string{"/etc/apply-confirm", "/etc/uapi", "/etc/config/uapi", "/var", "/tmp"} {
			if strings.HasPrefix(path, own) || strings.HasSuffix(path, ".log") {
				return nil
			}
		}
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(name)
		content, _ := os.ReadFile(name)
		all[path] = fmt.Sprint(info.Mode(), target, string(content))
		return nil
	}))
	return all
}

func TestAWideWindowPutsEverythingBack(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(r *rig.Router, token string){
		"request":  func(r *rig.Router, token string) { r.Rollback(token).OK() },
		"deadline": func(r *rig.Router, token string) { r.Expire(token) },
		"reboot": func(r *rig.Router, _ string) {
			check.Must(r.T, r.Reboot())
			check.Equal(r.T, "the key when the boot goes on", r.Read(keysFile), rig.PublicKey+" old\n")
			check.Equal(r.T, "the boot left the package to the supervisor", r.Exists("/sandbox/db/sqm"), true)
			check.Must(r.T, r.StartDaemons())
		},
	} {
		for _, members := range []string{wide, wideDeferred} {
			t.Run(name+members[len(wide):], func(t *testing.T) {
				r := furnished(t)
				before := everything(r)
				token := r.Arm(members)
				changeEverything(r, token)
				check.Contains(t, strings.Join(r.Window(token).Touched, ","), keysFile, "service lldpd", "package sqm")

				end(r, token)
				w := r.AwaitEnd(token, name)
				check.Equal(t, "phase: "+w.Error, w.Phase, client.RolledBack)
				check.Contains(t, strings.Join(w.Discarded, ","), "firewall", "/etc/shadow", "service lldpd", "package sqm")
				check.Eventually(t, "the removal", func() bool { return r.Window(token).Removing == nil })
				check.Equal(t, "the router", everything(r), before)
				check.Equal(t, "the discarded file", r.Read("/etc/apply-confirm/discarded/%etc%sysctl.conf"), "second secret")
			})
		}
	}
}

func TestANarrowWindowIsAsTheFirstReleaseHadIt(t *testing.T) {
	r := furnished(t)
	token := r.Arm(`"resources":["*"]`)
	r.Call("PUT", "/files/etc/nftables.d/x.nft", `{"content":"x"}`).OK().Has("X-Confirm-Status", "not guarded")
	r.Call("POST", "/packages/installed", `{"name":"sqm"}`).OK().Has("X-Confirm-Status", "not guarded")
	check.Contains(t, r.Read("/etc/apply-confirm/pending/"+token+"/window.json"), `"format":1,`)
	r.Rollback(token).OK()
	check.Equal(t, "the file", r.Read("/etc/nftables.d/x.nft"), "x")
	check.Equal(t, "the package and its file", r.Exists("/sandbox/db/sqm") && r.Exists("/etc/config/sqm"), true)
	r.WantReloads()
}

func TestAuthorityFollowsWhatWasTouched(t *testing.T) {
	r := furnished(t)
	firewallOnly := r.Token("fw", "uapi:confirm:rw", "firewall:rw")
	token := firewallOnly.Arm(`"resources":["firewall"],"wide":true`)
	r.Call("PUT", "/files/etc/a", `{"content":"x"}`, "X-Confirm-Token", token).OK().Has("X-Confirm-Status", "not guarded")
	firewallOnly.Ack(token).OK()

	token = r.Arm(`"resources":["firewall"],"wide":true`)
	firewallOnly.Renew(token, 60).OK()
	r.Call("POST", "/system/password", `{"user":"root","password":"correct horse"}`).Want(204)
	refusal := firewallOnly.Rollback(token).Refused(403, "insufficient_scope")
	check.Equal(t, "missing", refusal.MissingScopes, []string{"system:password:rw"})
	r.Ack(token).OK()
	firewallOnly.Get("/checkpoints").OK()
	firewallOnly.Get("/checkpoints/"+token+"/diff").Refused(403, "insufficient_scope")
	firewallOnly.Call("POST", "/checkpoints/"+token+"/undo", "").Refused(403, "insufficient_scope")

	filesOnly := r.Token("files", "uapi:confirm:rw", "files:rw")
	token = filesOnly.Arm(`"wide":true`)
	filesOnly.Call("PUT", "/files/etc/b", `{"content":"x","service":"lldpd"}`).Refused(403, "insufficient_scope")
	check.Equal(t, "covers", filesOnly.Window(token).Covers, []string{"files", "ledger"})
}

func TestOtherWritersCannotChangeWhatAWindowHolds(t *testing.T) {
	r := furnished(t)
	other := r.Token("other", "*:rw")
	token := r.Arm(wide)
	changeEverything(r, token)
	other.Call("PUT", "/files/etc/shadow", `{"content":"x"}`).Refused(423, "locked")
	other.Call("POST", "/services/lldpd/restart", "").Refused(423, "locked")
	other.Call("POST", "/packages/installed", `{"name":"tcpdump"}`).Refused(423, "locked")
	other.Call("PUT", "/files/etc/theirs", `{"content":"x"}`).OK().Has("X-Confirm-Status", "not guarded")
	other.Call("PUT", "/files/etc/joined", `{"content":"x"}`, "X-Confirm-Token", token).OK().Has("X-Confirm-Token", token)
	for _, needed := range []string{"/etc/init.d/lldpd", "/etc/init.d/boot"} {
		other.Call("PUT", "/files"+needed, `{"content":"x"}`).Refused(423, "locked")
	}
	r.Call("PUT", "/files/etc/apply-confirm.checkpoints/x", `{"content":"x"}`).Refused(403, "protected_path")

	r.Expire(token)
	r.AwaitEnd(token, "deadline")
	check.Equal(t, "theirs, joined", [2]bool{r.Exists("/etc/theirs"), r.Exists("/etc/joined")}, [2]bool{true, false})
	// The run that lost its window does not go on unguarded.
	r.Call("PUT", "/files/etc/late", `{"content":"x"}`).Refused(409, "confirm_window_closed")
}

func TestAFileBringsItsServiceAlong(t *testing.T) {
	r := furnished(t)
	r.AppendTo("firewall", "config include\n\toption type nftables\n\toption path /etc/mine.nft\n")
	for path, service := range map[string]string{
		"/etc/lldpd.d/a.conf": "lldpd", "/etc/nftables.d/a.nft": "", "/etc/mine.nft": "",
		"/usr/share/nftables.d/chain-pre/input/a.nft": "",
	} {
		body, reader := `{"content":"x"}`, "firewall"
		if service != "" {
			body, reader = `{"content":"x","service":"`+service+`"}`, service
		}
		r.Write("/reloads.log", "")
		token := r.Arm(`"wide":true,"reload":"deferred"`)
		r.Call("PUT", "/files"+path, body).OK().Has("X-Reload-Status", "deferred")
		r.WantReloads()
		r.Ack(token).Refused(409, "reload_pending")
		r.Reload(token).OK()
		r.Rollback(token).OK()
		r.WantReloads(reader, reader)
	}
}

func TestAFileThatItsServiceRefusesGoesBack(t *testing.T) {
	r := furnished(t)
	r.Write("/sandbox/lldpd.hook", "#!/bin/sh\n! grep -q bad \"$1/etc/motd\"\n")
	r.Call("PUT", "/files/etc/motd", `{"content":"bad","service":"lldpd"}`).Refused(500, "reload_failed_restored")
	r.Call("PUT", "/files/etc/motd", `{"content":"bad","service":"absent"}`).Refused(503, "init_script_missing")
	r.Call("DELETE", "/files/etc/motd?service=../x", "").Refused(400, "bad_request")
	token := r.Arm(wide)
	r.Call("PUT", "/files/etc/motd", `{"content":"bad","service":"lldpd"}`).Refused(500, "reload_failed_restored")
	check.Equal(t, "the file", r.Read("/etc/motd"), "hello\n")
	r.Ack(token).OK()

	token = r.Arm(wideDeferred)
	r.Call("PUT", "/files/etc/motd", `{"content":"bad","service":"lldpd"}`).OK()
	r.Reload(token).Refused(500, "reload_failed_restored")
	check.Equal(t, "the file", r.Read("/etc/motd"), "hello\n")
}

func TestARestartIsRepeatedOnceTheFilesAreBack(t *testing.T) {
	r := furnished(t)
	r.Write("/sandbox/lldpd.hook", "#!/bin/sh\ncat \"$1/etc/motd\" >>\"$1/tmp/seen\"\n")
	token := r.Arm(wide)
	r.Call("PUT", "/files/etc/motd", `{"content":"new\n"}`).OK()
	r.Call("POST", "/services/lldpd/restart", "").OK()
	r.Rollback(token).OK()
	check.Equal(t, "what it read", r.Read("/tmp/seen"), "new\nhello\n")
}

func TestANewInitScriptIsStoppedBeforeItGoes(t *testing.T) {
	r := furnished(t)
	token := r.Arm(wide)
	body := rig.Encode(t, map[string]string{"content": r.Read("/sandbox/init"), "mode": "0755"})
	r.Write("/sandbox/mine.stopped", "")
	r.Call("PUT", "/files/etc/init.d/mine", string(body)).OK()
	r.Call("PUT", "/services/mine", `{"running":true}`).OK()
	check.Equal(t, "stopped", r.Exists("/sandbox/mine.stopped"), false)
	r.Rollback(token).OK()
	check.Equal(t, "stopped, script", [2]bool{r.Exists("/sandbox/mine.stopped"), r.Exists("/etc/init.d/mine")}, [2]bool{true, false})
}

func TestAFileThatCannotBeSavedIsNotWritten(t *testing.T) {
	r := furnished(t)
	r.Write("/opt/huge", strings.Repeat("x", 8<<20+1))
	token := r.Arm(wide)
	refusal := r.Call("PUT", "/files/opt/huge", `{"content":"x"}`).Refused(503, "confirm_stage_failed")
	check.Contains(t, refusal.Message, "nothing was written", "/opt/huge", "8 MiB")
	check.Equal(t, "size", len(r.Read("/opt/huge")), 8<<20+1)
	r.Ack(token).OK()
}

func TestADamagedRecordStillRestoresFiles(t *testing.T) {
	r := furnished(t)
	before := everything(r)
	token := r.Arm(wide)
	changeEverything(r, token)
	r.Write("/etc/apply-confirm/pending/"+token+"/window.json", "{")
	r.AwaitEnd(token, "deadline")
	check.Equal(t, "the router", everything(r), before)
}

func TestStageGuardsFiles(t *testing.T) {
	r := furnished(t)
	before := everything(r)
	token := r.Run("apply-confirm", "stage", "--file", "/etc/issue", "--file", "/etc/nftables.d/new.nft", "--file", "/etc/shadow")
	check.Contains(t, r.Run("apply-confirm", "status"), "files=/etc/issue /etc/motd /etc/nftables.d/new.nft /etc/shadow\n")
	r.Write("/etc/motd", "edited in place")
	r.Remove("/etc/issue")
	r.Write("/etc/issue", "no longer a link")
	r.Write("/etc/nftables.d/new.nft", "drop")
	r.Call("POST", "/system/password", `{"user":"root","password":"correct horse"}`).Want(204).Has("X-Confirm-Token", token)
	r.Run("apply-confirm", "rollback")
	check.Equal(t, "the router", everything(r), before)
	r.WantReloads("firewall")

	for path, cause := range map[string]string{
		"etc/motd": "must begin with a slash", "/etc": "not a regular file", "/etc/config/uapi": "use --package",
		"/proc/sys/net/ipv4/ip_forward": "the kernel's", "/sys/class/leds/wan/trigger": "the kernel's",
	} {
		check.Contains(t, check.Exits(t, 2, r.Command("apply-confirm", "stage", "--file", path)), cause)
	}
}

func TestTheGuardWarnsWhenNoLoginIsLeft(t *testing.T) {
	t.Parallel()
	const noPasswords = `PATCH /dropbear/instances/main {"password_auth":false}`
	const noKeys = `PUT /system/authorized_keys {"keys":[]}`
	const looseKeys = `PUT /files` + keysFile + ` {"mode":"0666"}`
	const on2410 = `PUT /files/etc/openwrt_release {"content":"DISTRIB_RELEASE='24.10.8'"}`
	for name, c := range map[string]struct {
		writes []string
		why    string
	}{
		"a password is left": {writes: []string{noKeys}},
		"a key is left":      {writes: []string{noPasswords}},
		"neither":            {[]string{noKeys, noPasswords}, "there is no authorized key, and dropbear takes no password"},
		"locked":             {[]string{noKeys, `PUT /files/etc/shadow {"content":"root:!:0:"}`}, "password is locked"},
		"loose key file":     {writes: []string{noPasswords, looseKeys}},
		"that on 24.10":      {[]string{on2410, noPasswords, looseKeys}, "others may write"},
		"stopped":            {[]string{`PUT /services/dropbear {"running":false}`}, "dropbear is stopped"},
		"disabled":           {[]string{`PUT /services/dropbear {"enabled":false}`}, "dropbear is disabled"},
	} {
		t.Run(name, func(t *testing.T) {
			r := furnished(t)
			r.Write("/etc/config/dropbear", "config dropbear main\n")
			out := check.Exits(t, 0, r.Guard("send "+strings.Join(c.writes, ",send ")))
			if c.why == "" {
				check.Lacks(t, out, "no way to log in")
			} else {
				check.Lines(t, out, "warning: this leaves no way to log in by SSH: .*"+c.why)
			}
		})
	}
}

package test

import (
	"os"
	"strings"
	"testing"
)

func TestPasswordGoesToPasswdOnItsInput(t *testing.T) {
	r := started(t)
	r.write("/bin/passwd", "#!/bin/sh\n{ echo \"$*\"; cat; } >\"${0%/bin/passwd}/passwd.log\"\n")
	c := r.documented()
	c.call("POST", "/system/password", `{"user":"root","password":"it's $(secret)"}`).want(204)
	c.call("POST", "/system/password", `{"user":"nobody","password":"it's $(secret)"}`).invalid("user:conflict")
	c.call("POST", "/system/password", `{"user":"-d","password":"secret\nsecret"}`).invalid("user:invalid_format", "password:invalid_format")
	equal(t, "passwd's input", r.read("/passwd.log"), "root\nit's $(secret)\nit's $(secret)\n")
	lacks(t, r.API.Log(), "secret")
}

func TestSSHKeysKeepTheirRestrictions(t *testing.T) {
	r := started(t)
	const file, path = "/etc/dropbear/authorized_keys", "/system/authorized_keys"
	public := func(letter string) string {
		return "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat(letter, 43)
	}
	backup := `command="/bin/backup \"a b\"",no-pty ` + public("A") + " backup\n"
	r.write(file, "# ours\n"+backup+"ssh-dss RERERA== unknown to us")
	c := r.documented()

	id := decode[identified](c.call("POST", path, `{"key":"`+public("B")+` me@laptop\r\n"}`).ok()).ID
	c.call("POST", path, `{"key":"`+public("B")+` again"}`).refused(409, "conflict")
	for _, mangled := range []string{public("C") + `\n` + public("D"), "hello " + public("C"), public("C")[:60], "ssh-rsa" + public("C")[11:]} {
		c.call("POST", path, `{"key":"`+mangled+`"}`).invalid("key:invalid_format")
	}
	contains(t, c.get(path).ok().body, `"comment": "backup", "restricted": true`, `"comment": "me@laptop", "restricted": false`)
	c.call("DELETE", path+"/"+id, "").want(204)
	equal(t, "file", r.read(file), "# ours\n"+backup+"ssh-dss RERERA== unknown to us\n")

	c.call("PUT", path, `{}`).invalid("keys:required")
	c.call("PUT", path, `{"keys":["`+public("A")+` backup","`+public("C")+`"]}`).ok()
	equal(t, "file", r.read(file), "# ours\n"+backup+public("C")+"\n")
}

func TestCronJobs(t *testing.T) {
	r := started(t)
	const file, path, theirs = "/etc/crontabs/root", "/system/cron_jobs", "# nightly\n0 4 * * * reboot\n"
	const job = `{"schedule":"*/5 * * * mon-fri","command":"logger 'hi'"}`
	r.write(file, theirs)
	c := r.documented()
	id := decode[identified](c.call("POST", path, job).ok()).ID
	r.wantReloads("cron")
	equal(t, "file", r.read(file), theirs+"*/5 * * * mon-fri logger 'hi'\n")
	equal(t, "second job", c.get(path).ids()[1], id)
	c.call("POST", path, job).refused(409, "conflict")
	c.call("POST", path, `{"schedule":"61 * * * *","command":"echo #1"}`).invalid("schedule:invalid_format", "command:invalid_format")
	c.call("DELETE", path+"/"+id, "").ok()

	r.write("/sandbox/cron.hook", "#!/bin/sh\n! grep -q logger \"$1"+file+"\"\n")
	c.call("POST", path, job).refused(500, "reload_failed_restored")
	equal(t, "file", r.read(file), theirs)
}

func TestFiles(t *testing.T) {
	r := started(t)
	c := r.documented()
	const path = "/files/etc/banner.d/it's%20here"
	c.call("PUT", path, `{"mode":"0600"}`).invalid("content:required")
	contains(t, c.call("PUT", path, `{"content":"abc"}`).ok().body, `"size": 3`, `"sha256": "ba7816bf8f01cfea`, `"mode": "0644"`)
	contains(t, c.call("PUT", path, `{"mode":"755"}`).ok().body, `"size": 3`, `"mode": "0755"`)
	contains(t, c.call("PUT", path, `{"content_base64":"AP8="}`).ok().body, `"mode": "0755"`)
	equal(t, "content", r.read("/etc/banner.d/it's here"), "\x00\xff")
	c.call("PUT", path, `{"content":"x","owner":"nobody"}`).invalid("owner:conflict")
	c.call("PUT", path, `{"content":"`+strings.Repeat(`{\"`, 2100)+`"}`).ok()
	c.call("PUT", path+"/below", `{"content":"x"}`).refused(409, "conflict")
	c.get("/files/etc/banner.d").refused(409, "conflict")
	c.call("DELETE", path, "").want(204)
	c.get(path).refused(404, "not_found")
}

func TestFilesStayOutOfWhatIsProtected(t *testing.T) {
	r := started(t)
	must(t, os.Symlink("config", r.Path("/etc/linked")))
	must(t, os.Symlink("/etc/config/network", r.Path("/tmp/absolute")))
	before := r.files()
	for path := range strings.FieldsSeq("/etc/config/network /etc//config/new /etc/uapi/key.pem /etc/apply-confirm/x /etc/linked/network " +
		"/tmp/absolute /overlay/upper/etc/config/network /proc/sysrq-trigger") {
		for _, method := range []string{"GET", "PUT", "DELETE"} {
			r.call(method, "/files"+path, `{"content":"x"}`).refused(403, "protected_path")
		}
	}
	r.call("PUT", "/files/tmp/%2e%2e/etc/config/network", `{"content":"x"}`).refused(400, "bad_request")
	r.wantFiles(before)
}

func TestServices(t *testing.T) {
	r := started(t)
	c := r.documented()
	contains(t, strings.Join(c.get("/services").ids(), " "), "cron dnsmasq dropbear firewall")
	contains(t, c.call("PATCH", "/services/unbound", `{"running":true,"enabled":false}`).ok().body, `"running": true, "enabled": false`)
	contains(t, c.call("PUT", "/services/unbound", `{"running":false,"enabled":true}`).ok().body, `"running": false, "enabled": true`)
	c.call("POST", "/services/dnsmasq/restart", "").ok()
	r.call("POST", "/services/..%2F..%2Fsandbox%2Finit/reload", "").want(404)
	r.wantReloads("dnsmasq")

	// A reload by hand must not load half of a deferred window.
	token := r.arm(`"resources":["firewall"],"reload":"deferred"`)
	r.addRule("a").ok()
	c.call("POST", "/services/firewall/reload", "").ok().has("X-Reload-Status", "deferred")
	r.token("other", "*:rw").call("POST", "/services/firewall/restart", "").refused(423, "locked")
	r.wantReloads("dnsmasq")
	r.reload(token).ok()
	r.wantReloads("dnsmasq", "firewall")
}

package api

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestPasswordGoesToPasswdOnItsInput(t *testing.T) {
	r := rig.Started(t)
	r.Write("/bin/passwd", "#!/bin/sh\n{ echo \"$*\"; cat; } >\"${0%/bin/passwd}/passwd.log\"\n")
	c := documented(r.Caller)
	c.Call("POST", "/system/password", `{"user":"root","password":"it's $(secret)"}`).Want(204)
	c.Call("POST", "/system/password", `{"user":"nobody","password":"it's $(secret)"}`).Invalid("user:conflict")
	c.Call("POST", "/system/password", `{"user":"-d","password":"secret\nsecret"}`).Invalid("user:invalid_format", "password:invalid_format")
	check.Equal(t, "passwd's input", r.Read("/passwd.log"), "root\nit's $(secret)\nit's $(secret)\n")
	check.Lacks(t, r.API.Log(), "secret")
}

func TestSSHKeysKeepTheirRestrictions(t *testing.T) {
	r := rig.Started(t)
	const file, path = "/etc/dropbear/authorized_keys", "/system/authorized_keys"
	public := func(letter string) string {
		return "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat(letter, 43)
	}
	backup := `command="/bin/backup \"a b\"",no-pty ` + public("A") + " backup\n"
	r.Write(file, "# ours\n"+backup+"ssh-dss RERERA== unknown to us")
	c := documented(r.Caller)

	id := rig.Decode[rig.Identified](c.Call("POST", path, `{"key":"`+public("B")+` me@laptop\r\n"}`).OK()).ID
	c.Call("POST", path, `{"key":"`+public("B")+` again"}`).Refused(409, "conflict")
	for _, mangled := range []string{public("C") + `\n` + public("D"), "hello " + public("C"), public("C")[:60], "ssh-rsa" + public("C")[11:]} {
		c.Call("POST", path, `{"key":"`+mangled+`"}`).Invalid("key:invalid_format")
	}
	check.Contains(t, c.Get(path).OK().Body, `"comment": "backup", "restricted": true`, `"comment": "me@laptop", "restricted": false`)
	c.Call("DELETE", path+"/"+id, "").Want(204)
	check.Equal(t, "file", r.Read(file), "# ours\n"+backup+"ssh-dss RERERA== unknown to us\n")

	c.Call("PUT", path, `{}`).Invalid("keys:required")
	c.Call("PUT", path, `{"keys":["`+public("A")+` backup","`+public("C")+`"]}`).OK()
	check.Equal(t, "file", r.Read(file), "# ours\n"+backup+public("C")+"\n")
}

func TestCronJobs(t *testing.T) {
	r := rig.Started(t)
	const file, path, theirs = "/etc/crontabs/root", "/system/cron_jobs", "# nightly\n0 4 * * * reboot\n"
	const job = `{"schedule":"*/5 * * * mon-fri","command":"logger 'hi'"}`
	r.Write(file, theirs)
	c := documented(r.Caller)
	id := rig.Decode[rig.Identified](c.Call("POST", path, job).OK()).ID
	r.WantReloads("cron")
	check.Equal(t, "file", r.Read(file), theirs+"*/5 * * * mon-fri logger 'hi'\n")
	check.Equal(t, "second job", c.Get(path).IDs()[1], id)
	c.Call("POST", path, job).Refused(409, "conflict")
	c.Call("POST", path, `{"schedule":"61 * * * *","command":"echo #1"}`).Invalid("schedule:invalid_format", "command:invalid_format")
	c.Call("DELETE", path+"/"+id, "").OK()

	r.Write("/sandbox/cron.hook", "#!/bin/sh\n! grep -q logger \"$1"+file+"\"\n")
	c.Call("POST", path, job).Refused(500, "reload_failed_restored")
	check.Equal(t, "file", r.Read(file), theirs)
}

func TestFiles(t *testing.T) {
	r := rig.Started(t)
	c := documented(r.Caller)
	const path = "/files/etc/banner.d/it's%20here"
	c.Call("PUT", path, `{"mode":"0600"}`).Invalid("content:required")
	check.Contains(t, c.Call("PUT", path, `{"content":"abc"}`).OK().Body, `"size": 3`, `"sha256": "ba7816bf8f01cfea`, `"mode": "0644"`)
	check.Contains(t, c.Call("PUT", path, `{"mode":"755"}`).OK().Body, `"size": 3`, `"mode": "0755"`)
	check.Contains(t, c.Call("PUT", path, `{"content_base64":"AP8="}`).OK().Body, `"mode": "0755"`)
	check.Equal(t, "content", r.Read("/etc/banner.d/it's here"), "\x00\xff")
	c.Call("PUT", path, `{"content":"x","owner":"nobody"}`).Invalid("owner:conflict")
	c.Call("PUT", path, `{"content":"`+strings.Repeat(`{\"`, 2100)+`"}`).OK()
	c.Call("PUT", path+"/below", `{"content":"x"}`).Refused(409, "conflict")
	c.Get("/files/etc/banner.d").Refused(409, "conflict")
	c.Call("DELETE", path, "").Want(204)
	c.Get(path).Refused(404, "not_found")
}

func TestFilesStayOutOfWhatIsProtected(t *testing.T) {
	r := rig.Started(t)
	check.Must(t, os.Symlink("config", r.Path("/etc/linked")))
	check.Must(t, os.Symlink("/etc/config/network", r.Path("/tmp/absolute")))
	before := r.Files()
	for path := range strings.FieldsSeq("/etc/config/network /etc//config/new /etc/uapi/key.pem /etc/apply-confirm/x /etc/linked/network " +
		"/tmp/absolute /overlay/upper/etc/config/network /proc/sysrq-trigger") {
		for _, method := range []string{"GET", "PUT", "DELETE"} {
			r.Call(method, "/files"+path, `{"content":"x"}`).Refused(403, "protected_path")
		}
	}
	r.Call("PUT", "/files/tmp/%2e%2e/etc/config/network", `{"content":"x"}`).Refused(400, "bad_request")
	r.WantFiles(before)
}

func TestServices(t *testing.T) {
	r := rig.Started(t)
	c := documented(r.Caller)
	check.Contains(t, strings.Join(c.Get("/services").IDs(), " "), "cron ddns dnsmasq dropbear")
	check.Contains(t, c.Call("PATCH", "/services/unbound", `{"running":true,"enabled":false}`).OK().Body, `"running": true, "enabled": false`)
	check.Contains(t, c.Call("PUT", "/services/unbound", `{"running":false,"enabled":true}`).OK().Body, `"running": false, "enabled": true`)
	c.Call("POST", "/services/dnsmasq/restart", "").OK()
	r.Call("POST", "/services/..%2F..%2Fsandbox%2Finit/reload", "").Want(404)
	r.WantReloads("dnsmasq")

	// A reload by hand must not load half of a deferred window.
	token := r.Arm(`"resources":["firewall"],"reload":"deferred"`)
	r.AddRule("a").OK()
	c.Call("POST", "/services/firewall/reload", "").OK().Has("X-Reload-Status", "deferred")
	r.Token("other", "*:rw").Call("POST", "/services/firewall/restart", "").Refused(423, "locked")
	r.WantReloads("dnsmasq")
	r.Reload(token).OK()
	r.WantReloads("dnsmasq", "firewall")
}

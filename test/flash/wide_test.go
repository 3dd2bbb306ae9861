//go:build e2e

package flash

import (
	"os"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// The stand-ins keep their state on the disk under test.
const (
	// passwd renames, and syncs nothing.
	passwd = `#!/bin/sh -e
cd "${0%/bin/passwd}/etc"
umask 077
read -r password
echo "$1:hash of $password:0:::::" >shadow+
mv shadow+ shadow
`
	// apk keeps one empty file for each package. It syncs that itself, since syncfs does not reach a FUSE server.
	apk = `#!/bin/sh -e
cd "${0%/usr/bin/apk}/etc/apk"
case $1 in
list) for p in *; do [ ! -e "$p" ] || printf '` + rig.ApkListFormat + `\n' "$p"; done ;;
add) : >"$2"; sync . ;;
del) rm "$2"; sync . ;;
esac
`
	// initScript has two boot links, as one with START and STOP does, and syncs neither.
	initScript = `#!/bin/sh -e
name=${0##*/}
cd "${0%/init.d/*}/rc.d"
case $1 in
enabled) [ -L "S90$name" ] && [ -L "K10$name" ] ;;
enable) for link in "S90$name" "K10$name"; do [ -L "$link" ] || ln -s "../init.d/$name" "$link"; done ;;
disable) rm -f "S90$name" "K10$name" ;;
status) echo running ;;
esac
`
)

// furnish gives a router one of everything that a wide window guards.
func furnish(r *rig.Router) {
	r.T.Helper()
	r.Write("/etc/dropbear/authorized_keys", rig.PublicKey+" old\n")
	r.Write("/etc/passwd", "root:x:0:0:root:/root:/bin/ash\n")
	r.Write("/etc/shadow", "root:old-hash:0:::::\n")
	r.Write("/etc/sysctl.conf", "# stock\n")
	r.Write("/etc/motd", "hello\n")
	r.Write("/etc/init.d/on", initScript)
	r.Write("/etc/init.d/off", initScript)
	// So the ack of an undo also removes a checkpoint.
	r.Write("/etc/config/apply-confirm", "config apply-confirm main\n\toption checkpoints 1\n")
	for _, dir := range []string{"/etc/apk", "/etc/rc.d"} {
		check.Must(r.T, os.Mkdir(r.Path(dir), 0o755))
	}
	for link, target := range map[string]string{"issue": "motd", "rc.d/S90on": "../init.d/on", "rc.d/K10on": "../init.d/on"} {
		check.Must(r.T, os.Symlink(target, r.Path("/etc/"+link)))
	}
}

// A target is a write to something other than uci.
type target struct {
	name, method, path, body string
	status                   int
}

var targets = []target{
	{"a package", "POST", "/packages/installed", `{"name":"tcpdump"}`, 200},
	{"a replaced file", "PUT", "/files/etc/sysctl.conf", `{"content":"net.ipv4.ip_forward=0\n"}`, 200},
	{"a new file", "PUT", "/files/etc/deep/down/new", `{"content":"new\n"}`, 200},
	{"a mode", "PUT", "/files/etc/motd", `{"mode":"0444"}`, 200},
	{"a removed link", "DELETE", "/files/etc/issue", "", 204},
	{"keys", "PUT", "/system/authorized_keys", `{"keys":["` + rig.PublicKey + ` new"]}`, 200},
	{"a cron job", "POST", "/system/cron_jobs", `{"schedule":"0 3 * * *","command":"reboot"}`, 200},
	{"a disabled service", "PUT", "/services/on", `{"enabled":false}`, 200},
	{"an enabled service", "PUT", "/services/off", `{"enabled":true}`, 200},
	// It comes last, so that no other write's sync of /etc covers its rename.
	{"a password", "POST", "/system/password", `{"user":"root","password":"correct horse"}`, 204},
}

func (w target) write(r *flashRouter, _ string) rig.Answer { return r.Call(w.method, w.path, w.body) }

const guardWide = `"resources":["firewall"],"wide":true,"timeout":600`

func armWide(r *flashRouter) string { return r.Arm(guardWide) }

func changeAll(r *flashRouter) string {
	token := armWide(r)
	writeOne(r, token).OK()
	for _, w := range targets {
		w.write(r, token).Want(w.status).Has("X-Confirm-Token", token)
	}
	return token
}

// changeAllDurably keeps the images of a restore few. The row of the ack boots those with unsynced changes.
func changeAllDurably(r *flashRouter) string {
	token := changeAll(r)
	r.shell("sync etc etc/shadow etc/rc.d")
	return token
}

func ackAll(r *flashRouter) string {
	token := changeAll(r)
	r.Ack(token).OK()
	return token
}

func undo(r *flashRouter, token string) rig.Answer {
	return r.Call("POST", "/checkpoints/"+token+"/undo", `{"timeout":600}`)
}

// loadUndo returns the token of an undo that is ready for its ack.
func loadUndo(r *flashRouter, acked string) string {
	token := rig.Decode[client.Window](undo(r, acked).Want(202)).Token
	r.Reload(token).OK()
	return token
}

// wideOperations has a row for each target's first write. The other rows take all targets at once.
func wideOperations() []operation {
	all := []operation{
		{name: "restore", prepare: changeAllDurably, do: rollBack, status: 200, effect: restoresIt},
		{name: "restore at boot", prepare: changeAllDurably, do: reboot, status: 200, effect: restoresIt},
		{name: "ack", prepare: changeAll, do: ack, status: 200, effect: acksIt},
		{name: "undo", prepare: ackAll, do: undo, status: 202, effect: armsIt, undoes: true},
		{name: "ack of an undo", do: ack, status: 200, effect: acksIt, undoes: true,
			prepare: func(r *flashRouter) string { return loadUndo(r, ackAll(r)) },
		},
	}
	for _, w := range targets {
		all = append(all, operation{name: "write of " + w.name, prepare: armWide, do: w.write, status: w.status})
	}
	for i := range all {
		all[i].name, all[i].wide = "wide "+all[i].name, true
	}
	return all
}

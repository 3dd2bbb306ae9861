package confirm

import (
	"os"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestFilesCannotBreakAnOpenWindow(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/apply-confirm", "config apply-confirm main\n\toption state_dir /mnt/windows\n")
	for _, name := range []string{"/usr/sbin/apply-confirm", "/etc/init.d/apply-confirm", "/bin/busybox", "/etc/rc.d/other"} {
		r.Write(name, "#!/bin/sh\n")
	}
	libraries := []string{"/lib/libubox.so.20260101", "/lib/ld-musl-x86_64.so.1", "/usr/lib/libjson-c.so.5"}
	for _, name := range libraries {
		r.Write(name, "ELF")
	}
	const bootLink = "/etc/rc.d/S13apply-confirm"
	check.Must(t, os.Symlink("../init.d/apply-confirm", r.Path(bootLink)))
	check.Must(t, os.Symlink("busybox", r.Path("/bin/sh")))
	before := r.Files()
	token := r.Arm(`"resources":["firewall"]`)
	r.AddRule("a").OK()

	for _, path := range []string{
		bootLink, "/usr/sbin/apply-confirm", "/overlay/upper/usr/sbin/apply-confirm", "/etc/init.d/apply-confirm",
		"/overlay/upper" + bootLink, "/bin/sh", "/bin/busybox", "/lib/functions/procd.sh", "/etc/init.d/firewall",
		"/mnt/windows/" + token + "/files/firewall", "/etc/apply-confirm.armed/" + token + "/x",
		"/var/run/apply-confirm/supervisor", "/var/lock/apply-confirm.lock", "/lib/libc.so", "/sbin/mount_root",
		libraries[0], libraries[1], libraries[2],
	} {
		for _, method := range []string{"PUT", "DELETE"} {
			refusal := r.Call(method, "/files"+path, `{"content":"x"}`).Refused(423, "locked")
			check.Contains(t, refusal.Message, token)
		}
	}
	r.Get("/files/usr/sbin/apply-confirm").OK()
	r.Call("DELETE", "/files/etc/rc.d/other", "").Want(204)
	r.Call("PUT", "/files/etc/init.d/other", `{"content":"x"}`).OK()

	r.Rollback(token).OK()
	r.WantFiles(before)
	r.Call("PUT", "/files/usr/sbin/apply-confirm", `{"content":"x"}`).OK()
}

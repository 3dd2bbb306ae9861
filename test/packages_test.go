package test

import (
	"strings"
	"testing"
)

// withPackages installs an apk or opkg that keeps one file per package in /sandbox/db.
// Installing "broken" fails, and installing "sqm" brings its configuration. Like
// opkg, it refuses to run twice at once. It waits while /sandbox/held exists.
func (r *router) withPackages(program, listFormat string) {
	r.write("/sandbox/db/base-files", "")
	r.write("/usr/bin/"+program, `#!/bin/sh
root=${0%/usr/bin/*}
echo "$*" >>"$root/packages.log"
mkdir "$root/sandbox/busy" || exit 255
trap 'rmdir "$root/sandbox/busy"' EXIT
while [ -e "$root/sandbox/held" ]; do sleep 0.02; done
case "$1 $2" in
list*) for p in "$root"/sandbox/db/*; do printf '`+listFormat+`\n' "${p##*/}"; done ;;
*" broken") echo "cannot fetch https://me:hunter2@feed.example/x"; exit 1 ;;
add* | install*) : >"$root/sandbox/db/$2"; [ "$2" != sqm ] || echo "config queue 'q'" >"$root/etc/config/sqm" ;;
del* | remove*) [ "$2" = base-files ] || rm "$root/sandbox/db/$2" ;;
esac
`)
}

const apkListFormat = "%s-1.2.3-r4 mips_24kc {origin} (MIT) [installed]"

func TestPackagesAndFeeds(t *testing.T) {
	t.Parallel()
	for program, m := range map[string]struct{ list, feed, prefix, calls string }{
		"apk":  {apkListFormat, "/etc/apk/repositories.d/extra.list", "", "add luci-app-x\n"},
		"opkg": {"%s - 1.2.3-r4", "/etc/opkg/extra.conf", "src/gz extra ", "install luci-app-x\n"},
	} {
		t.Run(program, func(t *testing.T) {
			r := started(t)
			r.withPackages(program, m.list)
			c := r.documented()
			contains(t, c.call("POST", "/packages/installed", `{"name":"luci-app-x"}`).ok().body, `"version": "1.2.3-r4"`)
			contains(t, r.read("/packages.log"), m.calls)
			equal(t, "packages", c.get("/packages/installed").ids(), []string{"base-files", "luci-app-x"})
			c.call("DELETE", "/packages/installed/luci-app-x", "").want(204)
			c.get("/packages/installed/luci-app-x").refused(404, "not_found")
			c.call("DELETE", "/packages/installed/base-files", "").refused(409, "conflict")
			for _, name := range []string{"--allow-untrusted", "a b", "$(reboot)", "/tmp/x", "x.apk"} {
				c.call("POST", "/packages/installed", `{"name":"`+name+`"}`).invalid("name:invalid_format")
				lacks(t, r.read("/packages.log"), name)
			}
			failure := c.call("POST", "/packages/installed", `{"name":"broken"}`).want(500)
			contains(t, r.API.Log(), "cannot fetch")
			lacks(t, failure.body+r.API.Log(), "hunter2")

			const feed = `{"name":"extra","url":"https://feed.example/packages"}`
			contains(t, c.call("POST", "/packages/feeds", feed).ok().body, `"update_status": "ok"`)
			equal(t, "feed", r.read(m.feed), m.prefix+"https://feed.example/packages\n")
			contains(t, c.get("/packages/feeds/extra").ok().body, `"url": "https://feed.example/packages"`)
			c.call("POST", "/packages/feeds", feed).refused(409, "conflict")
			c.call("POST", "/packages/feeds", `{"name":"../x","url":"https://a.example/ b"}`).invalid("name:invalid_format", "url:invalid_format")
			c.call("DELETE", "/packages/feeds/extra", "").want(204)
			equal(t, "feeds", c.get("/packages/feeds").ids(), nil)
		})
	}
}

func TestRollbackKeepsTheFileOfAPackageInstalledMeanwhile(t *testing.T) {
	r := started(t)
	r.withPackages("apk", apkListFormat)
	r.write("/sandbox/db/apply-confirm", "")
	r.remove("/etc/config/sqm")
	token := r.arm(`"resources":["sqm"]`)
	r.call("POST", "/packages/installed", `{"name":"sqm"}`).ok()
	r.call("PATCH", "/raw/sqm/q", `{"download":5}`).ok()
	r.call("DELETE", "/packages/installed/apply-confirm", "").refused(423, "locked")
	r.rollback(token).ok()
	equal(t, "sqm", r.file("sqm"), "config queue 'q'\n")
}

func TestSlowInstallKeepsNeitherAnAckNorAReaderOut(t *testing.T) {
	r := started(t)
	r.withPackages("opkg", "%s - 1")
	token := r.arm(`"resources":["firewall"]`)
	r.write("/sandbox/held", "")
	install := r.async("POST", "/packages/installed", `{"name":"slow"}`)
	eventually(t, "the install", func() bool { return r.exists("/sandbox/busy") })
	read := r.async("GET", "/packages/installed/base-files", "")
	r.ack(token).ok()
	r.remove("/sandbox/held")
	(<-install).ok()
	(<-read).ok()
}

// withSystemTools gives the router a package manager and a passwd.
func (r *router) withSystemTools() *router {
	r.withPackages("apk", apkListFormat)
	// Unlike the real apk, the stand-in refuses even to list beside another call.
	r.write("/usr/bin/apk", strings.NewReplacer("mkdir", "true", "rmdir", "true").Replace(r.read("/usr/bin/apk")))
	r.write("/bin/passwd", "#!/bin/sh\nread -r password\necho \"$1:hash of $password:0:::::\" >\"${0%/bin/passwd}/etc/shadow\"\n")
	return r
}

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

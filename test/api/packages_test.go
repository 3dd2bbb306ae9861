package api

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestPackagesAndFeeds(t *testing.T) {
	t.Parallel()
	for program, m := range map[string]struct{ list, feed, prefix, calls string }{
		"apk":  {rig.ApkListFormat, "/etc/apk/repositories.d/extra.list", "", "add luci-app-x\n"},
		"opkg": {"%s - 1.2.3-r4", "/etc/opkg/extra.conf", "src/gz extra ", "install luci-app-x\n"},
	} {
		t.Run(program, func(t *testing.T) {
			r := rig.Started(t)
			r.WithPackages(program, m.list)
			c := documented(r.Caller)
			check.Contains(t, c.Call("POST", "/packages/installed", `{"name":"luci-app-x"}`).OK().Body, `"version": "1.2.3-r4"`)
			check.Contains(t, r.Read("/packages.log"), m.calls)
			check.Equal(t, "packages", c.Get("/packages/installed").IDs(), []string{"base-files", "luci-app-x"})
			check.Contains(t, c.Get("/packages/installed").Body, `"version": "1.2.3-r4"`)
			check.Lacks(t, r.V2().Get("/packages/installed").OK().Body, "1.2.3-r4")
			c.Call("DELETE", "/packages/installed/luci-app-x", "").Want(204)
			c.Get("/packages/installed/luci-app-x").Refused(404, "not_found")
			c.Call("DELETE", "/packages/installed/base-files", "").Refused(409, "conflict")
			for _, name := range []string{"--allow-untrusted", "a b", "$(reboot)", "/tmp/x", "x.apk"} {
				c.Call("POST", "/packages/installed", `{"name":"`+name+`"}`).Invalid("name:invalid_format")
				check.Lacks(t, r.Read("/packages.log"), name)
			}
			failure := c.Call("POST", "/packages/installed", `{"name":"broken"}`).Want(500)
			check.Contains(t, r.API.Log(), "cannot fetch")
			check.Lacks(t, failure.Body+r.API.Log(), "hunter2")

			const feed = `{"name":"extra","url":"https://feed.example/packages"}`
			check.Contains(t, c.Call("POST", "/packages/feeds", feed).OK().Body, `"update_status": "ok"`)
			check.Equal(t, "feed", r.Read(m.feed), m.prefix+"https://feed.example/packages\n")
			check.Contains(t, c.Get("/packages/feeds/extra").OK().Body, `"url": "https://feed.example/packages"`)
			c.Call("POST", "/packages/feeds", feed).Refused(409, "conflict")
			c.Call("POST", "/packages/feeds", `{"name":"../x","url":"https://a.example/ b"}`).Invalid("name:invalid_format", "url:invalid_format")
			c.Call("DELETE", "/packages/feeds/extra", "").Want(204)
			check.Equal(t, "feeds", c.Get("/packages/feeds").IDs(), nil)
		})
	}
}

func TestFeedThatCannotBeFetchedSaysWhatApkWants(t *testing.T) {
	r := rig.Started(t)
	r.Write("/usr/bin/apk", "#!/bin/sh\nexit 1\n")
	const hint = "must end in /packages.adb"
	directory := r.Call("POST", "/packages/feeds", `{"name":"a","url":"https://feed.example/base"}`).OK()
	check.Contains(t, directory.Body, hint)
	index := r.Call("POST", "/packages/feeds", `{"name":"b","url":"https://feed.example/base/packages.adb"}`).OK()
	check.Lacks(t, index.Body, hint)
}

func TestRollbackKeepsTheFileOfAPackageInstalledMeanwhile(t *testing.T) {
	r := rig.Started(t)
	r.WithPackages("apk", rig.ApkListFormat)
	r.Write("/sandbox/db/apply-confirm", "")
	r.Remove("/etc/config/sqm")
	token := r.Arm(`"resources":["sqm"]`)
	r.Call("POST", "/packages/installed", `{"name":"sqm"}`).OK()
	r.Call("PATCH", "/raw/sqm/q", `{"download":5}`).OK()
	r.Call("DELETE", "/packages/installed/apply-confirm", "").Refused(423, "locked")
	r.Rollback(token).OK()
	check.Equal(t, "sqm", r.File("sqm"), "config queue 'q'\n")
}

func TestSlowInstallKeepsNeitherAnAckNorAReaderOut(t *testing.T) {
	r := rig.Started(t)
	r.WithPackages("opkg", "%s - 1")
	token := r.Arm(`"resources":["firewall"]`)
	r.Write("/sandbox/held", "")
	install := r.Async("POST", "/packages/installed", `{"name":"slow"}`)
	check.Eventually(t, "the install", func() bool { return r.Exists("/sandbox/busy") })
	read := r.Async("GET", "/packages/installed/base-files", "")
	r.Ack(token).OK()
	r.Remove("/sandbox/held")
	(<-install).OK()
	(<-read).OK()
}

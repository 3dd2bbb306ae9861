package health

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

// withoutProcd installs an init script that answers as one of rc.common's does when it does not use procd.
// It returns what the script has been told to do since it was last asked.
func withoutProcd(r *rig.Router, service, exitCode string) (actions func() string) {
	r.Remove("/etc/init.d/" + service)
	r.Write("/etc/init.d/"+service, `#!/bin/sh
knob=${0%/etc/init.d/*}/sandbox/${0##*/}
case $1 in
status | running) echo "Syntax: $0 [command]" ;;
enabled) [ ! -e "$knob.disabled" ] ;;
*) echo "$1" >>"$knob.actions"; exit `+exitCode+` ;;
esac
`)
	return func() string {
		defer r.Write("/sandbox/"+service+".actions", "")
		return strings.Join(strings.Fields(r.Read("/sandbox/"+service+".actions")), " ")
	}
}

func wantRawReloads(a rig.Answer, want string) {
	a.T.Helper()
	got := rig.Decode[struct {
		Services []string `json:"reload_services"`
	}](a.OK())
	check.Equal(a.T, a.Request+" reloads", strings.Join(got.Services, " "), want)
}

// On OpenWrt, led exits 1 if the last LED is a timer without delayoff.
func TestLEDsAreSetOnlyWhenOneIsWritten(t *testing.T) {
	r := rig.Started(t)
	led := withoutProcd(r, "led", "1")

	token := r.Arm(`"resources":["system"]`)
	r.Call("PATCH", "/system", `{"hostname":"edge"}`).OK()
	wantRawReloads(r.Call("PATCH", "/raw/system/ntp", `{"enable_server":"1"}`), "system dnsmasq")
	wantRawReloads(r.Call("POST", "/raw/system", `{".type":"rngd"}`), "system dnsmasq odhcpd")
	r.Rollback(token).OK()
	check.Equal(t, "led", led(), "")
	check.Lacks(t, strings.Join(r.Reloads(), " "), "gpio_switch")

	token = r.Arm(`"resources":["system"]`)
	r.Call("PATCH", "/system/leds/led_wan", `{"trigger":"timer"}`).OK().
		Has("X-Reload-Services", "led").Has("X-Reload-Warning", "")
	check.Equal(t, "down", down(r.Caller, token), nil)
	r.Get("/healthz").OK()
	r.Rollback(token).OK()
	check.Equal(t, "led", led(), "reload reload")

	wantRawReloads(r.Call("PATCH", "/raw/system/led_wan", `{"default":"1"}`), "system led")
}

func TestMountsAreNeverStopped(t *testing.T) {
	r := lifecycle.Prepare(rig.Started(t))
	fstab := withoutProcd(r, "fstab", "0")
	token := r.Arm(`"resources":["fstab"]`)
	r.Call("POST", "/fstab/mounts", `{"label":"data"}`).OK()
	r.Rollback(token).OK()
	check.Equal(t, "fstab", fstab(), "reload reload")
}

// In 25.12 the reload of ddns leaves a running updater as it is, and in 24.10 it ends them all.
func TestUpdatersAreRestarted(t *testing.T) {
	r := lifecycle.Prepare(rig.Started(t))
	r.Remove("/etc/init.d/ddns")
	r.Write("/etc/init.d/ddns", `#!/bin/sh
case $1 in
status) echo "active with no instances" ;;
*) echo "$1" >>"${0%/etc/init.d/*}/sandbox/ddns.actions" ;;
esac
`)
	r.Call("PATCH", "/ddns/global", `{"use_curl":true}`).OK().Has("X-Reload-Warning", "")
	ddns := withoutProcd(r, "ddns", "0")
	check.Equal(t, "in 25.12", ddns(), "restart")

	r.Call("PATCH", "/ddns/global", `{"use_curl":false}`).OK().Has("X-Reload-Warning", "")
	check.Equal(t, "in 24.10", ddns(), "reload restart")

	r.Write("/sandbox/ddns.disabled", "")
	r.Call("PATCH", "/ddns/global", `{"use_curl":true}`).OK().Has("X-Reload-Skipped", "ddns")
	check.Equal(t, "when disabled", ddns(), "")
}

func TestWriteStartsTheServiceThatItTurnsOn(t *testing.T) {
	r := lifecycle.Prepare(rig.Started(t))
	r.Write("/sandbox/miniupnpd.idle", "")
	r.Get("/healthz").OK()
	r.Call("PATCH", "/upnpd/config", `{"enabled":true}`).OK().Has("X-Reload-Services", "miniupnpd")
	check.Equal(t, "miniupnpd runs", serviceRuns(r, "miniupnpd"), true)
	// Without one, the real init script would write to the file during the reload.
	check.Equal(t, "length of the UUID", len(r.Parsed("upnpd").Section("config").Get("uuid")), 36)
}

func TestRenewalsAreNotTakenForADaemon(t *testing.T) {
	for name, renewal := range map[string]ubusd.Blob{
		"failed":    ubusd.Table("a", ubusd.Int("exit_code", 1)),
		"under way": ubusd.Table("a", ubusd.True("running"), ubusd.Int("pid", 7)),
	} {
		t.Run(name, func(t *testing.T) {
			r := lifecycle.Prepare(rig.Started(t))
			bus := ubusd.On(r, map[string]ubusd.Blob{"service list": ubusd.Table("acme", ubusd.Table("instances", renewal))})
			r.Get("/healthz").OK()
			token := r.Arm(`"resources":["acme"]`)
			r.Call("PATCH", "/acme/config", `{"debug":true}`).OK().Has("X-Reload-Warning", "")
			check.Equal(t, "down", down(r.Caller, token), nil)
			bus.Answer("service list", func() ubusd.Blob { return ubusd.Table("acme") })
			r.Rollback(token).OK()
		})
	}
}

func TestRouterWithoutThePackagesIsGuardedAsBefore(t *testing.T) {
	r := rig.Started(t)
	for script := range strings.FieldsSeq("led gpio_switch fstab rpcd ddns miniupnpd acme igmpproxy umdns watchcat") {
		r.Remove("/etc/init.d/" + script)
	}
	r.Get("/healthz").OK()
	for _, resource := range []string{"system", "*"} {
		before := r.Files()
		token := r.Arm(`"resources":["` + resource + `"],"reload":"deferred"`)
		check.Equal(t, "warnings", len(r.Window(token).Warnings), 0)
		r.Call("POST", "/system/leds", `{"sysfs":"red"}`).OK()
		r.Reload(token).OK()
		r.Rollback(token).OK()
		r.WantFiles(before)
		r.Ack(r.Arm(`"resources":["` + resource + `"]`)).OK()
	}

	// A sysupgrade keeps the file, and not the program.
	r.Write("/etc/config/upnpd", "config upnpd 'config'\n")
	wantRawReloads(r.Call("PATCH", "/raw/upnpd/config", `{"enabled":"0"}`), "")
	check.Contains(t, r.Call("PATCH", "/upnpd/config", `{"enabled":true}`).Body, "init_script_missing")
}

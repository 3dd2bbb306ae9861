package health

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

// withLogread installs a logread that prints what the stand-in services have logged.
func withLogread(r *rig.Router) {
	r.Write("/sandbox/syslog", "Sat Jan  1 00:00:00 2000 [946684800.000] daemon.info dnsmasq[1]: from long ago\n"+
		"Fri Jan  1 00:00:00 2100 [4102444800.000] daemon.notice pppd[9]: of another service than dnsmasq\n")
	r.Write("/sbin/logread", "#!/bin/sh\ncat \"${0%/sbin/logread}/sandbox/syslog\"\n")
}

func serviceRuns(r *rig.Router, service string) bool {
	r.T.Helper()
	return rig.Decode[struct{ Running bool }](r.Get("/services/" + service).OK()).Running
}

// On OpenWrt, dnsmasq with port 22 passes its configuration test, and then cannot bind.
func TestWriteThatKillsItsServiceIsUndone(t *testing.T) {
	r := rig.Started(t)
	withLogread(r)
	r.Write("/sandbox/dnsmasq.fatal", "port '22'")
	before := r.Files()
	refusal := r.Call("PATCH", "/dhcp/dnsmasq", `{"port":22}`).Refused(500, "reload_failed_restored")
	check.Contains(t, refusal.ReloadError, "it stopped after the reload", "dnsmasq[1]: cannot start with")
	check.Lacks(t, refusal.ReloadError, "another service")
	check.Lacks(t, refusal.ReloadError, "long ago")
	r.WantFiles(before)
	check.Equal(t, "dnsmasq runs", serviceRuns(r, "dnsmasq"), true)
}

func TestLogLinesOfAFailedServiceHoldNoSecret(t *testing.T) {
	r := rig.Started(t)
	withLogread(r)
	r.Write("/sandbox/network.hook", "#!/bin/sh\n"+
		`echo "daemon.err netifd: $(grep hunter2 "$1/etc/config/network")" >>"$1/sandbox/syslog"`+"\n"+
		`! grep -q hunter2 "$1/etc/config/network" || : >"$1/sandbox/network.crashed"`+"\n")
	a := r.Call("PATCH", "/network/interfaces/wan", `{"proto":"pppoe","username":"me","password":"hunter2"}`)
	check.Contains(t, a.Refused(500, "reload_failed_restored").ReloadError, "netifd:", "[secret]")
	check.Lacks(t, a.Body+r.API.Log(), "hunter2")
}

// On OpenWrt, dropbear's init script skips a section whose banner is missing, and exits 0.
func TestWriteThatLeavesItsServiceUnstartedIsUndone(t *testing.T) {
	for name, first := range map[string]string{"one that ran": "", "one that it turns on": `{"enable":false}`} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			r.Write("/sandbox/dropbear.invalid", "/etc/nosuch\nenable '0'")
			if first != "" {
				r.Call("PATCH", "/dropbear/instances/main", first).OK().Has("X-Reload-Warning", "")
			}
			before := r.Files()
			a := r.Call("PATCH", "/raw/dropbear/main", `{"enable":"1","BannerFile":"/etc/nosuch"}`)
			check.Contains(t, a.Refused(500, "reload_failed_restored").ReloadError, "/etc/nosuch", "validation failed")
			check.Lacks(t, a.Body, "is unset")
			r.WantFiles(before)
			check.Equal(t, "dropbear runs", serviceRuns(r, "dropbear"), first == "")
		})
	}
}

func TestWriteStartsACrashedService(t *testing.T) {
	r := rig.Started(t)
	// A reload of odhcpd only signals it, so it needs more than that.
	r.Write("/sandbox/dnsmasq.crashed", "")
	r.Write("/sandbox/odhcpd.crashed", "")
	health := r.Bearing("").Get("/healthz").Want(503).Body
	check.Contains(t, health, `"services": "degraded"`, "enabled, but not running: dnsmasq, odhcpd")

	r.Call("POST", "/dhcp/domains", `{"name":"nas","ip":"192.168.1.9"}`).OK().
		Has("X-Reload-Status", "ok").Has("X-Reload-Services", "dnsmasq,odhcpd").Has("X-Reload-Warning", "")
	check.Contains(t, r.Get("/healthz").OK().Body, `"services": "ok"`)
}

func TestServiceThatWasFailingWarnsAndBlocksNothing(t *testing.T) {
	for _, knob := range []string{"fatal", "reject"} {
		t.Run(knob, func(t *testing.T) {
			r := rig.Started(t)
			r.Write("/sandbox/dnsmasq."+knob, "config dnsmasq")
			r.Write("/sandbox/dnsmasq.crashed", "")
			a := r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"plain"}`).OK()
			check.Contains(t, a.Header.Get("X-Reload-Warning"), "dnsmasq does not run as it should")

			out := check.Exits(t, 0, r.Guard(`patch /dhcp/dnsmasq {"domain":"guarded"}`))
			check.Contains(t, out, "warning: dnsmasq does not run as it should", "acked")
			check.Contains(t, r.File("dhcp"), "guarded")
		})
	}
}

func TestServiceThatIsStoppedOrDisabledIsLeftAlone(t *testing.T) {
	for _, knobs := range []string{"stopped", "crashed disabled"} {
		t.Run(knobs, func(t *testing.T) {
			r := rig.Started(t)
			for knob := range strings.FieldsSeq(knobs) {
				r.Write("/sandbox/dropbear."+knob, "")
			}
			a := r.Call("PATCH", "/dropbear/instances/main", `{"port":2222}`).OK()
			a.Has("X-Reload-Status", "no_reload").Has("X-Reload-Skipped", "dropbear")
			check.Contains(t, a.Header.Get("X-Reload-Warning"), "dropbear is stopped or disabled, so it was left alone")
			r.Get("/healthz").OK()

			token := r.Arm(`"resources":["dropbear"]`)
			r.Call("PATCH", "/dropbear/instances/main", `{"port":22}`).OK()
			r.Rollback(token).OK()
			r.WantReloads()

			r.Call("POST", "/services/dropbear/reload", "").OK()
			check.Equal(t, "dropbear runs after a reload that was asked for", serviceRuns(r, "dropbear"), true)
		})
	}
}

func TestGuardTellsWhatTheServiceSaid(t *testing.T) {
	r := rig.Started(t)
	r.Remove("/etc/init.d/unbound")
	r.Write("/usr/sbin/dnsmasq", "#!/bin/sh\n"+
		`! grep -q fe80::1%nosuch0 "${0%/usr/sbin/dnsmasq}/etc/config/dhcp" || { echo "bad address at line 9"; exit 1; }`+"\n")
	// The guard sees its window closing well before the reload is answered.
	r.Write("/sandbox/dnsmasq.delay", "3\n")
	out := check.Exits(t, 70, r.Guard(`patch /dhcp/dnsmasq {"server":["fe80::1%nosuch0"]}`))
	check.Contains(t, out, "reloading dnsmasq\n", "bad address at line 9", "cause: reload_failed")
	check.Lacks(t, out, "unbound")
	check.Lacks(t, out, "ran out")
}

func TestGuardRollsBackAChangeThatKillsAService(t *testing.T) {
	r := rig.Started(t)
	withLogread(r)
	r.Write("/sandbox/dnsmasq.fatal", "port '22'")
	before := r.Files()
	check.Contains(t, check.Exits(t, 70, r.Guard(`patch /dhcp/dnsmasq {"port":22}`)), "dnsmasq[1]: cannot start with")
	r.AwaitEnd(r.LatestWindow(), "reload_failed")
	r.WantFiles(before)
	check.Equal(t, "dnsmasq runs", serviceRuns(r, "dnsmasq"), true)
}

func TestGuardLoadsAWindowWhoseServicesAreAllAbsent(t *testing.T) {
	r := rig.Started(t)
	r.Remove("/etc/init.d/unbound")
	r.Remove("/etc/init.d/dnsmasq")
	check.Contains(t, check.Exits(t, 0, r.Guard(`patch /dhcp/dnsmasq {"port":5353}`)), "acked")
	r.WantReloads()
}

func TestRollbackRevivesAServiceThatDiedLate(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["dhcp"]`)
	r.Call("POST", "/dhcp/domains", `{"name":"nas","ip":"192.168.1.9"}`).OK()
	r.Write("/sandbox/odhcpd.crashed", "")
	check.Equal(t, "down", down(r.Caller, token), []string{"service odhcpd"})
	r.Rollback(token).OK()
	check.Equal(t, "odhcpd runs", serviceRuns(r, "odhcpd"), true)
	check.Lacks(t, strings.Join(r.Reloads(), " "), "unbound")
}

func TestRollbackReportsAServiceThatDoesNotComeBack(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["dhcp"]`)
	r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).OK()
	r.Write("/sandbox/dnsmasq.fatal", "config dnsmasq")
	r.Expire(token)
	check.Contains(t, r.AwaitFailedReloads(token).Error, "dnsmasq: /etc/init.d/dnsmasq reload: it stopped after the reload")
}

// With procd, the instances can be counted, and a restart shows in the process id.
func TestServicesAreJudgedByProcdWhereItAnswers(t *testing.T) {
	respawn := ubusd.Table("respawn", ubusd.Int("timeout", 5))
	live := func(name string, pid int32) ubusd.Blob {
		return ubusd.Table(name, ubusd.True("running"), ubusd.Int("pid", pid), respawn)
	}
	for name, c := range map[string]struct {
		after func(look int32) []ubusd.Blob
		fault string
	}{
		"both restarted": {after: func(int32) []ubusd.Blob { return []ubusd.Blob{live("a", 20), live("b", 21)} }},
		"and a helper that ran once": {after: func(int32) []ubusd.Blob {
			return []ubusd.Blob{live("a", 20), live("b", 21), ubusd.Table("once", ubusd.Int("exit_code", 0))}
		}},
		"one of two is dead": {fault: "it stopped after the reload", after: func(int32) []ubusd.Blob {
			return []ubusd.Blob{live("a", 20), ubusd.Table("b", ubusd.Int("exit_code", 1), respawn)}
		}},
		"one of two is gone": {fault: "it stopped after the reload", after: func(int32) []ubusd.Blob { return []ubusd.Blob{live("a", 20)} }},
		"never the same process": {fault: "it keeps restarting", after: func(look int32) []ubusd.Blob {
			return []ubusd.Blob{live("a", 20), live("b", 100+look)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			r.AppendTo("dropbear", "\nconfig dropbear 'second'\n\toption Port '2222'\n")
			looks := int32(0)
			ubusd.On(r, nil).Answer("service list", func() ubusd.Blob {
				instances := []ubusd.Blob{live("a", 10), live("b", 11)}
				looks++
				if len(r.Reloads()) == 1 {
					instances = c.after(looks)
				}
				return ubusd.Table("dropbear", ubusd.Table("instances", instances...))
			})
			a := r.Call("PATCH", "/dropbear/instances/second", `{"port":2223}`)
			if c.fault == "" {
				a.OK().Has("X-Reload-Warning", "")
				return
			}
			check.Contains(t, a.Refused(500, "reload_failed_restored").ReloadError, c.fault)
		})
	}
}

func TestFirewallWriteAsksNothingOfItsInitScriptButTheReload(t *testing.T) {
	r := rig.Started(t)
	r.Remove("/etc/init.d/firewall")
	r.Write("/etc/init.d/firewall", "#!/bin/sh\necho \"$1\" >>\"${0%/etc/init.d/*}/reloads.log\"\n")
	r.AddRule("quick").OK()
	r.WantReloads("reload")
}

// procd logs a daemon's standard error as daemon.err.
func TestDaemonSaysThatItListensOnStandardOutput(t *testing.T) {
	t.Parallel()
	r := rig.NewRouter(t)
	r.Wrap = []string{"sh", "-c", `exec "$@" 2>/dev/null`, "sh"}
	check.Contains(t, r.Start().API.Log(), "listening on https://")
}

// On OpenWrt, dnsmasq's reload restarts it and then sends SIGHUP, which can kill the new process.
func TestDnsmasqThatItsOwnReloadKillsIsStartedAgain(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/dnsmasq.hook", "#!/bin/sh\n: >\"$1/sandbox/dnsmasq.crashed\"\n")
	ubusd.On(r, nil).Answer("service list", func() ubusd.Blob {
		instance := ubusd.Table("a", ubusd.True("running"), ubusd.Int("pid", 7))
		if r.Exists("/sandbox/dnsmasq.crashed") {
			instance = ubusd.Table("a", ubusd.Int("exit_code", 129), ubusd.Table("respawn"))
		}
		return ubusd.Table("dnsmasq", ubusd.Table("instances", instance))
	})
	r.Call("PATCH", "/dhcp/dnsmasq", `{"port":0}`).OK().Has("X-Reload-Status", "ok").Has("X-Reload-Warning", "")
	check.Equal(t, "dnsmasq runs", serviceRuns(r, "dnsmasq"), true)
}

func TestRestartThatWasAskedForIsNotExcused(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/dnsmasq.crashed", "")
	r.Write("/sandbox/dnsmasq.reject", "config dnsmasq")
	check.Contains(t, r.Call("POST", "/services/dnsmasq/restart", "").Want(500).Body, "rejected the line above")
}

func TestDeferredStartHappensAtTheReloadAndNotAtARollback(t *testing.T) {
	for end, runs := range map[string]bool{"reload": true, "rollback": false} {
		t.Run(end, func(t *testing.T) {
			r := rig.Started(t)
			r.Write("/sandbox/dropbear.stopped", "")
			token := r.Arm(`"resources":["dropbear"],"reload":"deferred"`)
			r.Call("PATCH", "/dropbear/instances/main", `{"port":2222}`).OK()
			r.Call("POST", "/services/dropbear/reload", "").OK().Has("X-Reload-Status", "deferred")
			if runs {
				r.Reload(token).OK()
			} else {
				r.Rollback(token).OK()
			}
			check.Equal(t, "dropbear runs", serviceRuns(r, "dropbear"), runs)
		})
	}
}

func TestStoppedFirewallStillHasItsFileChecked(t *testing.T) {
	r := rig.Started(t)
	ubusd.On(r, nil)
	r.Write("/sandbox/firewall.stopped", "")
	r.AddRule("good").OK().Has("X-Reload-Skipped", "firewall")
	r.Write("/sbin/fw4", "#!/bin/sh\nexit 1\n")
	r.AddRule("bad").Refused(500, "reload_failed_restored")
	r.WantReloads()
}

func TestDropbearSectionThatAwaitsItsInterfaceIsNoFault(t *testing.T) {
	r := rig.Started(t)
	ubusd.On(r, map[string]ubusd.Blob{"service list": ubusd.Table("dropbear", ubusd.Table("instances", ubusd.Table("a", ubusd.True("running"))))})
	r.Call("POST", "/raw/dropbear", `{".type":"dropbear","DirectInterface":"wg0"}`).OK().Has("X-Reload-Warning", "")
}

func TestRollbackReportsAnyServiceThatStartsNothing(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["usteer"]`)
	r.AppendTo("usteer", "config other\n")
	r.Write("/sandbox/usteer.hook", "#!/bin/sh\n: >\"$1/sandbox/usteer.idle\"\n")
	r.Expire(token)
	check.Contains(t, r.AwaitFailedReloads(token).Error, "usteer")
}

func TestScriptThatFallsSilentDoesNotHoldARollbackOpen(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["dropbear"]`)
	r.AppendTo("dropbear", "config other\n")
	r.Remove("/etc/init.d/dropbear")
	r.Write("/etc/init.d/dropbear", `#!/bin/sh
held=${0%/etc/init.d/*}/sandbox/held
while [ -e "$held" ]; do sleep 0.1; done
[ "$1" != reload ] || : >"$held"
echo running
`)
	defer r.Remove("/sandbox/held")
	r.Expire(token)
	check.Contains(t, r.AwaitFailedReloads(token).Error, "did not finish in time")
}

func TestPravoTellsWhatTheServiceSaid(t *testing.T) {
	r := rig.Started(t)
	withLogread(r)
	r.Write("/sandbox/dnsmasq.fatal", "port '22'")
	r.Write("/sandbox/dnsmasq.delay", "3\n") // pravo sees its window closing well before the reload is answered
	out := estate.Of(r, `dns: #R.uapi_dhcp_dnsmasq & {port: 22}`).Apply(1)
	check.Contains(t, out, "dnsmasq[1]: cannot start with", "cause: reload_failed")
	check.Lacks(t, out, "ran out")
}

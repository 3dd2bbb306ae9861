package test

import (
	"strings"
	"testing"
)

// withLogread installs a logread that prints what the stand-in services have logged.
func (r *router) withLogread() {
	r.write("/sandbox/syslog", "Sat Jan  1 00:00:00 2000 [946684800.000] daemon.info dnsmasq[1]: from long ago\n"+
		"Fri Jan  1 00:00:00 2100 [4102444800.000] daemon.notice pppd[9]: of another service than dnsmasq\n")
	r.write("/sbin/logread", "#!/bin/sh\ncat \"${0%/sbin/logread}/sandbox/syslog\"\n")
}

func (r *router) runs(service string) bool {
	r.t.Helper()
	return decode[struct{ Running bool }](r.get("/services/" + service).ok()).Running
}

// On OpenWrt, dnsmasq with port 22 passes its configuration test, and then cannot bind.
func TestWriteThatKillsItsServiceIsUndone(t *testing.T) {
	r := started(t)
	r.withLogread()
	r.write("/sandbox/dnsmasq.fatal", "port '22'")
	before := r.files()
	refusal := r.call("PATCH", "/dhcp/dnsmasq", `{"port":22}`).refused(500, "reload_failed_restored")
	contains(t, refusal.ReloadError, "it stopped after the reload", "dnsmasq[1]: cannot start with")
	lacks(t, refusal.ReloadError, "another service")
	lacks(t, refusal.ReloadError, "long ago")
	r.wantFiles(before)
	equal(t, "dnsmasq runs", r.runs("dnsmasq"), true)
}

func TestLogLinesOfAFailedServiceHoldNoSecret(t *testing.T) {
	r := started(t)
	r.withLogread()
	r.write("/sandbox/network.hook", "#!/bin/sh\n"+
		`echo "daemon.err netifd: $(grep hunter2 "$1/etc/config/network")" >>"$1/sandbox/syslog"`+"\n"+
		`! grep -q hunter2 "$1/etc/config/network" || : >"$1/sandbox/network.crashed"`+"\n")
	a := r.call("PATCH", "/network/interfaces/wan", `{"proto":"pppoe","username":"me","password":"hunter2"}`)
	contains(t, a.refused(500, "reload_failed_restored").ReloadError, "netifd:", "[secret]")
	lacks(t, a.body+r.API.Log(), "hunter2")
}

// On OpenWrt, dropbear's init script skips a section whose banner is missing, and exits 0.
func TestWriteThatLeavesItsServiceUnstartedIsUndone(t *testing.T) {
	for name, first := range map[string]string{"one that ran": "", "one that it turns on": `{"enable":false}`} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			r.write("/sandbox/dropbear.invalid", "/etc/nosuch\nenable '0'")
			if first != "" {
				r.call("PATCH", "/dropbear/instances/main", first).ok().has("X-Reload-Warning", "")
			}
			before := r.files()
			a := r.call("PATCH", "/dropbear/instances/main", `{"enable":true,"banner_file":"/etc/nosuch"}`)
			contains(t, a.refused(500, "reload_failed_restored").ReloadError, "/etc/nosuch", "validation failed")
			lacks(t, a.body, "is unset")
			r.wantFiles(before)
			equal(t, "dropbear runs", r.runs("dropbear"), first == "")
		})
	}
}

func TestWriteStartsACrashedService(t *testing.T) {
	r := started(t)
	// A reload of odhcpd only signals it, so it needs more than that.
	r.write("/sandbox/dnsmasq.crashed", "")
	r.write("/sandbox/odhcpd.crashed", "")
	health := r.bearing("").get("/healthz").want(503).body
	contains(t, health, `"services": "degraded"`, "enabled, but not running: dnsmasq, odhcpd")

	r.call("POST", "/dhcp/domains", `{"name":"nas","ip":"192.168.1.9"}`).ok().
		has("X-Reload-Status", "ok").has("X-Reload-Services", "dnsmasq,odhcpd").has("X-Reload-Warning", "")
	contains(t, r.get("/healthz").ok().body, `"services": "ok"`)
}

func TestServiceThatWasFailingWarnsAndBlocksNothing(t *testing.T) {
	for _, knob := range []string{"fatal", "reject"} {
		t.Run(knob, func(t *testing.T) {
			r := started(t)
			r.write("/sandbox/dnsmasq."+knob, "config dnsmasq")
			r.write("/sandbox/dnsmasq.crashed", "")
			a := r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"plain"}`).ok()
			contains(t, a.header.Get("X-Reload-Warning"), "dnsmasq does not run as it should")

			out := exits(t, 0, r.guard(`patch /dhcp/dnsmasq {"domain":"guarded"}`))
			contains(t, out, "warning: dnsmasq does not run as it should", "acked")
			contains(t, r.file("dhcp"), "guarded")
		})
	}
}

func TestServiceThatIsStoppedOrDisabledIsLeftAlone(t *testing.T) {
	for _, knobs := range []string{"stopped", "crashed disabled"} {
		t.Run(knobs, func(t *testing.T) {
			r := started(t)
			for knob := range strings.FieldsSeq(knobs) {
				r.write("/sandbox/dropbear."+knob, "")
			}
			a := r.call("PATCH", "/dropbear/instances/main", `{"port":2222}`).ok()
			a.has("X-Reload-Status", "no_reload").has("X-Reload-Skipped", "dropbear")
			contains(t, a.header.Get("X-Reload-Warning"), "dropbear is stopped or disabled, so it was left alone")
			r.get("/healthz").ok()

			token := r.arm(`"resources":["dropbear"]`)
			r.call("PATCH", "/dropbear/instances/main", `{"port":22}`).ok()
			r.rollback(token).ok()
			r.wantReloads()

			r.call("POST", "/services/dropbear/reload", "").ok()
			equal(t, "dropbear runs after a reload that was asked for", r.runs("dropbear"), true)
		})
	}
}

func TestGuardTellsWhatTheServiceSaid(t *testing.T) {
	r := started(t)
	r.remove("/etc/init.d/unbound")
	r.write("/usr/sbin/dnsmasq", "#!/bin/sh\n"+
		`! grep -q 8.8.8.8:53 "${0%/usr/sbin/dnsmasq}/etc/config/dhcp" || { echo "bad address at line 9"; exit 1; }`+"\n")
	// The guard sees its window closing well before the reload is answered.
	r.write("/sandbox/dnsmasq.delay", "3\n")
	out := exits(t, 70, r.guard(`patch /dhcp/dnsmasq {"server":["8.8.8.8:53"]}`))
	contains(t, out, "reloading dnsmasq\n", "bad address at line 9", "cause: reload_failed")
	lacks(t, out, "unbound")
	lacks(t, out, "ran out")
}

func TestGuardRollsBackAChangeThatKillsAService(t *testing.T) {
	r := started(t)
	r.withLogread()
	r.write("/sandbox/dnsmasq.fatal", "port '22'")
	before := r.files()
	contains(t, exits(t, 70, r.guard(`patch /dhcp/dnsmasq {"port":22}`)), "dnsmasq[1]: cannot start with")
	r.awaitEnd(r.latestWindow(), "reload_failed")
	r.wantFiles(before)
	equal(t, "dnsmasq runs", r.runs("dnsmasq"), true)
}

func TestGuardLoadsAWindowWhoseServicesAreAllAbsent(t *testing.T) {
	r := started(t)
	r.remove("/etc/init.d/unbound")
	r.remove("/etc/init.d/dnsmasq")
	contains(t, exits(t, 0, r.guard(`patch /dhcp/dnsmasq {"port":5353}`)), "acked")
	r.wantReloads()
}

func TestRollbackRevivesAServiceThatDiedLate(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["dhcp"]`)
	r.call("POST", "/dhcp/domains", `{"name":"nas","ip":"192.168.1.9"}`).ok()
	r.write("/sandbox/odhcpd.crashed", "")
	equal(t, "down", r.down(token), []string{"service odhcpd"})
	r.rollback(token).ok()
	equal(t, "odhcpd runs", r.runs("odhcpd"), true)
	lacks(t, strings.Join(r.Reloads(), " "), "unbound")
}

func TestRollbackReportsAServiceThatDoesNotComeBack(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["dhcp"]`)
	r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).ok()
	r.write("/sandbox/dnsmasq.fatal", "config dnsmasq")
	r.expire(token)
	contains(t, r.awaitFailedReloads(token).Error, "dnsmasq: /etc/init.d/dnsmasq reload: it stopped after the reload")
}

// With procd, the instances can be counted, and a restart shows in the process id.
func TestServicesAreJudgedByProcdWhereItAnswers(t *testing.T) {
	respawn := blobTable("respawn", blobInt("timeout", 5))
	live := func(name string, pid int32) blob {
		return blobTable(name, blobTrue("running"), blobInt("pid", pid), respawn)
	}
	for name, c := range map[string]struct {
		after func(look int32) []blob
		fault string
	}{
		"both restarted": {after: func(int32) []blob { return []blob{live("a", 20), live("b", 21)} }},
		"and a helper that ran once": {after: func(int32) []blob {
			return []blob{live("a", 20), live("b", 21), blobTable("once", blobInt("exit_code", 0))}
		}},
		"one of two is dead": {fault: "it stopped after the reload", after: func(int32) []blob {
			return []blob{live("a", 20), blobTable("b", blobInt("exit_code", 1), respawn)}
		}},
		"one of two is gone": {fault: "it stopped after the reload", after: func(int32) []blob { return []blob{live("a", 20)} }},
		"never the same process": {fault: "it keeps restarting", after: func(look int32) []blob {
			return []blob{live("a", 20), live("b", 100+look)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			r.appendTo("dropbear", "\nconfig dropbear 'second'\n\toption Port '2222'\n")
			looks := int32(0)
			r.withUbus(nil).answer("service list", func() blob {
				instances := []blob{live("a", 10), live("b", 11)}
				if looks++; len(r.Reloads()) == 1 {
					instances = c.after(looks)
				}
				return blobTable("dropbear", blobTable("instances", instances...))
			})
			a := r.call("PATCH", "/dropbear/instances/second", `{"port":2223}`)
			if c.fault == "" {
				a.ok().has("X-Reload-Warning", "")
				return
			}
			contains(t, a.refused(500, "reload_failed_restored").ReloadError, c.fault)
		})
	}
}

func TestFirewallWriteAsksNothingOfItsInitScriptButTheReload(t *testing.T) {
	r := started(t)
	r.remove("/etc/init.d/firewall")
	r.write("/etc/init.d/firewall", "#!/bin/sh\necho \"$1\" >>\"${0%/etc/init.d/*}/reloads.log\"\n")
	r.addRule("quick").ok()
	r.wantReloads("reload")
}

// procd logs a daemon's standard error as daemon.err.
func TestDaemonSaysThatItListensOnStandardOutput(t *testing.T) {
	t.Parallel()
	r := newRouter(t)
	r.Wrap = []string{"sh", "-c", `exec "$@" 2>/dev/null`, "sh"}
	contains(t, r.start().API.Log(), "listening on https://")
}

// On OpenWrt, dnsmasq's reload restarts it and then sends SIGHUP, which can kill the new process.
func TestDnsmasqThatItsOwnReloadKillsIsStartedAgain(t *testing.T) {
	r := started(t)
	r.write("/sandbox/dnsmasq.hook", "#!/bin/sh\n: >\"$1/sandbox/dnsmasq.crashed\"\n")
	r.withUbus(nil).answer("service list", func() blob {
		instance := blobTable("a", blobTrue("running"), blobInt("pid", 7))
		if r.exists("/sandbox/dnsmasq.crashed") {
			instance = blobTable("a", blobInt("exit_code", 129), blobTable("respawn"))
		}
		return blobTable("dnsmasq", blobTable("instances", instance))
	})
	r.call("PATCH", "/dhcp/dnsmasq", `{"port":0}`).ok().has("X-Reload-Status", "ok").has("X-Reload-Warning", "")
	equal(t, "dnsmasq runs", r.runs("dnsmasq"), true)
}

func TestRestartThatWasAskedForIsNotExcused(t *testing.T) {
	r := started(t)
	r.write("/sandbox/dnsmasq.crashed", "")
	r.write("/sandbox/dnsmasq.reject", "config dnsmasq")
	contains(t, r.call("POST", "/services/dnsmasq/restart", "").want(500).body, "rejected the line above")
}

func TestDeferredStartHappensAtTheReloadAndNotAtARollback(t *testing.T) {
	for end, runs := range map[string]bool{"reload": true, "rollback": false} {
		t.Run(end, func(t *testing.T) {
			r := started(t)
			r.write("/sandbox/dropbear.stopped", "")
			token := r.arm(`"resources":["dropbear"],"reload":"deferred"`)
			r.call("PATCH", "/dropbear/instances/main", `{"port":2222}`).ok()
			r.call("POST", "/services/dropbear/reload", "").ok().has("X-Reload-Status", "deferred")
			if runs {
				r.reload(token).ok()
			} else {
				r.rollback(token).ok()
			}
			equal(t, "dropbear runs", r.runs("dropbear"), runs)
		})
	}
}

func TestStoppedFirewallStillHasItsFileChecked(t *testing.T) {
	r := started(t)
	r.withUbus(nil)
	r.write("/sandbox/firewall.stopped", "")
	r.addRule("good").ok().has("X-Reload-Skipped", "firewall")
	r.write("/sbin/fw4", "#!/bin/sh\nexit 1\n")
	r.addRule("bad").refused(500, "reload_failed_restored")
	r.wantReloads()
}

func TestDropbearSectionThatAwaitsItsInterfaceIsNoFault(t *testing.T) {
	r := started(t)
	r.withUbus(map[string]blob{"service list": blobTable("dropbear", blobTable("instances", blobTable("a", blobTrue("running"))))})
	r.call("POST", "/raw/dropbear", `{".type":"dropbear","DirectInterface":"wg0"}`).ok().has("X-Reload-Warning", "")
}

func TestRollbackReportsAnyServiceThatStartsNothing(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["usteer"]`)
	r.appendTo("usteer", "config other\n")
	r.write("/sandbox/usteer.hook", "#!/bin/sh\n: >\"$1/sandbox/usteer.idle\"\n")
	r.expire(token)
	contains(t, r.awaitFailedReloads(token).Error, "usteer")
}

func TestScriptThatFallsSilentDoesNotHoldARollbackOpen(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["dropbear"]`)
	r.appendTo("dropbear", "config other\n")
	r.remove("/etc/init.d/dropbear")
	r.write("/etc/init.d/dropbear", `#!/bin/sh
held=${0%/etc/init.d/*}/sandbox/held
while [ -e "$held" ]; do sleep 0.1; done
[ "$1" != reload ] || : >"$held"
echo running
`)
	defer r.remove("/sandbox/held")
	r.expire(token)
	contains(t, r.awaitFailedReloads(token).Error, "did not finish in time")
}

func TestPravoTellsWhatTheServiceSaid(t *testing.T) {
	r := started(t)
	r.withLogread()
	r.write("/sandbox/dnsmasq.fatal", "port '22'")
	r.write("/sandbox/dnsmasq.delay", "3\n") // pravo sees its window closing well before the reload is answered
	out := r.estate(`dns: #R.uapi_dhcp_dnsmasq & {port: 22}`).apply(1)
	contains(t, out, "dnsmasq[1]: cannot start with", "cause: reload_failed")
	lacks(t, out, "ran out")
}

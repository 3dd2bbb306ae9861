//go:build compat

package compat

import (
	"strings"
	"testing"
)

// A tour uses programs as a script would. Its exit codes and effects are checked as it goes, and
// the JSON that it is given is compared with what the release alone gives.
type tour struct {
	name string
	take func(*world)
	// mixed tours also run with one side at the release, and the other at today's tree.
	mixed bool
	// since is the commit that a release must include, for a tour of something later than the first.
	since string
}

var tours = []tour{
	{name: "uapi", take: tourUapi},
	{name: "apply-confirm", take: tourApplyConfirm},
	{name: "uapictl", take: tourUapictl, mixed: true},
	{name: "provider", take: tourProvider, mixed: true},
	{name: "pravo", take: tourPravo, mixed: true},
	{name: "fleet", take: tourFleet, mixed: true},
	{name: "environments", take: tourEnvironments, mixed: true},
}

func TestTours(t *testing.T) {
	eachRelease(t, func(t *testing.T, release build) {
		for _, tour := range tours {
			if release.has(t, tour.since) {
				t.Run(tour.name, func(t *testing.T) { tour.compare(t, release) })
			}
		}
	})
}

func (tour tour) compare(t *testing.T, release build) {
	t.Parallel()
	take := func(t *testing.T, host, router build) facts {
		w := newWorld(t, host, router)
		defer w.stop()
		w.noSettling()
		tour.take(w)
		return w.facts
	}
	promised := take(t, release, release)
	hold := func(name string, host, router build) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantKept(t, promised, take(t, host, router))
		})
	}
	hold("today", today(t), today(t))
	if tour.mixed {
		hold("old host, new router", release, today(t))
		hold("new host, old router", today(t), release)
	}
}

func tourUapi(w *world) {
	w.boot()
	for _, line := range []string{
		"version", "--version", "help", "fingerprint", "fingerprint --curl", "token help",
		"token create --name ci --scope later:ro --force --expires-in 1d --allowed-cidr 10.0.0.0/8 --rate 1 --burst 2",
		"token list", "token show ci", "token revoke ci", "token scopes",
	} {
		w.run(0, "uapi "+line)
	}
	w.show("uapi token scopes --json")
	w.run(1, "uapi token revoke ci")
	w.run(1, "uapi token create --name ci")
	w.run(1, "uapi serve --no-such-flag")
	w.run(2, "uapi no-such-command")

	// The document says what is meant to be served. This shows that it is.
	for _, version := range []string{"/api/v2", "/api/v3"} {
		for _, path := range []string{
			"/healthz", "/schema", "/auth/whoami", "/tokens", "/system", "/firewall/rules", "/firewall/zones",
			"/network/interfaces", "/wireless/interfaces", "/dhcp/hosts", "/raw/system",
		} {
			w.noteMembers("GET "+version+path, w.call(200, "GET "+version+path, ""))
		}
		w.noteValues(version+" 404", w.call(404, "GET "+version+"/firewall/rules/none", ""), "message", "request_id")
		w.noteValues(version+" 422", w.call(422, "POST "+version+"/firewall/rules", `{"target": "maybe"}`), "message", "request_id")
	}
}

func tourApplyConfirm(w *world) {
	w.boot()
	for _, line := range []string{"version", "--version", "help", "recover", "list", "history"} {
		w.run(0, "apply-confirm "+line)
	}
	w.run(2, "apply-confirm stage")
	w.run(4, "apply-confirm status")

	// The packages are upgraded one by one, so the flags that only the daemon gives are promised too.
	w.vars["W"] = w.run(0, "apply-confirm stage --package firewall --timeout 300 --service cron --reason tour "+
		"--owner admin --wrapper --resource firewall --reload deferred --reloads firewall=firewall")
	w.run(3, "apply-confirm stage --package dhcp")
	w.run(0, "apply-confirm extend $W --timeout 400 --by admin --connected-at 0")
	w.run(0, "apply-confirm status $W --json")
	w.run(0, "apply-confirm list --json")
	for line := range strings.Lines(w.run(0, "apply-confirm status")) {
		key, _, _ := strings.Cut(line, "=")
		w.facts.offer("apply-confirm status prints %s", key)
	}
	w.call(200, "POST /firewall/rules", rule("owed"))
	w.run(7, "apply-confirm ack $W")
	w.call(200, "POST /confirm/$W/reload", "{}")
	w.run(0, "apply-confirm ack $W --by admin --connected-at 0")
	w.run(4, "apply-confirm rollback $W")

	w.run(0, "apply-confirm stage --package firewall")
	w.replace("router/etc/config/firewall", "'owed'", "'edited'")
	w.write("router/sandbox/firewall.reject", "'owed'\n")
	w.run(5, "apply-confirm rollback --by admin --reload-failed")
	w.remove("router/sandbox/firewall.reject")
	w.run(0, "apply-confirm history --json")

	w.router.Supervisor.Kill()
	w.run(0, "apply-confirm hand-over")
	w.run(0, "apply-confirm supervise --until-idle")
	must(w.t, w.router.StartSupervisor())

	w.remove("router/etc/apply-confirm/pending")
	w.write("router/etc/apply-confirm/pending", "not a directory")
	w.run(6, "apply-confirm stage --package firewall")
	w.remove("router/etc/apply-confirm/pending")

	w.run(0, "apply-confirm stage --package firewall")
	w.replace("router/etc/config/firewall", "'owed'", "'edited'")
	w.remove(w.only("router/etc/apply-confirm/pending/*/files/firewall"))
	w.run(8, "apply-confirm rollback")
}

// rule is the body that creates a firewall rule.
func rule(id string) string {
	return `{"id": "` + id + `", "target": "ACCEPT", "match": {"src_zone": "wan", "proto": ["tcp"], "dest_port": ["81"]}}`
}

// arm opens a window over the API, and names it $W.
func (w *world) arm(body string) {
	w.vars["W"] = decode[struct{ Token string }](w.t, w.call(202, "POST /confirm", body)).Token
}

func tourUapictl(w *world) {
	w.boot()
	w.run(0, "uapictl --version")
	w.run(64, "uapictl --no-such-flag")
	w.run(1, "uapictl ack")
	w.run(127, "uapictl guard -- ./no-such-command")
	w.run(1, "uapictl guard --resource firewall -- false")

	w.write("work/edit.sh", `echo "config rule '$1'" >>../router/etc/config/firewall`)
	w.run(0, "uapictl guard --resource firewall --timeout 300 --reason tour --check true --wait 30 -- sh edit.sh kept")
	w.run(70, "uapictl guard --check false -- sh edit.sh lost")
	w.run(70, "uapictl guard --reload each --force --rollback-on-failure -- false")
	w.wantConfig("firewall", "'kept'", "!'lost'")

	w.arm(`{"resources": ["firewall"], "reload": "deferred", "reason": "tour"}`)
	w.call(200, "POST /firewall/rules", rule("acked"))
	w.run(69, "uapictl guard -- true")
	w.run(0, "uapictl status $W --json")
	w.run(0, "uapictl ack --reload")

	w.arm(`{"resources": ["firewall"]}`)
	w.call(200, "POST /firewall/rules", rule("undone"))
	w.run(0, "uapictl rollback")
	w.run(70, "uapictl ack $W")
	w.run(0, "uapictl status --json")
	w.wantConfig("firewall", "'acked'", "!'undone'")

	// With the wrong certificate, it gets no answer.
	w.run(71, "uapictl rollback $W --fingerprint "+strings.Repeat("0", 64))
}

func tourProvider(w *world) {
	w.boot()
	w.run(0, "terraform-provider-uapi --version")
	w.run(1, "terraform-provider-uapi")
	w.run(2, "terraform-provider-uapi --no-such-flag")

	w.configureTofu(terraformResources)
	w.run(0, "uapictl guard -- tofu apply -auto-approve")
	w.wantConfig("firewall", "'8080'", "'2525'")
	w.replace("router/etc/config/firewall", "'8080'", "'8081'")
	w.run(0, "tofu apply -auto-approve")
	w.wantConfig("firewall", "'8080'")
	w.run(0, "tofu plan -detailed-exitcode")
	w.run(0, "tofu destroy -auto-approve")
	w.wantConfig("firewall", "!'8080'", "'2525'")
}

func tourPravo(w *world) {
	w.boot()
	w.write("work/main.cue", cueRoot)
	w.keepOffTelnet("work/telnet.cue", cueRemoval)
	w.write("work/policy/none.cue", "summary: add: 0\n")
	w.run(0, "pravo init --offline")
	w.run(0, "pravo version --json")
	w.run(0, "pravo validate --json")
	w.run(0, "pravo providers --json")
	w.run(1, "pravo --json no-such-command")
	w.run(5, "pravo plan --json --policy policy/none.cue")
	w.run(2, "pravo plan --json --detailed-exitcode --out saved --actor ada --reason tour")
	w.run(0, "pravo show saved --json")
	w.run(0, "pravo why web --json")
	w.run(0, "pravo apply saved --json")
	w.wantConfig("firewall", "'8080'")
	w.run(3, "pravo apply saved --json")
	for _, line := range []string{"list", "show web", "graph", "dependents nas", "log", "locks", "pull"} {
		w.run(0, "pravo state "+line+" --json")
	}
	w.run(0, "pravo output --json")

	w.replace("router/etc/config/firewall", "'8080'", "'8081'")
	w.run(2, "pravo drift --json")
	// The check meets the locks of the apply that runs it, and then fails.
	w.write("work/check.sh", "pravo state rm web; echo $? >code; false")
	w.write("work/check.cue", "package home\n$router: $guard: checks: [[\"sh\", \"check.sh\"]]\n")
	w.run(1, "pravo apply --auto-approve --json -t port=9090")
	w.want(w.read("work/code"), "4")
	w.wantConfig("firewall", "'8081'", "!'9090'")
	w.write("work/check.cue", "package home\nbroken: 1 & 2\n")
	w.run(6, "pravo plan --json")
	w.remove("work/check.cue")
	w.run(0, "pravo destroy --auto-approve --json")
	w.wantConfig("firewall", "!'8081'")
}

func tourFleet(w *world) {
	w.boot()
	w.bind()
	w.writeFleet("a=8001", "b=8002")
	w.keepOffTelnet("work/model/base/telnet.yaml", fleetRemoval)
	w.commitFleet()
	w.run(0, "pravo fleet -C model --json validate")
	w.run(0, "pravo fleet -C model --json resolve gw")
	w.run(0, "pravo fleet -C model --json explain gw FirewallRule[a]")
	w.run(2, "pravo fleet -C model --json plan --detailed-exitcode")
	w.run(0, "pravo fleet -C model --json apply --auto-approve")
	w.wantConfig("firewall", "'8001'", "'8002'")
	w.run(0, "pravo fleet -C model --json plan --detailed-exitcode --host gw")

	w.writeFleet("a=8003")
	w.bind(`guard: {checks: [["false"]]}`)
	w.run(1, "pravo fleet -C model --json apply --auto-approve --canary 1")
	w.wantConfig("firewall", "'8001'", "'8002'", "!'8003'")
	w.run(0, "pravo fleet -C model --json status")
	w.bind()
	w.run(0, "pravo fleet -C model --json apply --auto-approve --select role=gateway")
	w.wantConfig("firewall", "!'8001'", "!'8002'", "'8003'")
	w.run(0, "pravo fleet -C model --json import gw")
	w.writeFleet("a=no-port")
	w.run(6, "pravo fleet -C model --json validate")
}

func tourEnvironments(w *world) {
	w.boot()
	w.bind()
	w.found()
	w.vars["BOB"] = decode[struct{ Token string }](w.t, w.run(0, "pravo env --json member add bob --role developer")).Token
	w.run(0, "pravo env --json create staging")
	w.run(0, "pravo env --json bind --env staging --bindings bindings.yaml")
	w.writeFleet("a=8001")
	w.keepOffTelnet("work/model/base/telnet.yaml", fleetRemoval)
	w.run(0, "pravo env --json push --env staging --dir model -m tour --dry-run")
	w.run(0, "pravo env --json push --env staging --dir model -m tour")
	w.run(2, "pravo fleet --json plan --env staging --detailed-exitcode")
	w.run(0, "pravo fleet --json apply --env staging --auto-approve")
	w.wantConfig("firewall", "'8001'")
	w.run(0, "pravo fleet --json status --env staging")

	w.run(2, "pravo env --json merge --from staging -m tour")
	w.run(0, "pravo env --json requests 1")
	w.run(1, "pravo env --json approve 1")
	w.run(0, "pravo env --json approve 1 --token $BOB")
	w.run(3, "pravo env --json undo --env staging --if-head "+strings.Repeat("0", 40))
	for _, line := range []string{
		"undo --env staging", "redo --env staging", "list", "requests --all", "member list", "audit", "export",
	} {
		w.run(0, "pravo env --json "+line)
	}
	w.writeFleet("a=no-port")
	w.run(6, "pravo env --json push --env staging --dir model -m tour")
}

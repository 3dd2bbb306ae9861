//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (w *world) applyRoot() {
	w.write("work/main.cue", cueRoot)
	w.run(0, "pravo init --offline")
	w.run(0, "pravo apply --auto-approve --actor ada --reason frozen")
}

// stateSample is a root with its generated definitions, and its state.
// The record nas is marked as drifted, and banner as gone.
var stateSample = sample{
	write: func(w *world) {
		w.applyRoot()
		w.replace("router/etc/config/dhcp", "02:00:00:00:00:30", "02:00:00:00:00:31")
		w.remove("router/etc/banner")
		w.run(2, "pravo drift")
	},
	uses: map[string]func(*world){
		"read and moved": func(w *world) {
			for _, line := range []string{"list", "show guest", "graph", "log"} {
				w.show("pravo state " + line + " --json")
			}
			w.show("pravo output --json")
			if strings.Contains(w.run(0, "pravo state show guest"), "not a real key") {
				w.t.Fatal("the key is no longer masked")
			}
			w.write("work/dump.json", w.show("pravo state pull"))
			w.remove("work/pravo.state")
			w.run(0, "pravo state push dump.json")
			w.noteValues("the state, stored again", w.run(0, "pravo state pull"), "created", "updated_at", "txn", "generation", "etag")
		},
		"applied and destroyed": func(w *world) {
			w.boot()
			w.keepOffTelnet("work/telnet.cue", cueRemoval)
			plan := w.run(2, "pravo plan --json --refresh=false --detailed-exitcode")
			w.want(summary(w, plan), "add 2, change 1, destroy 0") // banner and telnet, and nas
			w.run(0, "pravo apply --auto-approve")
			w.wantConfig("dhcp", "02:00:00:00:00:30")
			w.run(0, "pravo plan --refresh=all --detailed-exitcode")
			w.run(0, "pravo destroy --auto-approve")
			w.wantConfig("firewall", "!'8080'")
			w.wantConfig("wireless", "!not a real key")
		},
	},
}

func summary(w *world, plan string) string {
	s := decode[struct {
		Summary struct{ Add, Change, Destroy int }
	}](w.t, plan).Summary
	return fmt.Sprintf("add %d, change %d, destroy %d", s.Add, s.Change, s.Destroy)
}

// stateWindowSample is a state with its locks and its window, cut short while a guarded apply ran its checks.
var stateWindowSample = sample{
	write: func(w *world) {
		w.applyRoot()
		must(w.t, w.router.WriteFile("/sandbox/cut", cutScript, 0o755))
		w.write("work/check.cue", "package home\n$router: $guard: checks: [[\"../router/sandbox/cut\"]]\n")
		w.run(0, "pravo apply --auto-approve -t port=9090")
		w.remove("cut/work/check.cue")
		w.only("cut/work/pravo.state/windows/*.json")
	},
	uses: map[string]func(*world){"settled": func(w *world) {
		must(w.t, w.router.Reboot())
		w.boot()
		w.want(w.show("pravo state pull"), "9090")
		locks := decode[[]struct{ Addr string }](w.t, w.show("pravo state locks --json", "stale"))
		unlock := w.command("pravo state unlock")
		for _, lock := range locks {
			unlock.Args = append(unlock.Args, lock.Addr)
		}
		must(w.t, unlock.Run())
		// Only the stored window says what the record was.
		w.run(0, "pravo plan --refresh=false")
		w.want(w.run(0, "pravo state show web"), "8080")
		w.run(0, "pravo plan --refresh=all --detailed-exitcode")
	}},
}

// planSample has two plans that update web, create mail and delete banner. A plan is for one version
// of its providers, so "builtin" is stale in a later release. "own" names the provider by $path, which has no version.
var planSample = sample{
	write: func(w *world) {
		w.applyRoot()
		w.replace("work/main.cue", `banner: $router.#Resource.uapi_file & {path: "/etc/banner", content: "welcome\n"}`,
			`mail: $router.#Resource.uapi_firewall_rule & {id: "mail", target: "ACCEPT", `+
				`match: {src_zone: "wan", proto: ["tcp"], dest_port: ["2525"]}}`)
		w.run(0, "pravo plan --out builtin -t port=9090 --actor ada --reason frozen")
		w.write("work/own.cue", "package home\n$router: $path: \"provider\"\n")
		w.linkProvider()
		w.run(0, "pravo plan --out own -t port=9090 --actor ada --reason frozen")
		w.remove("work/provider")
	},
	uses: map[string]func(*world){
		"applied in parts": func(w *world) {
			w.boot()
			w.linkProvider()
			w.show("pravo show own --json")
			w.run(0, "pravo apply own --only mail")
			w.wantConfig("firewall", "'2525'", "'8080'")
			w.noteValues("the plan, stored again", w.want(w.read("work/own"), `"applied":true`), "apply_txn", "prior_generation")
			w.run(0, "pravo apply own")
			w.wantConfig("firewall", "'2525'", "'9090'")
			w.run(0, "pravo plan --refresh=all --detailed-exitcode -t port=9090")
		},
		"stale after a change of the state": func(w *world) {
			w.boot()
			w.linkProvider()
			w.run(0, "pravo apply --auto-approve -t port=7070")
			w.run(3, "pravo apply own")
		},
		"held to its provider's version": func(w *world) {
			w.boot()
			w.remove("work/own.cue")
			plan := w.show("pravo show builtin --json")
			version := strings.Fields(w.run(0, "terraform-provider-uapi --version"))[1]
			out, err := w.command("pravo apply builtin --json").Output()
			if strings.Contains(plan, `"`+version+`"`) {
				must(w.t, err)
			} else {
				w.want(string(out), `"code":3`, "a provider's version has changed")
			}
		},
	},
}

func (w *world) linkProvider() {
	must(w.t, os.Symlink(filepath.Join(w.host.bin, "terraform-provider-uapi"), w.path("work/provider")))
}

// fleetSample is a host that has the rules a and b from the fleet, and had the rule mine before that. A change of a was
// then rolled back, and b was edited on the router.
var fleetSample = sample{
	write: func(w *world) {
		w.call(200, "POST /firewall/rules", rule("mine"))
		w.bind()
		w.writeFleet("a=8001", "b=8002", "mine=81")
		w.commitFleet()
		w.run(0, "pravo fleet -C model apply --auto-approve")
		w.run(0, "pravo fleet -C model plan")
		w.writeFleet("a=8003", "b=8002", "mine=81")
		w.commitFleet()
		w.bind(`guard: {checks: [["false"]]}`)
		w.run(1, "pravo fleet -C model apply --auto-approve")
		w.replace("router/etc/config/firewall", "'8002'", "'8004'")
		w.run(0, "pravo fleet -C model plan")
	},
	uses: map[string]func(*world){
		"still held": func(w *world) {
			w.want(w.show("pravo fleet -C model status --json"), "rolled_back", "FirewallRule[a]")
			w.boot()
			w.bind()
			_, stop := w.start("pravo fleet -C model reconcile --mode enforce --interval 1h", `gw: held`)
			stop()
			w.wantConfig("firewall", "'8001'", "!'8003'")
			w.noteValues("the status, stored again", w.run(0, "pravo fleet -C model status --json"), "checked_at")
		},
		"deletes only what it made": func(w *world) {
			w.boot()
			w.bind()
			w.writeFleet("a=8001")
			w.run(0, "pravo fleet -C model apply --auto-approve")
			w.wantConfig("firewall", "rule 'a'", "!rule 'b'", "rule 'mine'")
			w.run(0, "pravo fleet -C model plan --detailed-exitcode")
		},
	},
}

// terraformSample also has an anonymous section that was imported, which the provider knows by its private data.
var terraformSample = sample{
	write: func(w *world) {
		w.write("router/etc/config/dhcp", w.read("router/etc/config/dhcp")+"\n"+anonymousHost("30"))
		w.configureTofu(terraformResources)
		w.run(0, "tofu apply -auto-approve")
		w.configureTofu(terraformResources + importedHost)
		w.run(0, "tofu import uapi_dhcp_host.found @host[-1]")
		w.remove("work/terraform.tfstate.backup")
	},
	uses: map[string]func(*world){
		"refreshed and destroyed": func(w *world) {
			w.boot()
			w.configureTofu(terraformResources + importedHost)
			w.run(0, "tofu apply -refresh-only -auto-approve")
			w.noteValues("the state, stored again", w.read("work/terraform.tfstate"), "serial", "terraform_version", "version", "etag")
			w.run(0, "tofu plan -detailed-exitcode -exclude uapi_dhcp_host.found")

			// The section's id shifts, and only what was stored can find it.
			w.replace("router/etc/config/dhcp", anonymousHost("30"), anonymousHost("29")+anonymousHost("30"))
			w.run(0, "tofu apply -auto-approve")
			w.wantConfig("dhcp", anonymousHost("29"), "!"+anonymousHost("30"), "192.168.1.30")
			w.run(0, "tofu destroy -auto-approve")
			w.wantConfig("firewall", "!'8080'", "'2525'")
			w.wantConfig("system", "'managed'", "!'kept'")
			w.wantConfig("dhcp", "192.168.1.30")
		},
	},
}

const importedHost = `resource "uapi_dhcp_host" "found" {
  macs = ["02:00:00:00:00:30"]
  ip   = "192.168.1.30"
}
`

func anonymousHost(n string) string {
	return "config host\n\toption mac '02:00:00:00:00:" + n + "'\n\toption ip '192.168.1." + n + "'\n"
}

// environmentsSample is a store in bbolt; test/env/testdata/stored has one in PostgreSQL. prod had a=8001, and then a=8002
// b=8003, which was applied. Its branch staging had a=8004 when bob proposed it, and has an undone change.
var environmentsSample = sample{
	write: func(w *world) {
		w.found()
		w.bind()
		w.run(0, "pravo env bind --bindings bindings.yaml")
		w.write("work/model/settings.yaml", "parallel: 2\n")
		w.write("work/model/policy/few.cue", "summary: add: <5\n")
		push := func(env string, rules ...string) {
			w.writeFleet(rules...)
			w.run(0, "pravo env push --delete --dir model -m edit --env "+env)
		}
		push("prod", "a=8001")
		push("prod", "a=8002", "b=8003")
		w.run(0, "pravo fleet apply --env prod --auto-approve")

		w.vars["BOB"] = w.run(0, "pravo env member add bob --role developer")
		w.vars["CAT"] = w.run(0, "pravo env member add cat --role developer --domain other")
		w.vars["DAN"] = w.run(0, "pravo env member add dan --role analyst")
		w.run(0, "pravo env create staging --inherit-connections --token $BOB")
		push("staging", "a=8004")
		w.run(2, "pravo env merge --delete --from staging -m wanted --token $BOB")
		push("staging", "a=8005")
		w.run(2, "pravo env merge --from staging -m unwanted --token $BOB")
		w.run(0, "pravo env reject 2")
		w.run(0, "pravo env undo --env staging")
		w.remove("work/model")
	},
	uses: map[string]func(*world){"read and carried on": func(w *world) {
		w.boot()
		w.serve()
		for _, line := range []string{
			"list", "requests --all", "requests 1", "member list", "audit", "export", "export --env staging",
		} {
			w.show("pravo env --json " + line)
		}
		w.show("pravo fleet --json status --env prod")
		w.run(0, "pravo fleet plan --env prod --detailed-exitcode")
		w.run(2, "pravo fleet plan --env staging --detailed-exitcode --token $BOB")

		w.run(1, "pravo fleet apply --env staging --auto-approve --token $BOB")
		w.run(1, "pravo env export --json --env staging --token $DAN")
		for _, member := range []string{"$BOB", "$CAT", "$DAN"} {
			w.run(1, "pravo env approve 1 --token "+member)
		}
		w.run(0, "pravo env approve 1")
		w.run(0, "pravo fleet apply --env prod --auto-approve")
		w.wantConfig("firewall", "'8004'", "!'8003'")

		w.run(0, "pravo env redo --env staging")
		w.run(0, "pravo env export --env staging --dir redone")
		w.want(w.run(0, "grep -r 8005 redone"), "8005")
		w.want(w.run(2, "pravo env undo --json"), `"3"`)
		w.run(0, "pravo env approve 3 --token $BOB")
		w.noteValues("prod after an undo", w.run(0, "pravo env export --json"))

		// The stored policy still judges.
		w.writeFleet("c=1", "d=2", "e=3", "f=4", "g=5")
		w.run(0, "cp -r redone/policy model")
		w.run(0, "pravo env push --env staging --dir model -m many")
		w.run(5, "pravo fleet plan --env staging")
	}},
}

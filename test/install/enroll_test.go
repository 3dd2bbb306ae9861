//go:build e2e

package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const (
	importedLayer = "hosts/gw/imported/layer.yaml"
	wanPassword   = "correct-horse"
	pppoe         = "\nconfig interface 'dsl'\n\toption proto 'pppoe'\n\toption device 'eth9'\n\toption username 'u'\n" +
		"\toption password '" + wanPassword + "'\n"
	roleLayer = `{datum: v1alpha1, type: Layer, name: ap, precedence: 30, match: {labels: {role: ap}}}
---
{datum: v1alpha1, type: FirewallRule, name: metrics, desired: {name: metrics, target: ACCEPT, match: {src_zone: lan}}}
`
)

func TestE2EEnrollEndsWithAnEmptyPlanAndAgainMends(t *testing.T) {
	e := newEnroller(t)
	e.AppendTo("network", pppoe)
	e.secrets = append(e.secrets, wanPassword)
	config := e.Files()
	out := e.enroll(0, "gw", "--ssh", "router", "--label", "site=north, upper", "--expires-in", "90d", "-vv")
	check.Contains(t, out, "installed uapi "+version, "imported.network.dsl.password",
		"gw is enrolled, and is reached at https://127.0.0.1:", "Its plan is empty.")
	e.wantEmptyPlan()
	check.Equal(t, "logins", e.SSH.Logins(), 1)
	check.Contains(t, e.fleet.Read("hosts/gw/host.yaml"), "site: north, upper")
	check.Contains(t, e.File("uapi"), "option lifetime '7776000'")
	check.Contains(t, e.Read("/etc/uapi/ledger"), `"host":"gw"`)
	config["apply-confirm"] = e.Files()["apply-confirm"]
	e.WantFiles(config)
	e.WantReloads()

	// The token stays out of git, and out of other users' sight.
	info, err := os.Stat(filepath.Join(e.fleet.Dir, bindingsFile))
	check.Must(t, err)
	check.Equal(t, "mode", info.Mode(), fs.FileMode(0o600))
	e.git("init", "-q")
	e.git("add", "-A")
	check.Equal(t, "git's files", strings.Fields(e.git("ls-files")), []string{".gitignore", "hosts/gw/host.yaml", importedLayer})
	check.Lacks(t, e.fleet.Read(importedLayer), wanPassword)

	first := e.bindings()
	e.pravo(0, "token", "rotate")
	check.Equal(t, "the same token", e.bindings() == first, false)

	// Drift counts from the enrolment.
	firewall := e.File("firewall")
	e.AppendTo("firewall", "\nconfig rule 'by_hand'\n\toption target 'ACCEPT'\n")
	check.Contains(t, e.pravo(2, "drift", "--detailed-exitcode"), "by_hand")
	e.Write("/etc/config/firewall", firewall)

	e.fleet.Put(bindingsFile, "# mine\n"+e.bindings()+"  guard: {timeout: 120} # slow\n")
	bindings := e.bindings()
	check.Contains(t, e.enroll(0, "gw", "--ssh", "router", "--label", "site=south"), "gw lacks nothing", "edit hosts/gw/host.yaml")
	check.Equal(t, "the bindings", e.bindings(), bindings)

	edited := strings.Replace(e.fleet.Read(importedLayer), "username: u", "username: edited", 1)
	e.fleet.Put(importedLayer, edited)
	e.remove("hosts/gw/host.yaml")
	e.pretendVersion("3.9.0-r1")
	e.Sh("uapi token create --name theirs --scope '*:ro'; uapi token revoke $(uapi token list | grep ^pravo | cut -f1)")
	out = e.enroll(0, "gw", "--ssh", "router", "--via", "ssh", "--expires-in", "1h")
	check.Contains(t, out, "upgraded uapi from 3.9.0-r1", "made the token", "wrote hosts/gw/host.yaml",
		"reached at ssh://router. Its plan has 1 change")
	check.Contains(t, e.bindings(), "# mine\n", "guard: {timeout: 120} # slow\n", "via: ssh://router")
	check.Equal(t, "the layer", e.fleet.Read(importedLayer), edited)
	check.Lacks(t, e.File("network"), "edited")

	// Its binding now has the address. Its layer has become one that many hosts could share.
	e.Sh("uapi token revoke theirs; sed -i \"s/expires_at .*/expires_at '1'/\" /etc/config/uapi")
	e.remove("hosts/gw/imported")
	e.remove(".pravo")
	e.fleet.Put("all/layer.yaml", strings.Replace(edited, "labels:\n    datum/host: gw", "missing: [spare]", 1))
	check.Contains(t, e.enroll(0, "gw"), "revoked the earlier token", "Its plan has 1 change")
	check.Equal(t, "a second import", e.fleet.Read(importedLayer), "")
	e.wantOneToken()

	e.git("add", "-f", bindingsFile)
	e.git("commit", "-qm", "a slip")
	check.Contains(t, e.pravo(1, "plan"), "is in git, so it is not read")
	check.Contains(t, e.enroll(1, "gw"), "is in git, so no token is written")
	byPath := filepath.Join(e.fleet.Dir, bindingsFile)
	check.Contains(t, e.pravo(0, "token", "rotate", "--bindings", byPath), "would get its new tokens too", "1 rotated")
}

func TestE2EAKilledEnrolmentIsCompletedByTheNext(t *testing.T) {
	e := newEnroller(t)
	hub := rig.StartedHub(t)
	args := []string{"gw", "--ssh", "router", "--hub", hub.Dir, "--operator", "ada"}
	e.killAfter("/tmp/uapi-install", args...)
	joined := e.Read("/etc/uapi/hub.json")
	check.Contains(t, joined, hub.Listen)
	for range 2 {
		e.killAfter("'create'", args...)
		e.wantOneToken()
	}
	check.Equal(t, "the bindings", e.bindings(), "")
	out := e.enroll(0, args...)
	check.Contains(t, out, "reached at hub://"+hub.Listen+"/gw")
	check.Lacks(t, out, "joined")
	check.Contains(t, e.bindings(), "hub://ada:")
	e.wantOneToken()
	e.wantEmptyPlan()

	// These are the files as a kill between the Host and its layer leaves them.
	e.remove("hosts/gw/imported")
	e.remove(".pravo")
	e.Remove("/etc/uapi/ledger")
	check.Contains(t, e.enroll(0, "gw", "--ssh", "router"), "wrote "+importedLayer, "wrote the router's ledger", "at hub://")
	check.Equal(t, "its membership", e.Read("/etc/uapi/hub.json"), joined)

	e.Sh("uapi leave")
	hub.Await("gw", "offline")
	check.Contains(t, e.enroll(0, args...), "joined the hub")
	e.wantEmptyPlan()
}

func TestE2EANameAndARouterChangeHandsOnlyOnRequest(t *testing.T) {
	e := newEnroller(t)
	spare := e.another("spare")
	hub := rig.StartedHub(t)
	e.enroll(0, "gw", "--ssh", "router", "--hub", hub.Dir)
	e.refusedOn(spare, "is for another certificate", "gw", "--ssh", "spare")
	e.refusedOn(e.Stock, `ledger says that it is host "gw"`, "ap", "--ssh", "router")
	e.refusedOn(e.Stock, "spells host GW as gw", "GW", "--ssh", "router")
	ledger := e.Read("/etc/uapi/ledger")
	e.Remove("/etc/uapi/ledger")
	e.refusedOn(e.Stock, "has the certificate of host gw", "ap", "--ssh", "router")

	elsewhere := []string{"-C", t.TempDir(), "--hub", hub.Dir}
	e.refusedOn(spare, "another router has the name gw at the hub", append(elsewhere, "gw", "--ssh", "spare")...)
	e.refusedOn(e.Stock, "can have only one", append(elsewhere, "ap", "--ssh", "router")...)
	e.Write("/etc/uapi/ledger", ledger)
	e.wantEmptyPlan()

	layer := e.fleet.Read(importedLayer)
	spare.Write("/etc/config/system", "config system\n\toption hostname 'spare'\n")
	out := e.enroll(0, "gw", "--ssh", "spare", "--hub", hub.Dir, "--take-over")
	check.Contains(t, out, "joined the hub", "Its plan has")
	check.Equal(t, "the layer", e.fleet.Read(importedLayer), layer)
	check.Contains(t, e.bindings(), spare.Sh("uapi fingerprint"))

	// The router that was replaced becomes another host.
	check.Contains(t, e.enroll(0, "ap", "--ssh", "router", "--take-over"), "Its plan is empty")
	check.Contains(t, e.Read("/etc/uapi/ledger"), `"host":"ap"`)
	check.Contains(t, e.enroll(1, "ap2", "--ssh", "router", "--take-over"), "the binding of host ap leads there too")
	e.pravo(0, "plan", "--host", "ap", "--detailed-exitcode")
}

func TestE2EAWayIsRecordedOnlyOnceItIsProved(t *testing.T) {
	e := newEnroller(t)
	// The operator types the key's passphrase, which no later command could.
	check.Exits(t, 0, exec.Command("ssh-keygen", "-p", "-P", "", "-N", "open sesame", "-f", e.user.Path("key")))
	e.Write("/sandbox/askpass", "#!/bin/sh\necho open sesame\n")
	e.env = []string{"SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=" + e.Path("/sandbox/askpass")}
	check.Contains(t, e.enroll(1, "gw", "--ssh", "router", "--via", "ssh"), "installed uapi", "without asking")
	check.Equal(t, "tokens and bindings", e.Sh("uapi token list")+e.bindings(), "")
	e.enroll(0, "gw", "--ssh", "router")

	// With another certificate on the disk than it serves, the router joins, and then fails the proof.
	first, second := rig.StartedHub(t), rig.StartedHub(t)
	failProof := func(hub *rig.Hub) {
		t.Helper()
		bindings, membership := e.bindings(), e.Read("/etc/uapi/hub.json")
		e.Sh("cd /etc/uapi; mv cert.pem key.pem /tmp")
		out := e.enroll(1, "gw", "--ssh", "router", "--hub", hub.Dir, "--take-over")
		e.Sh("mv /tmp/*.pem /etc/uapi")
		check.Contains(t, out, "does not match the pinned fingerprint", "The join was taken back")
		check.Equal(t, "the bindings", e.bindings(), bindings)
		check.Equal(t, "its membership", e.Read("/etc/uapi/hub.json"), membership)
		check.Equal(t, "the hub's listing", hub.Listing("gw"), rig.Listing{})
	}
	failProof(first)
	e.wantEmptyPlan()

	// A hub on another machine gives an invitation and a via.
	invitation := first.Run("invite", "gw")
	viaFile := filepath.Join(t.TempDir(), "via")
	remote := []string{"gw", "--ssh", "router", "--via-file", viaFile}
	check.Must(t, os.WriteFile(viaFile, []byte(first.Run("via", "gw", "--operator", "gone")), 0o600))
	first.Run("revoke", "--operator", "gone")
	e.refusedOn(e.Stock, "the hub does not know this via", append(remote, "--join", invitation)...)
	check.Must(t, os.WriteFile(viaFile, []byte(first.Run("via", "gw")+"\n"), 0o600))
	e.refusedOn(e.Stock, "give it an invitation", remote...)
	check.Contains(t, e.enroll(0, append(remote, "--join", invitation)...), "joined the hub")
	check.Contains(t, e.enroll(0, append(remote, "--join", invitation)...), "lacks nothing")

	failProof(second)
	first.Await("gw", "online")
	e.wantEmptyPlan()
	e.wantOneToken()
}

func TestE2EASheetOfRoutersIsEnrolledPastAFailure(t *testing.T) {
	e := newEnroller(t)
	// Its API does not listen at the address of its SSH.
	second := e.another("second")
	second.SSH.Stop()
	second.SSH.Address = strings.Replace(second.SSH.Address, "127.0.0.1", "127.0.0.2", 1)
	second.SSH.Listen()
	e.user.Know("second", second.SSH)
	third := e.another("third")
	third.SSH.Stop()
	e.fleet.Put("roles/ap/layer.yaml", roleLayer)
	const sheet = "\ufeffRouters;;\r\n\r\nName; SSH ;Role\r\ngone;third;ap\r\ngw;router;\r\n;;\r\nap-1 ;root@second;ap\r\n"

	e.fleet.Put("list.csv", sheet+"ap-2;Router;ap\r\n")
	e.refusedOn(e.Stock, "row 8: the address ssh://router is in row 5 too", "--csv", "list.csv")
	e.fleet.Put("list.csv", sheet+"ap-2;;ap\r\n")
	e.refusedOn(e.Stock, "row 8: ap-2 needs an SSH address", "--csv", "list.csv")
	check.Equal(t, "logins", e.SSH.Logins(), 0)

	e.fleet.Put("list.csv", sheet)
	out := e.enroll(1, "--csv", "list.csv", "--parallel", "2", "--label", "isp=alder")
	check.Lines(t, out,
		"^Enrolling 3 hosts", `^gone +- +- +- +offline$`, `^gw +https://\S+ +`+version+` +0 +enrolled$`,
		"^ap-1 +ssh://second ", "ap-1: the import overrides", "^2 enrolled, 1 offline$", "1 of 3 hosts did not come through")
	check.Contains(t, e.fleet.Read("hosts/ap-1/host.yaml"), "labels:\n  isp: alder\n  role: ap\n")
	check.Contains(t, e.pravo(0, "validate"), "Valid: 2 hosts, 3 layers.")
	e.wantEmptyPlan()

	third.SSH.Listen()
	type result struct {
		Host, Outcome string
		Pending       int
	}
	answer := rig.Answer{T: t, Body: e.enroll(0, "--csv", "list.csv", "--json", "--no-import")}
	check.Equal(t, "results", rig.Decode[struct{ Hosts []result }](answer).Hosts,
		[]result{{"gone", "enrolled", 1}, {"gw", "unchanged", 0}, {"ap-1", "unchanged", 0}})
}

func TestE2ESlipsAreRefusedBeforeAnyLogin(t *testing.T) {
	e := newEnroller(t)
	hub := rig.StartedHub(t)
	invitation := hub.Run("invite", "gw")
	via := hub.Run("via", "gw")
	hub.Kill()
	e.secrets = append(e.secrets, boundSecret.FindStringSubmatch(via)[1])
	e.fleet.Put("wide.csv", "\xff\xfen\x00")
	e.fleet.Put("hosts/taken/host.yaml", "# later\n")
	e.fleet.Put(".broken.yaml", "gw: [")
	e.fleet.Put(".variable.yaml", "gw: {endpoint: 'https://gw', token_env: UNSET}")
	for args, want := range map[string]string{
		"":                                          "either the host's name, or --csv",
		"gw":                                        "needs an SSH address",
		"../gw --ssh router":                        "a host's name has",
		"taken --ssh router":                        "is in the way",
		"--csv wide.csv":                            "it is UTF-16",
		"--csv wide.csv --ssh router":               "are for one router",
		"gw --ssh router --label ap":                "a label is key=value",
		"gw --ssh router --via jump":                "direct or ssh",
		"gw --ssh router --via " + via:              "give it with --via-file",
		"gw --ssh router --via-file " + via:         "not the via itself",
		"gw --ssh router --hub " + via:              "give it with --via-file",
		"gw --ssh router --join " + invitation:      "needs --via-file",
		"gw --ssh router --hub " + hub.Dir:          "the hub is not running",
		"gw --ssh router --operator ada":            "needs --hub",
		"gw --ssh router --expires-in soon":         "--expires-in",
		"gw --ssh router --feed hosts":              "is not a feed",
		"gw --ssh router --bindings b.yaml":         "begin its name with a dot",
		"gw --ssh router --bindings .no/b.yaml":     "cannot be written",
		"gw --ssh router --bindings .variable.yaml": "a variable that is not set",
	} {
		check.Contains(t, e.enroll(1, strings.Fields(args)...), want)
	}
	check.Contains(t, e.enroll(6, "gw", "--ssh", "router", "--bindings", ".broken.yaml"), ".broken.yaml:1")
	e.fleet.Put("typo.yaml", "{datum: v1alpha1, type: Hots, name: x}")
	check.Contains(t, e.enroll(6, "gw", "--ssh", "router"), "typo.yaml:1")
	check.Equal(t, "logins", e.SSH.Logins(), 0)
}

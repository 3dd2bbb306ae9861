package test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

func ruleFiles(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "base/FirewallRule."+name+".yaml")
	}
	return paths
}

func (m *team) commit(id string) *object.Commit {
	m.t.Helper()
	repo, err := git.PlainOpen(m.data + "/git/acme.git")
	must(m.t, err)
	c, err := repo.CommitObject(plumbing.NewHash(id))
	must(m.t, err)
	return c
}

func mergesByIdentity(m *team) {
	t := m.t
	m.push("prod", "both=1", "alike=1", "theirs=1", "ours=1", "gone=1")
	m.do(0, "env create staging")
	m.push("staging", "both=2", "alike=2", "theirs=2", "ours=1")
	m.push("staging", "both=2", "alike=2", "theirs=2", "ours=1", "new=2")
	before := m.push("prod", "both=3", "alike=2", "theirs=1", "ours=3", "gone=1").Head

	_, body, _ := m.send("GET", "/api/v1/orgs/acme/environments/prod/merge-preview?from=staging&dry_run=false&message=x", "", "Authorization", "Bearer "+m.tokens["ada"])
	preview := decode[changeResult](answer{t: t, body: body})
	equal(t, "a dry run", m.change(0, "merge --from staging --dry-run"), preview)
	equal(t, "head after previews", m.listed("prod").Head, before)
	equal(t, "report", [][]string{preview.Report.Added, preview.Report.Changed, preview.Report.Removed, preview.Report.Conflicts},
		[][]string{ruleFiles("new"), ruleFiles("both", "theirs"), nil, ruleFiles("both")})

	equal(t, "kept", preview.Report.Kept, ruleFiles("gone", "ours"))
	merged := m.change(0, "merge --from staging -m promote")
	equal(t, "report", merged.Report, preview.Report)
	equal(t, "prod", m.ports("prod"), "alike=2 both=2 gone=1 new=2 ours=3 theirs=2")
	equal(t, "parents of a squashed commit", fmt.Sprint(m.commit(merged.Head).ParentHashes), "["+before+"]")
	equal(t, "a second merge", m.change(0, "merge --from staging -m again").Status, "unchanged")

	// What was merged is common from then on.
	m.push("staging", "both=4", "alike=2", "theirs=2", "ours=1", "new=2")
	again := m.change(0, "merge --from staging --delete -m again").Report
	equal(t, "report", [][]string{again.Changed, again.Removed, again.Conflicts}, [][]string{ruleFiles("both"), ruleFiles("gone"), nil})

	// So is an undo of it a change.
	m.do(0, "env undo --env staging")
	equal(t, "changed", m.change(0, "merge --from staging -m back").Report.Changed, ruleFiles("both"))
	m.do(0, "env redo --env staging")
	equal(t, "changed by a redo", m.change(0, "merge --from staging --dry-run").Report.Changed, ruleFiles("both"))
	m.do(0, "env undo --env staging")
	m.push("staging", "both=4", "alike=2", "theirs=2", "ours=1", "new=2")
	equal(t, "conflicts", m.change(0, "merge --from staging -m forth").Report.Conflicts, nil)
	contains(t, m.ports("prod"), "both=4 new=2 ours=3")

	// A layer that moves takes along what only the target has.
	m.push("prod", "both=4", "hotfix=5")
	m.rules("both=4")
	must(t, os.Rename(m.dir+"/model/base", m.dir+"/model/common"))
	m.do(0, "env push --env staging --dir model -m move")
	m.do(0, "env merge --from staging -m move")
	equal(t, "files", slices.Sorted(maps.Keys(m.model("prod"))), []string{"common/FirewallRule.both.yaml", "common/FirewallRule.hotfix.yaml", "common/layer.yaml", "hosts/gw/host.yaml"})

	// Each side is valid, but the two together are not.
	m.put("model/common/file.yaml", documents("type: File\nname: f\nrequires: ['FirewallRule[both]']\ndesired: {path: /f, content: x}"))
	m.do(0, "env push --env staging --dir model -m file")
	must(t, os.Remove(m.dir+"/model/common/file.yaml"))
	m.put("model/common/all.yaml", documents("type: Layer\nname: base"))
	head, files := m.change(0, "push --dir model -m empty").Head, m.model("prod")
	contains(t, m.do(6, "env merge --from staging -m broken"), "requires names FirewallRule[both]")
	equal(t, "prod", m.model("prod"), files)
	equal(t, "head", m.listed("prod").Head, head)
}

func undoesAndRedoes(m *team) {
	t := m.t
	m.push("prod", "a=1")
	m.do(0, "env create lab")
	want := func(ports string, undo, redo bool) {
		t.Helper()
		e := m.listed("lab")
		equal(t, "lab", fmt.Sprint(m.ports("lab"), e.CanUndo, e.CanRedo, e.Drifted), fmt.Sprint(ports, undo, redo, false))
	}
	want("a=1", false, false)
	m.push("lab", "a=2")
	undone := m.push("lab", "a=3").Head
	m.do(0, "env undo --env lab")
	want("a=2", true, true)
	m.do(0, "env undo --env lab")
	want("a=1", false, true)
	contains(t, m.do(1, "env undo --env lab"), "nothing to undo")
	m.do(0, "env redo --env lab")
	want("a=2", true, true)
	m.do(0, "env deploy --env prod --ref lab")
	equal(t, "prod", m.ports("prod"), "a=2")

	kept, err := m.commit(undone).IsAncestor(m.commit(m.push("lab", "a=4").Head))
	must(t, err)
	equal(t, "the undone commit is on the branch", kept, true)
	contains(t, m.do(1, "env redo --env lab"), "nothing to redo")
	m.do(3, "env undo --env lab --if-head", undone)
	m.do(0, "env undo --env lab --if-head", m.listed("lab").Head[:12])
	want("a=2", true, true)
	m.do(1, "env deploy --env lab --ref", undone[:2])
	m.do(0, "env deploy --env lab --ref", undone[:10])
	want("a=3", true, false)

	m.do(0, "env delete lab")
	m.do(0, "env create lab")
	want("a=2", false, false)
	wantLines(t, m.do(0, "env audit"), `ada +lab +undo`, `ada +prod +deploy +\w{40} Deploy lab`, `ada +lab +delete`)
}

func mendsDrift(m *team) {
	t, repo := m.t, m.data+"/git/acme.git"
	m.push("prod", "a=1")
	m.do(0, "env create lab")
	// A crash after the store's commit leaves the branch behind. A power cut may lose the objects too.
	for _, lost := range []string{"/refs", "", "all"} {
		m.push("lab", "a=1")
		saved := t.TempDir()
		must(t, os.CopyFS(saved, os.DirFS(repo)))
		m.push("lab", "a=2", "b="+strconv.Itoa(1+len(lost)))
		kill(t, m.server)
		if lost == "all" {
			must(t, os.RemoveAll(repo))
		} else {
			must(t, errors.Join(os.RemoveAll(repo+lost), os.CopyFS(repo+lost, os.DirFS(saved+lost))))
		}
		m.start()
		e, before := m.listed("lab"), m.ports("lab")
		equal(t, "drifted, can undo, can redo", []bool{e.Drifted, e.CanUndo, e.CanRedo}, []bool{true, false, false})
		contains(t, before, "a=2")
		m.push("lab", "a=3")
		equal(t, "drifted", m.listed("lab").Drifted, false)
		m.do(0, "env undo --env lab")
		equal(t, "lab", m.ports("lab"), before)
	}
	report := m.change(0, "merge --from lab -m unrelated").Report
	equal(t, "base", report.Base, nil)
	contains(t, report.Note, "nothing was compared")
	equal(t, "prod", m.ports("prod"), m.ports("lab"))
}

func refusesBadInput(m *team) {
	t := m.t
	head := m.push("prod", "a=1").Head
	m.do(0, "env create lab")
	for words, cause := range map[string]string{
		"create Lab": "lower-case letter", "create x": "1 to 31", "create prod": "reserved", "create pg_x": "reserved", "create lab": "exists already",
		"create new --from nowhere": `no environment "nowhere"`, "delete prod": "cannot be deleted", "export --env nowhere --dir x": `no environment "nowhere"`,
		"merge --from nowhere -m x": `no environment "nowhere"`, "merge --from lab": "must not be blank", "merge --from prod -m x": "another environment",
		"deploy --ref nothing": "no ref nothing", "deploy --ref ../x": "not the name of a branch", "fetch": "no git remote", "approve 9": "no request",
		"member add x --role king": "a role is", "member add a/b --role analyst": "member's name", "member add ada --role analyst": "already", "member remove ada": "last org_admin",
		"list --org other": "for organisation acme", "list --token acme.WRONG": "wrong or revoked",
		"export --dir model": "not empty", "track lab": "lab has the branch", "undo --env=": "must name an environment",
	} {
		contains(t, m.do(1, "env "+words), cause)
	}
	// This address is not loopback, and yet would reach only the test's own server.
	contains(t, m.do(1, "env list --api", strings.Replace(m.url, "127.0.0.1", "0.0.0.0", 1)), "loopback only")
	contains(t, m.do(1, "env push --dir model -m", " \n"), "must not be blank")
	for text, cause := range map[string]string{
		"type: Nonsense\nname: x": "base/bad.yaml:2: there is no type",
		"type: File\nname: x\ndesired: {path: /x, source: ../../secret.key}":                   "inside the repository",
		"type: WirelessInterface\nname: x\ndesired: {device: radio0, key: written-out-marker}": "base/bad.yaml:4: WirelessInterface[x]: key is a secret",
	} {
		m.put("model/base/bad.yaml", documents(text))
		contains(t, m.do(6, "env push --dir model -m bad"), cause)
	}
	lacks(t, m.said.String(), "marker")
	m.put("docs/README.md", "Not a model.")
	contains(t, m.do(6, "env push --dir docs -m oops"), "no hosts and no layers")
	m.rules("a=2")
	must(t, os.Symlink("gw.yaml", m.dir+"/model/link.txt"))
	contains(t, m.do(6, "env push --dir model -m bad"), "link.txt is a link")
	for _, name := range []string{"../x", "/etc/x", "a/../../x", `a\\b`} {
		status, body, _ := m.send("POST", "/api/v1/orgs/acme/push", `{"message":"x","files":{"`+name+`":""}}`, "Authorization", "Bearer "+m.tokens["ada"])
		contains(t, fmt.Sprint(status, body), "422", "not a path inside the tree")
	}
	equal(t, "prod", m.ports("prod")+m.listed("prod").Head, "a=1"+head)
}

func givesEqualTrees(m *team) {
	t := m.t
	must(t, os.CopyFS(m.dir+"/example", os.DirFS("../examples/fleet")))
	m.put("example/policy/keep.cue", "changes: [...{action: !=\"delete\"}]\n")
	m.put("example/settings.yaml", "parallel: 4\ncanary: 2\n")
	m.do(0, "env create other")
	first := m.change(0, "push --dir example -m first").Head

	// The same model, as another person would have typed it.
	must(t, os.CopyFS(m.dir+"/retyped", os.DirFS(m.dir+"/example")))
	must(t, os.Rename(m.dir+"/retyped/hosts/north.yaml", m.dir+"/retyped/n.yml"))
	m.put("retyped/roles/ap/layer.yaml", "\ufeff# Access points\r\n"+strings.NewReplacer("\n", "\r\n", `["9100"]`, "9100", "src_zone: lan, proto: [tcp]", "proto: tcp, src_zone: 'lan'").Replace(m.read("example/roles/ap/layer.yaml")))
	m.put("retyped/settings.yaml", "{canary: 2, parallel: 4}")
	m.put("retyped/bindings.yaml", "gw: {endpoint: 'https://gw', token: marker}\n")
	contains(t, m.do(0, "env push --env other --dir retyped -m second"), "left out: bindings.yaml")
	equal(t, "trees", m.commit(m.listed("other").Head).TreeHash, m.commit(first).TreeHash)

	m.do(0, "env export --dir out")
	equal(t, "a push of the export", m.change(0, "push --dir out -m back").Status, "unchanged")
	contains(t, m.read("out/policy/keep.cue")+m.read("out/settings.yaml"), "delete", "canary: 2")
	for _, host := range []string{"ap-north-2", "gw-south"} {
		equal(t, "manifest", m.fleet(0, "resolve", host, "-C", "out"), m.fleet(0, "resolve", host, "-C", "example"))
	}
}

func pinsRequests(m *team) {
	t := m.t
	m.push("prod", "a=1")
	equal(t, "protected with one member", m.listed("prod").Protected, false)
	m.join("bob", "developer")
	contains(t, m.do(1, "env unprotect prod"), "two members")
	m.do(0, "env create staging")
	m.push("staging", "a=2")
	reviewed := m.change(2, "merge --from staging -m reviewed").Request
	equal(t, "the same, asked again", m.change(2, "merge --from staging -m reviewed").Request, reviewed)
	m.rules("a=1", "b=1")
	other := m.change(2, "push --dir model -m other").Request
	equal(t, "prod", m.ports("prod"), "a=1")

	m.push("staging", "a=666", "backdoor=22")
	equal(t, "requests", m.requests(), []listedRequest{{other, "requested"}, {reviewed, "requested"}})
	wantLines(t, m.as("bob", 0, "env requests "+reviewed), `^ +- +dest_port: \["1"\]`, `^ +\+ +dest_port: \["2"\]`)
	contains(t, m.do(1, "env approve "+reviewed), "your own")
	m.as("bob", 0, "env approve "+reviewed)
	equal(t, "prod", m.ports("prod"), "a=2")
	contains(t, m.as("bob", 1, "env approve "+reviewed), "applied already")

	equal(t, "requests", m.requests(), []listedRequest{{other, "stale"}})
	contains(t, m.as("bob", 3, "env approve "+other), "prod has moved")
	m.as("bob", 0, "env reject "+other)
	equal(t, "requests", m.requests(), nil)

	// Every way of changing it needs approval. Of two approvals at once, one is stale.
	var approvals []*exec.Cmd
	for _, words := range []string{"undo", "deploy --ref staging", "push --dir model -m anew"} {
		approvals = append(approvals, m.by("bob", "env approve "+m.change(2, words).Request))
	}
	equal(t, "prod", m.ports("prod"), "a=2")
	var codes []int
	for _, cmd := range approvals {
		must(t, cmd.Start())
	}
	for _, cmd := range approvals {
		_ = cmd.Wait() // the code is checked
		codes = append(codes, cmd.ProcessState.ExitCode())
	}
	equal(t, "exit codes", slices.Sorted(slices.Values(codes)), []int{0, 3, 3})

	m.do(0, "env protect staging")
	m.do(2, "env undo --env staging")
	contains(t, m.as("bob", 1, "env delete staging"), "protected")
}

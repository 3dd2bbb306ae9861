package env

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

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

func ruleFiles(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "base/FirewallRule."+name+".yaml")
	}
	return paths
}

func (m *team) commit(id string) *object.Commit {
	m.T.Helper()
	repo, err := git.PlainOpen(m.data + "/git/acme.git")
	check.Must(m.T, err)
	c, err := repo.CommitObject(plumbing.NewHash(id))
	check.Must(m.T, err)
	return c
}

func mergesByIdentity(m *team) {
	t := m.T
	m.push("prod", "both=1", "alike=1", "theirs=1", "ours=1", "gone=1")
	m.do(0, "env create staging")
	m.push("staging", "both=2", "alike=2", "theirs=2", "ours=1")
	m.push("staging", "both=2", "alike=2", "theirs=2", "ours=1", "new=2")
	before := m.push("prod", "both=3", "alike=2", "theirs=1", "ours=3", "gone=1").Head

	_, body := m.call("GET", "/environments/prod/merge-preview?from=staging&dry_run=false&message=x", "")
	preview := rig.Decode[changeResult](rig.Answer{T: t, Body: body})
	check.Equal(t, "a dry run", m.change(0, "merge --from staging --dry-run"), preview)
	check.Equal(t, "head after previews", m.listed("prod").Head, before)
	check.Equal(t, "added", preview.Report.Added, ruleFiles("new"))
	check.Equal(t, "changed", preview.Report.Changed, ruleFiles("both", "theirs"))
	check.Equal(t, "removed", preview.Report.Removed, nil)
	check.Equal(t, "conflicts", preview.Report.Conflicts, ruleFiles("both"))

	check.Equal(t, "kept", preview.Report.Kept, ruleFiles("gone", "ours"))
	merged := m.change(0, "merge --from staging -m promote")
	check.Equal(t, "report", merged.Report, preview.Report)
	check.Equal(t, "prod", m.ports("prod"), "alike=2 both=2 gone=1 new=2 ours=3 theirs=2")
	check.Equal(t, "parents of a squashed commit", fmt.Sprint(m.commit(merged.Head).ParentHashes), "["+before+"]")
	check.Equal(t, "a second merge", m.change(0, "merge --from staging -m again").Status, "unchanged")

	// What was merged is common from then on.
	m.push("staging", "both=4", "alike=2", "theirs=2", "ours=1", "new=2")
	again := m.change(0, "merge --from staging --delete -m again").Report
	check.Equal(t, "changed", again.Changed, ruleFiles("both"))
	check.Equal(t, "removed", again.Removed, ruleFiles("gone"))
	check.Equal(t, "conflicts", again.Conflicts, nil)

	// So is an undo of it a change.
	m.do(0, "env undo --env staging")
	check.Equal(t, "changed", m.change(0, "merge --from staging -m back").Report.Changed, ruleFiles("both"))
	m.do(0, "env redo --env staging")
	check.Equal(t, "changed by a redo", m.change(0, "merge --from staging --dry-run").Report.Changed, ruleFiles("both"))
	m.do(0, "env undo --env staging")
	m.push("staging", "both=4", "alike=2", "theirs=2", "ours=1", "new=2")
	check.Equal(t, "conflicts", m.change(0, "merge --from staging -m forth").Report.Conflicts, nil)
	check.Contains(t, m.ports("prod"), "both=4 new=2 ours=3")

	// A layer that moves takes along what only the target has.
	m.push("prod", "both=4", "hotfix=5")
	m.rules("both=4")
	check.Must(t, os.Rename(m.Dir+"/model/base", m.Dir+"/model/common"))
	m.do(0, "env push --env staging --dir model -m move")
	m.do(0, "env merge --from staging -m move")
	check.Equal(t, "files", slices.Sorted(maps.Keys(m.model("prod"))), []string{
		"common/FirewallRule.both.yaml",
		"common/FirewallRule.hotfix.yaml",
		"common/layer.yaml",
		"hosts/gw/host.yaml",
	})

	// Each side is valid, but the two together are not.
	const needsBoth = "type: File\nname: f\nrequires: ['FirewallRule[both]']\ndesired: {path: /f, content: x}"
	m.Put("model/common/file.yaml", estate.Documents(needsBoth))
	m.do(0, "env push --env staging --dir model -m file")
	check.Must(t, os.Remove(m.Dir+"/model/common/file.yaml"))
	m.Put("model/common/all.yaml", estate.Documents("type: Layer\nname: base"))
	head, files := m.change(0, "push --dir model -m empty").Head, m.model("prod")
	check.Contains(t, m.do(6, "env merge --from staging -m broken"), "requires names FirewallRule[both]")
	check.Equal(t, "prod", m.model("prod"), files)
	check.Equal(t, "head", m.listed("prod").Head, head)
}

func undoesAndRedoes(m *team) {
	t := m.T
	m.push("prod", "a=1")
	m.do(0, "env create lab")
	want := func(ports string, undo, redo bool) {
		t.Helper()
		e := m.listed("lab")
		check.Equal(t, "lab", e, listedEnv{Name: "lab", Head: e.Head, CanUndo: undo, CanRedo: redo})
		check.Equal(t, "its rules", m.ports("lab"), ports)
	}
	want("a=1", false, false)
	m.push("lab", "a=2")
	undone := m.push("lab", "a=3").Head
	m.do(0, "env undo --env lab")
	want("a=2", true, true)
	m.do(0, "env undo --env lab")
	want("a=1", false, true)
	check.Contains(t, m.do(1, "env undo --env lab"), "nothing to undo")
	m.do(0, "env redo --env lab")
	want("a=2", true, true)
	m.do(0, "env deploy --env prod --ref lab")
	check.Equal(t, "prod", m.ports("prod"), "a=2")

	kept, err := m.commit(undone).IsAncestor(m.commit(m.push("lab", "a=4").Head))
	check.Must(t, err)
	check.Equal(t, "the undone commit is on the branch", kept, true)
	check.Contains(t, m.do(1, "env redo --env lab"), "nothing to redo")
	m.do(3, "env undo --env lab --if-head", undone)
	m.do(0, "env undo --env lab --if-head", m.listed("lab").Head[:12])
	want("a=2", true, true)
	m.do(1, "env deploy --env lab --ref", undone[:2])
	m.do(0, "env deploy --env lab --ref", undone[:10])
	want("a=3", true, false)

	m.do(0, "env delete lab")
	m.do(0, "env create lab")
	want("a=2", false, false)
	check.Lines(t, m.do(0, "env audit"), `ada +lab +undo`, `ada +prod +deploy +\w{40} Deploy lab`, `ada +lab +delete`)
}

func mendsDrift(m *team) {
	t, repo := m.T, m.data+"/git/acme.git"
	m.push("prod", "a=1")
	m.do(0, "env create lab")
	// A crash after the store's commit leaves the branch behind. A power cut may lose the objects too.
	for _, lost := range []string{"/refs", "", "all"} {
		m.push("lab", "a=1")
		saved := t.TempDir()
		check.Must(t, os.CopyFS(saved, os.DirFS(repo)))
		m.push("lab", "a=2", "b="+strconv.Itoa(1+len(lost)))
		estate.Kill(t, m.server)
		if lost == "all" {
			check.Must(t, os.RemoveAll(repo))
		} else {
			check.Must(t, errors.Join(os.RemoveAll(repo+lost), os.CopyFS(repo+lost, os.DirFS(saved+lost))))
		}
		m.start()
		e, before := m.listed("lab"), m.ports("lab")
		check.Equal(t, "lab", e, listedEnv{Name: "lab", Head: e.Head, Drifted: true})
		check.Contains(t, before, "a=2")
		m.push("lab", "a=3")
		check.Equal(t, "drifted", m.listed("lab").Drifted, false)
		m.do(0, "env undo --env lab")
		check.Equal(t, "lab", m.ports("lab"), before)
	}
	report := m.change(0, "merge --from lab -m unrelated").Report
	check.Equal(t, "base", report.Base, nil)
	check.Contains(t, report.Note, "nothing was compared")
	check.Equal(t, "prod", m.ports("prod"), m.ports("lab"))
}

func refusesBadInput(m *team) {
	t := m.T
	head := m.push("prod", "a=1").Head
	m.do(0, "env create lab")
	for words, cause := range map[string]string{
		"create Lab":                    "lower-case letter",
		"create x":                      "1 to 31",
		"create prod":                   "reserved",
		"create pg_x":                   "reserved",
		"create lab":                    "exists already",
		"create new --from nowhere":     `no environment "nowhere"`,
		"delete prod":                   "cannot be deleted",
		"export --env nowhere --dir x":  `no environment "nowhere"`,
		"merge --from nowhere -m x":     `no environment "nowhere"`,
		"merge --from lab":              "must not be blank",
		"merge --from prod -m x":        "another environment",
		"deploy --ref nothing":          "no ref nothing",
		"deploy --ref ../x":             "not the name of a branch",
		"fetch":                         "no git remote",
		"approve 9":                     "no request",
		"member add x --role king":      "a role is",
		"member add a/b --role analyst": "member's name",
		"member add ada --role analyst": "already",
		"member remove ada":             "last org_admin",
		"list --org other":              "for organisation acme",
		"list --token acme.WRONG":       "wrong or revoked",
		"export --dir model":            "not empty",
		"track lab":                     "lab has the branch",
		"undo --env=":                   "must name an environment",
	} {
		check.Contains(t, m.do(1, "env "+words), cause)
	}
	// This address is not loopback, and yet would reach only the test's own server.
	check.Contains(t, m.do(1, "env list --api", strings.Replace(m.url, "127.0.0.1", "0.0.0.0", 1)), "loopback only")
	check.Contains(t, m.do(1, "env push --dir model -m", " \n"), "must not be blank")
	const (
		unknownType = "type: Nonsense\nname: x"
		outsideFile = "type: File\nname: x\ndesired: {path: /x, source: ../../secret.key}"
		plainSecret = "type: WirelessInterface\nname: x\ndesired: {device: radio0, key: written-out-marker}"
	)
	for text, cause := range map[string]string{
		unknownType: "base/bad.yaml:2: there is no type",
		outsideFile: "inside the repository",
		plainSecret: "base/bad.yaml:4: WirelessInterface[x]: key is a secret",
	} {
		m.Put("model/base/bad.yaml", estate.Documents(text))
		check.Contains(t, m.do(6, "env push --dir model -m bad"), cause)
	}
	check.Lacks(t, m.said.String(), "marker")
	m.Put("docs/README.md", "Not a model.")
	check.Contains(t, m.do(6, "env push --dir docs -m oops"), "no hosts and no layers")
	m.rules("a=2")
	check.Must(t, os.Symlink("gw.yaml", m.Dir+"/model/link.txt"))
	check.Contains(t, m.do(6, "env push --dir model -m bad"), "link.txt is a link")
	for _, name := range []string{"../x", "/etc/x", "a/../../x", `a\\b`} {
		status, body := m.call("POST", "/push", `{"message":"x","files":{"`+name+`":""}}`)
		check.Contains(t, fmt.Sprint(status, body), "422", "not a path inside the tree")
	}
	check.Equal(t, "prod", m.ports("prod")+m.listed("prod").Head, "a=1"+head)
}

func givesEqualTrees(m *team) {
	t := m.T
	check.Must(t, os.CopyFS(m.Dir+"/example", os.DirFS("../../examples/fleet")))
	m.Put("example/policy/keep.cue", "changes: [...{action: !=\"delete\"}]\n")
	m.Put("example/settings.yaml", "parallel: 4\ncanary: 2\n")
	m.do(0, "env create other")
	first := m.change(0, "push --dir example -m first").Head

	// The same model, as another person would have typed it.
	check.Must(t, os.CopyFS(m.Dir+"/retyped", os.DirFS(m.Dir+"/example")))
	check.Must(t, os.Rename(m.Dir+"/retyped/hosts/north.yaml", m.Dir+"/retyped/n.yml"))
	habits := strings.NewReplacer(
		"\n", "\r\n",
		`["9100"]`, "9100",
		"src_zone: lan, proto: [tcp]", "proto: tcp, src_zone: 'lan'",
	)
	layer := habits.Replace(m.Read("example/roles/ap/layer.yaml"))
	m.Put("retyped/roles/ap/layer.yaml", "\ufeff# Access points\r\n"+layer)
	m.Put("retyped/settings.yaml", "{canary: 2, parallel: 4}")
	m.Put("retyped/bindings.yaml", "gw: {endpoint: 'https://gw', token: marker}\n")
	check.Contains(t, m.do(0, "env push --env other --dir retyped -m second"), "left out: bindings.yaml")
	check.Equal(t, "trees", m.commit(m.listed("other").Head).TreeHash, m.commit(first).TreeHash)

	m.do(0, "env export --dir out")
	check.Equal(t, "a push of the export", m.change(0, "push --dir out -m back").Status, "unchanged")
	check.Contains(t, m.Read("out/policy/keep.cue")+m.Read("out/settings.yaml"), "delete", "canary: 2")
	for _, host := range []string{"ap-north-2", "gw-south"} {
		exported := m.Fleet(0, "resolve", host, "-C", "out")
		check.Equal(t, "manifest", exported, m.Fleet(0, "resolve", host, "-C", "example"))
	}
}

func pinsRequests(m *team) {
	t := m.T
	m.push("prod", "a=1")
	check.Equal(t, "protected with one member", m.listed("prod").Protected, false)
	m.join("bob", "developer")
	check.Contains(t, m.do(1, "env unprotect prod"), "two members")
	m.do(0, "env create staging")
	m.push("staging", "a=2")
	reviewed := m.change(2, "merge --from staging -m reviewed").Request
	check.Equal(t, "the same, asked again", m.change(2, "merge --from staging -m reviewed").Request, reviewed)
	m.rules("a=1", "b=1")
	other := m.change(2, "push --dir model -m other").Request
	check.Equal(t, "prod", m.ports("prod"), "a=1")

	m.push("staging", "a=666", "backdoor=22")
	check.Equal(t, "requests", m.requests(), []listedRequest{{other, "requested"}, {reviewed, "requested"}})
	check.Lines(t, m.as("bob", 0, "env requests "+reviewed), `^ +- +dest_port: \["1"\]`, `^ +\+ +dest_port: \["2"\]`)
	check.Contains(t, m.do(1, "env approve "+reviewed), "your own")
	m.as("bob", 0, "env approve "+reviewed)
	check.Equal(t, "prod", m.ports("prod"), "a=2")
	check.Contains(t, m.as("bob", 1, "env approve "+reviewed), "applied already")

	check.Equal(t, "requests", m.requests(), []listedRequest{{other, "stale"}})
	check.Contains(t, m.as("bob", 3, "env approve "+other), "prod has moved")
	m.as("bob", 0, "env reject "+other)
	check.Equal(t, "requests", m.requests(), nil)

	// Every way of changing it needs approval. Of two approvals at once, one is stale.
	var approvals []*exec.Cmd
	for _, words := range []string{"undo", "deploy --ref staging", "push --dir model -m anew"} {
		approvals = append(approvals, m.by("bob", "env approve "+m.change(2, words).Request))
	}
	check.Equal(t, "prod", m.ports("prod"), "a=2")
	var codes []int
	for _, cmd := range approvals {
		check.Must(t, cmd.Start())
	}
	for _, cmd := range approvals {
		_ = cmd.Wait() // the code is checked
		codes = append(codes, cmd.ProcessState.ExitCode())
	}
	check.Equal(t, "exit codes", slices.Sorted(slices.Values(codes)), []int{0, 3, 3})

	m.do(0, "env protect staging")
	m.do(2, "env undo --env staging")
	check.Contains(t, m.as("bob", 1, "env delete staging"), "protected")
}

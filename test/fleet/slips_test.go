package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestValidateRefusesAnEmptyFolderAndRivals(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t)
	check.Contains(t, s.Fleet(6, "validate"), "has no Host and no Layer")

	s.Put("h.yaml", estate.Documents("type: Host\nname: h\nlabels: {n: 11}", "type: Host\nname: i\nlabels: {n: 12}"))
	lease := func(name, last string) string {
		return "type: DhcpHost\nname: " + name + "\ndesired: {macs: ['02:00:00:00:00:0" + name + "'], ip: '192.168.1." + last + "'}"
	}
	s.Layer("base", 0, lease("a", "10"), lease("b", "{{ labels.n }}"))
	s.Fleet(0, "validate")
	s.Layer("base", 0, lease("a", "12"), lease("b", "{{ labels.n }}"))
	check.Contains(t, s.Fleet(6, "validate"), "base/layer.yaml:", "DhcpHost[", "ip ")
}

func TestALayerThatSelectsNobodyIsWarnedOf(t *testing.T) {
	t.Parallel()
	check.Need(t, "git")
	const warning = "Warning: web/layer.yaml:1: layer web selects no host"
	s := estate.NewSquad(t, "a")
	s.Put("web/layer.yaml", estate.Documents("type: Layer\nname: web\nmatch: {labels: {role: webs}}"))
	for _, args := range [][]string{{"validate"}, {"plan"}, {"apply", "--auto-approve"}} {
		check.Contains(t, s.Fleet(0, args...), warning, "did you mean web?")
	}

	for _, args := range [][]string{{"init"}, {"add", "--all"}, {"commit", "-m", "A slip"}} {
		git := exec.Command("git", append([]string{"-C", s.Dir, "-c", "user.name=t", "-c", "user.email=t@example.net"}, args...)...)
		git.Env = append(git.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		check.Exits(t, 0, git)
	}
	log, err := os.Create(filepath.Join(s.Dir, ".log"))
	check.Must(t, err)
	defer log.Close()
	cmd := s.Command("fleet", "reconcile", "--mode", "enforce")
	cmd.Stderr = log
	check.Must(t, cmd.Start())
	defer estate.Kill(t, cmd)
	check.Eventually(t, "the warning", func() bool { return strings.Contains(s.Read(".log"), warning) })
}

func TestBindingsAreHeldAgainstTheHosts(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "x-ray")
	check.Equal(t, "outcome", s.Reports(0, "plan")[0].Outcome, "converged")

	r := s.Routers["x-ray"]
	s.Put(".other.yaml", r.Binding("X-Ray", r.Bearer))
	check.Contains(t, s.Fleet(6, "plan", "--bindings", ".other.yaml"), "X-Ray is bound, but the host is spelt x-ray")
	s.Put(".other.yaml", r.Binding("xray", r.Bearer))
	check.Contains(t, s.Fleet(1, "plan", "--bindings", ".other.yaml"), "binds xray, which is not a host", "did you mean x-ray?")
}

func TestNamesAndValuesCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a")
	s.Put("hosts/a.yaml", estate.Documents(`type: Host`+"\nname: a\n"+`labels: {x: "b\nforged\u202e\u009b"}`))
	s.Put("l\nforged/layer.yaml", estate.Documents(
		"type: Layer\n"+`name: "l\u202e\u009b"`+"\n"+`match: {oneOf: {x: ["b\nforged\u202e\u009b"]}}`,
		"type: File\nname: '{{ labels.x }}'\ndesired: {path: /etc/motd, content: '{{ labels.x }}'}",
	))
	for _, out := range []string{
		s.Fleet(0, "resolve", "a"),
		s.Fleet(0, "explain", "a", "File[b\nforged\u202e\u009b]"),
		s.Fleet(1, "explain", "a", "File[b\nforged\u202e]"),
		s.Fleet(0, "plan"),
		s.Fleet(0, "apply", "--auto-approve"),
	} {
		check.Contains(t, out, `b\nforged\u202e`)
		for _, raw := range []string{"\u202e", "\u009b", "\nforged"} {
			check.Lacks(t, out, raw)
		}
	}
}

func TestSchemaDescribesTheDocuments(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t)
	check.Contains(t, s.Fleet(0, "schema"), "Layer", "FirewallRule", "An installed package")
	check.Contains(t, s.Fleet(0, "schema", "firewallrule"), "firewall.rule", "desired.match.src_zone: ", "desired.target: ACCEPT | ")
	check.Contains(t, s.Fleet(0, "schema", "File"), "desired.path: text; required", "or {secret: NAME}")
	check.Contains(t, s.Fleet(1, "schema", "FirewalRule"), "did you mean FirewallRule?")
	check.Contains(t, s.Fleet(0, "schema", "--json"), `"$schema":"http://json-schema.org/draft-07/schema#"`, `"$ref":"#/definitions/UciOrder"`)
}

func TestDocumentsPageWorksAsShown(t *testing.T) {
	t.Parallel()
	estate.FollowPage(estate.New(t), "../../docs/pravo/documents.md")
}

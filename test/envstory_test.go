//go:build e2e

package test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// git runs the real program in a directory of the team's.
func (m *team) git(dir string, args ...string) string {
	m.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.net"}, args...)...)
	cmd.Dir, cmd.Env = filepath.Join(m.dir, dir), append(cmd.Environ(), m.env...)
	return exits(m.t, 0, cmd)
}

func (m *team) withRemote() {
	need(m.t, "git")
	m.git("", "init", "-q", "--bare", "-b", "prod", "remote.git")
	m.pravo(0, "serve", "remote", "--data", m.data, "--org", "acme", "remote.git")
}

func TestE2EAChangeGoesFromTheLabToProd(t *testing.T) {
	onBothStores(t, func(m *team) {
		t := m.t
		live, lab := newRouter(t).start(), newRouter(t).start()
		m.withRemote()
		m.push("prod")
		m.bindTo("prod", live)
		m.join("bob", "developer")
		before := live.files()

		m.as("bob", 0, "env create staging")
		m.bindTo("staging", lab)
		m.rules("allow_web=8080")
		m.as("bob", 0, "env push --env staging --dir model --message", "Open the web port")
		m.as("bob", 0, "fleet apply --auto-approve --env staging")
		contains(t, lab.file("firewall"), "8080")

		request := jsonBy[changeResult](m, "bob", 2, "env deploy --org acme --env prod --ref staging").Request
		contains(t, m.as("bob", 1, "env approve "+request), "your own")
		m.do(0, "fleet apply --auto-approve --env prod --detailed-exitcode")
		live.wantFiles(before)
		m.do(0, "env approve "+m.requests()[0].ID)
		m.do(0, "fleet apply --auto-approve --env prod")
		contains(t, live.file("firewall"), "8080")

		m.git("", "clone", "-q", "remote.git", "clone")
		m.git("clone", "fsck", "--strict")
		equal(t, "the last commit", m.git("clone", "log", "-1", "--format=%H %an %cn %s"), m.listed("prod").Head+" bob ada Deploy staging\n")
		contains(t, m.fleet(0, "resolve", "gw", "-C", "clone"), "8080")

		m.as("bob", 0, "env approve "+m.change(2, "undo").Request)
		m.do(0, "fleet apply --auto-approve --env prod")
		live.wantFiles(before)
	})
}

func TestE2EEnvironmentsFollowTheirRemote(t *testing.T) {
	onBothStores(t, func(m *team) {
		t := m.t
		m.withRemote()
		m.push("prod", "a=1", "b=1")
		m.git("", "clone", "-q", "remote.git", "clone")
		publish := func(branch, rule, port string) {
			m.put("clone/base/FirewallRule."+rule+".yaml", documents(fleetRule(rule, port)))
			m.git("clone", "add", "-A")
			m.git("clone", "commit", "-q", "-m", "By hand")
			m.git("clone", "push", "-q", "origin", "HEAD:refs/heads/"+branch)
		}
		publish("prod", "a", "2")
		contains(t, m.do(0, "env fetch"), "origin/prod")
		equal(t, "prod after a fetch", m.ports("prod"), "a=1 b=1")
		equal(t, "overwritten", m.change(0, "pull").Report.Changed, ruleFiles("a"))
		equal(t, "a second pull", m.change(0, "pull").Status, "unchanged")

		m.git("clone", "pull", "-q", "--ff-only")
		publish("prod", "a", "3")
		m.rules("a=4", "b=4")
		contains(t, m.do(0, "env push --dir model -m meanwhile"), "was not pushed")
		contains(t, m.do(1, "env pull"), "Both have touched: base/FirewallRule.a.yaml\n")
		equal(t, "conflicts", m.change(0, "deploy --ref origin/prod").Report.Conflicts, ruleFiles("a"))
		equal(t, "prod", m.ports("prod"), "a=3 b=1")
		m.git("clone", "pull", "-q", "--ff-only")
		equal(t, "the remote", m.git("clone", "rev-parse", "HEAD"), m.listed("prod").Head+"\n")

		// A tag is not the start of a commit's id, and the team's other files are not pushed over.
		m.put("clone/.ci.yml", "steps: []\n")
		publish("prod", "a", "7")
		m.git("clone", "push", "-q", "origin", "HEAD:refs/tags/"+m.listed("prod").Head[:1])
		m.do(0, "env fetch")
		equal(t, "changed", m.change(0, "deploy --dry-run --ref "+m.listed("prod").Head[:1]).Report.Changed, ruleFiles("a"))
		contains(t, m.do(0, "env pull"), "will not push over it")
		publish("prod", "a", "8")
		m.do(0, "env pull")
		equal(t, "prod", m.ports("prod"), "a=8 b=1")
		contains(t, m.git("remote.git", "ls-tree", "prod"), ".ci.yml")

		must(t, os.Symlink(m.data+"/secret.key", m.dir+"/clone/base/link"))
		publish("linked", "a", "5")
		contains(t, m.do(1, "env deploy --ref origin/linked"), "no ref origin/linked")
		m.do(0, "env fetch")
		contains(t, m.do(6, "env deploy --ref origin/linked"), "base/link is a link")

		// The name of the remote's branch stays behind.
		m.do(0, "env track main")
		m.do(0, "env create lab")
		m.push("lab", "a=6")
		lacks(t, m.do(0, "env fetch"), "origin/main")
		m.do(0, "env merge --from lab -m promote")
		contains(t, m.do(0, "env fetch"), m.listed("prod").Head[:12]+" origin/main")
	})
}

func TestE2EEnvironmentsPageWorksAsShown(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	r := newRouter(t).start()
	m.withRemote()
	m.rules("allow_web=80")
	m.put("lab.yaml", r.Binding("gw", r.bearer))
	m.env = append(m.env, "PRAVO_API_URL="+m.url, "PRAVO_API_TOKEN="+m.tokens["ada"])
	followPage(m.estate, "../docs/pravo/environments.md")

	m.git("", "clone", "-q", "remote.git", "clone")
	m.put("clone/base/new.yaml", documents(fleetRule("new", "81")))
	m.git("clone", "add", "-A")
	m.git("clone", "commit", "-q", "-m", "A rule")
	m.git("clone", "push", "-q", "origin", "HEAD:refs/heads/main")
	pipeline := func(code int, env, commit string) string {
		cmd := exec.Command("sh", "deploy.sh", env, commit)
		cmd.Dir, cmd.Env = m.dir, append(slices.Concat(cmd.Environ(), m.env), "PATH="+bin+":"+os.Getenv("PATH"))
		return exits(t, code, cmd)
	}
	commit := strings.TrimSpace(m.git("clone", "rev-parse", "HEAD"))
	contains(t, pipeline(0, "staging", commit), "Released")
	contains(t, r.file("firewall"), "rule 'new'")
	lacks(t, pipeline(2, "prod", commit), "Released")
	lacks(t, pipeline(1, "prod", "nothing"), "Released")
}

func TestE2EABrowserApprovesARequest(t *testing.T) {
	need(t, "chromium")
	onBothStores(t, func(m *team) {
		t := m.t
		m.push("prod", "allow_ssh=22", "allow_telnet=23", "allow_web=80")
		m.bindTo("prod", newRouter(t).start())
		m.do(0, "fleet apply --auto-approve --env prod")
		m.join("bob", "developer")
		m.as("bob", 0, "env create staging")
		m.push("staging", "allow_ssh=22", "allow_web=8080", "allow_metrics=9100")
		m.as("bob", 2, "env merge --from staging --delete -m", "Move the web port\n\nTelnet goes, and metrics come.")

		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(time.Minute),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
		ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
		defer stop()
		ctx, stop = chromedp.NewExecAllocator(ctx, options...)
		defer stop()
		ctx, stop = chromedp.NewContext(ctx)
		defer stop()
		click := func(what chromedp.CSS) { must(t, chromedp.Do(ctx, chromedp.Click(what))) }
		visible := func(what chromedp.CSS) string {
			text, err := chromedp.Run(ctx, chromedp.Text(what))
			must(t, err)
			return text
		}
		must(t, chromedp.Do(ctx, chromedp.Navigate(m.url), chromedp.SendKeys(chromedp.CSS("#token"), m.tokens["ada"])))
		click("button.primary")
		folded := visible("#request-1")
		click(".changed > summary")
		expanded := visible("#request-1")
		screenshot, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		must(t, err)
		click("#request-1 button.primary")
		after := visible("[role=status]") + visible("main")
		must(t, os.WriteFile(filepath.Join(t.ArtifactDir(), "review.png"), screenshot, 0o644))
		contains(t, folded, "Move the web port", "1 added", "1 changed", "1 removed")
		lacks(t, folded, "8080")
		contains(t, expanded, "base/FirewallRule.allow_web.yaml", `dest_port: ["80"]`, `dest_port: ["8080"]`)
		contains(t, after, "Nothing waits for approval", "by ada")
		equal(t, "prod", m.ports("prod"), "allow_metrics=9100 allow_ssh=22 allow_web=8080")
	})
}

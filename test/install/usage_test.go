package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/feed"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// withoutSSH prepares a uapictl that can reach nothing, since it finds no ssh.
func withoutSSH(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(dir, "uapictl"), append([]string{"install"}, args...)...)
	cmd.Env = []string{"PATH="}
	return cmd
}

func TestBadFlagsAreRefusedBeforeAnyLogin(t *testing.T) {
	t.Parallel()
	for args, words := range map[string]string{
		"":                             "name one router",
		"gw --ssh gw":                  "name one router",
		"root:hunter2@gw":              "without a password",
		"--ssh -oProxyCommand=true":    "an SSH address must be",
		"gw --scope firewal:rw":        "firewal:rw is unknown",
		"gw --scope firewall":          "--scope",
		"gw --token-name a;b":          "a token's name must be",
		"gw --expires-in 30":           "such as 12h or 90d",
		"gw --join join://hub/hunter2": "not a whole join string",
		"gw --via telnet://gw":         "via must be",
		"gw --endpoint gw":             "the endpoint must be a URL",
	} {
		out := check.Exits(t, 64, withoutSSH(rig.Bin, strings.Fields(args)...))
		check.Contains(t, out, words)
		check.Lacks(t, out, "hunter2")
	}
	help := withoutSSH(rig.Bin, "--help")
	help.Env = append(help.Env, "UAPI_FEED=https://me:hunter2@feed.invalid")
	check.Lacks(t, check.Exits(t, 0, help), "hunter2")
}

func TestTheFeedIsFoundWhereMakeLeavesIt(t *testing.T) {
	t.Parallel()
	const found, none = "this needs OpenSSH's client", "no packages came with this program"
	for _, c := range []struct{ program, feed, words string }{
		{"unpacked", "unpacked/" + feed.Shipped, found},
		{"bin", "share/" + feed.Shipped, found},
		{"bin", "dist", found},
		{"unpacked", "dist", none},
	} {
		root := t.TempDir()
		dir := filepath.Join(root, c.program)
		check.Must(t, os.MkdirAll(filepath.Join(root, c.feed, "feed"), 0o755))
		check.Must(t, os.MkdirAll(dir, 0o755))
		check.Exits(t, 0, exec.Command("cp", filepath.Join(rig.Bin, "uapictl"), dir))
		// The user's PATH often has only a link.
		links := t.TempDir()
		check.Must(t, os.Symlink(filepath.Join(dir, "uapictl"), filepath.Join(links, "uapictl")))
		check.Contains(t, check.Exits(t, 1, withoutSSH(links, "gw")), c.words)
	}
}

//go:build e2e

package install

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// unpinned is the binding of a router that is offline.
const unpinned = "gw: {endpoint: 'https://127.0.0.1:1/api/v3', token: its-only-copy, insecure: true}\n"

// A clock that is far ahead makes a token look expired. It works again once the clock is set.
func TestE2EAWrongClockCostsNoToken(t *testing.T) {
	e := newEnroller(t)
	args := []string{"gw", "--ssh", "router", "--expires-in", "90d"}
	e.enroll(0, args...)
	e.Sh(`sed -i "s/expires_at .*/expires_at '1'/" /etc/config/uapi`)
	e.Write("/sandbox/skew", "31536000")
	check.Contains(t, e.enroll(1, args...), "clock is 365 days ahead")
	e.wantOneToken()
}

func TestE2EANewRouterDoesNotTakeABindingWithoutAPin(t *testing.T) {
	e := newEnroller(t)
	e.fleet.Put(bindingsFile, unpinned)
	e.refusedOn(e.Stock, "add --take-over if the router was reset", "gw", "--ssh", "router")
}

func TestE2EBindingsThatGitHasAreNeitherWrittenNorRead(t *testing.T) {
	e := newEnroller(t)
	e.git("init", "-q")
	e.fleet.Put(".staged.yaml", "{}\n")
	e.git("add", ".staged.yaml")
	check.Contains(t, e.enroll(1, "ap", "--ssh", "router", "--bindings", ".staged.yaml"), "is in git")

	e.fleet.Put("notes.txt", unpinned)
	check.Must(t, os.Symlink("notes.txt", filepath.Join(e.fleet.Dir, bindingsFile)))
	e.git("add", "-A")
	e.git("commit", "-qm", "a link")
	check.Contains(t, e.pravo(1, "plan"), "is in git, so it is not read")
}

func TestE2EAUsedInvitationLeavesNothingAndTheNextEnrols(t *testing.T) {
	e := newEnroller(t)
	feed := httptest.NewServer(http.FileServer(http.Dir(e.feed)))
	defer feed.Close()
	elsewhere := t.TempDir()
	bindings, viaFile := filepath.Join(elsewhere, "lab.yaml"), filepath.Join(elsewhere, "via")
	e.secrets = append(e.secrets, "feed-password")
	e.env = []string{
		"PRAVO_BINDINGS=" + bindings,
		"UAPI_FEED=" + strings.Replace(feed.URL, "://", "://ada:feed-password@", 1),
	}
	hub := rig.StartedHub(t)
	used := hub.Run("invite", "gw")
	rig.NewRouter(t).Run("uapi", "join", used)
	check.Must(t, os.WriteFile(viaFile, []byte(hub.Run("via", "gw")), 0o600))
	args := []string{"gw", "--ssh", "router", "--via-file", viaFile, "--take-over", "--join"}
	e.refusedOn(e.Stock, "The router is as it was", append(args, used)...)

	check.Contains(t, e.enroll(0, append(args, hub.Run("invite", "gw"))...), "wrote the binding in "+bindings)
	check.Contains(t, e.pravo(0, "token", "rotate"), "1 rotated")
	e.wantEmptyPlan()
	check.Equal(t, "the default bindings", e.bindings(), "")
}

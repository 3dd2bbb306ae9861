//go:build e2e

package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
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

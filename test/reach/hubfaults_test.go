package reach

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

func awaitLog(t *testing.T, log func() string, text string) {
	t.Helper()
	check.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(log(), text) })
}

func TestADamagedMembershipKeepsTheConnectionButAcksNothing(t *testing.T) {
	h, r := hubAndRouter(t)
	whole := r.Read(membershipFile)
	r.Write(membershipFile, whole[:len(whole)/2])
	awaitLog(t, r.API.Log, "is damaged")

	c := clientOf(r, r.Via, r.Bearer)
	w, err := c.Arm(t.Context(), client.ArmRequest{Resources: []string{"firewall"}})
	check.Must(t, err)
	check.Contains(t, w.Unproven, "after a reboot", "is damaged")

	r.Run("uapi", "join", h.Run("invite", "gw"))
	check.Eventually(t, "the ack", func() bool {
		_, err := c.Ack(t.Context(), w.Token)
		return err == nil
	})
}

func TestARedialThatFailsIsTriedAgain(t *testing.T) {
	h, _ := hubAndRouter(t)
	// Without this record, the hub keeps the router's connection but takes no new one.
	record := h.Dir + "/hub/routers/gw.json"
	whole, err := os.ReadFile(record)
	check.Must(t, err)
	check.Must(t, os.WriteFile(record, nil, 0o600))
	h.Run("rotate-key")
	awaitLog(t, h.Log, "cannot use the hub's store")
	check.Must(t, os.WriteFile(record, whole, 0o600))
	h.AwaitListing("gw", "the new key", func(l rig.Listing) bool { return !l.OldKey })
}

func TestASpareThatWasRestoredFromABackupShutsTheOldRouterOut(t *testing.T) {
	h, old := hubAndRouter(t)
	spare := rig.NewRouter(t)
	spare.Write(membershipFile, old.Read(membershipFile))
	spare.Run("uapi", "join", h.Run("invite", "gw"))
	awaitLog(t, old.API.Log, "does not know this router")
	wantShutOut(old, old.Via, via.Unreachable, "not connected")
}

func TestAJoinThatCannotBeStoredUsesNoInvitation(t *testing.T) {
	h, r := hubAndRouter(t)
	const draft = "/etc/uapi/.hub.json.uapi-new"
	r.Write(draft+"/in-the-way", "")
	invitation := h.Run("invite", "gw")
	check.Contains(t, check.Exits(t, 1, r.Command("uapi", "join", invitation)), "The invitation is still good")
	wantReached(r, r.Via)
	check.Must(t, os.RemoveAll(r.Path(draft)))
	r.Run("uapi", "join", invitation)
}

func TestAPortThatCannotBeOpenedDoesNotKeepARouterFromItsHub(t *testing.T) {
	h, r := hubAndRouter(t)
	r.API.Kill()
	h.Await("gw", "offline")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer taken.Close()
	address := taken.Addr().String()
	check.Contains(t, check.Exits(t, 1, rig.NewRouter(t).Command("uapi", "serve", "--https", address)), "in use")

	daemon := r.Command("uapi", "serve", "--https", address)
	check.Must(t, daemon.Start())
	defer func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}()
	h.Await("gw", "online")
	wantReached(r, r.Via)

	taken.Close()
	direct, err := client.New(client.Config{Endpoint: "https://" + address, Token: r.Bearer, Fingerprint: r.Fingerprint})
	check.Must(t, err)
	defer direct.Close()
	check.Eventually(t, "the port to open", func() bool {
		return whoami(t, direct) == nil
	})
}

func TestAHubStartsAlthoughItCannotWriteItsStatus(t *testing.T) {
	h, r := hubAndRouter(t)
	h.Kill()
	status := h.Dir + "/hub/status.json"
	check.Must(t, os.Remove(status))
	check.Must(t, os.MkdirAll(status+"/in-the-way", 0o700))
	check.Must(t, h.Start())
	check.Eventually(t, "the router to be reached", func() bool {
		return whoami(t, clientOf(r, r.Via, r.Bearer)) == nil
	})
	awaitLog(t, h.Log, "cannot write the hub's status")
}

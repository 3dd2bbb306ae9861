//go:build e2e

package pravo

import (
	"testing"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

const cutsAccess = secondRules + `
cut: #R.uapi_firewall_rule & {
	id:     "no_api"
	target: "DROP"
	match: {src_zone: "lan", proto: ["tcp"], dest_port: ["8443"]}
}
`

// forcedGuard goes ahead despite a lockout, and leaves the rollback to the deadline.
const forcedGuard = "$router: $guard: {force: true, timeout: 8, wait: 30}"

// labEstate has applied firstRules from the operator's machine.
func labEstate(l *rig.LabRouter) (e *estate.Estate, files map[string]string, records []estate.Record) {
	e = estate.Of(l.Router, firstRules)
	e.Prepare = l.Operator.Command
	check.Lines(l.T, e.Apply(0), `verdict: +safe$`)
	return e, l.Files(), e.Records()
}

func TestE2ELabPravoUndoesAnApplyThatCutsAccess(t *testing.T) {
	for cause, guard := range map[string]string{"request": "", "deadline": forcedGuard} {
		t.Run(cause, func(t *testing.T) {
			l := rig.StartedLab(t)
			e, files, records := labEstate(l)
			e.Declare(cutsAccess + guard)
			check.Lines(t, e.Apply(1), `verdict: +lockout: rule no_api`, "rolled back, and their records are as before")
			l.WantAsBefore(files, cause)
			e.WantRolledBack(records)
			check.Contains(t, e.Pravo(0, "plan", "--refresh"), "Plan: 2 to add, 1 to change, 1 to destroy")
		})
	}
}

func TestE2ELabPravoKilledWhileCutOff(t *testing.T) {
	l := rig.StartedLab(t)
	e, files, records := labEstate(l)
	e.Declare(cutsAccess + forcedGuard)
	running := e.Command("apply", "--auto-approve")
	check.Must(t, running.Start())
	l.AwaitCut(rig.LANAddress)
	estate.Kill(t, running)
	plan := e.Pravo(0, "plan")
	check.Contains(t, plan, "its guarded changes were rolled back", "Plan: 2 to add, 1 to change, 1 to destroy")
	l.WantAsBefore(files, "deadline")
	e.WantRolledBack(records)
}

// The state's lock file is held, so that pravo gets its ack through and can record nothing more.
func TestE2ELabPravoKilledJustAfterTheAck(t *testing.T) {
	l := rig.StartedLab(t)
	e, _, _ := labEstate(l)
	const awaitResume = "echo yes >paused; until [ -e resume ]; do sleep 0.05; done"
	e.Declare(secondRules + `$router: $guard: checks: [["sh", "-c", "` + awaitResume + `"]]`)
	running, lock := e.Paused(), flock.New(e.Dir+"/pravo.state/.flock")
	check.Must(t, lock.Lock())
	e.Put("resume", "")
	check.Eventually(t, "the ack", func() bool { return l.Window(l.LatestWindow()).Phase == client.Committed })
	estate.Kill(t, running)
	check.Must(t, lock.Close())
	check.Contains(t, e.Pravo(0, "plan", "--detailed-exitcode"), "its guarded changes were kept")
	e.WantConverged()
}

func TestE2ELabPravoFollowsTheRouterToItsNewAddress(t *testing.T) {
	const newAddress = "192.168.1.2:8443"
	l := rig.StartedLab(t)
	e, _, _ := labEstate(l)
	e.Declare(firstRules + `
$router: $guard: {ack_endpoint: "https://` + newAddress + `", timeout: 20}
lan: #R.uapi_network_interface & {id: "lan", proto: "static", ipaddrs: ["192.168.1.2"]}`)
	check.Lines(t, e.Apply(0), `verdict: +moved`, "acked")
	e.Env = append(e.Env, "UAPI_ENDPOINT=https://"+newAddress)
	e.WantConverged()
}

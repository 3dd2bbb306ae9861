//go:build e2e

package test

import (
	"testing"

	"github.com/gofrs/flock"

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

// estate has applied firstRules from the operator's machine.
func (l *labRouter) estate() (e *estate, files map[string]string, records []record) {
	e = l.router.estate(firstRules)
	e.run = l.operator.Command
	wantLines(l.t, e.apply(0), `verdict: +safe$`)
	return e, l.files(), e.records()
}

func TestE2ELabPravoUndoesAnApplyThatCutsAccess(t *testing.T) {
	for cause, guard := range map[string]string{"request": "", "deadline": forcedGuard} {
		t.Run(cause, func(t *testing.T) {
			l := startedLab(t)
			e, files, records := l.estate()
			e.declare(cutsAccess + guard)
			wantLines(t, e.apply(1), `verdict: +lockout: rule no_api`, "rolled back, and their records are as before")
			l.wantAsBefore(files, cause)
			e.wantRolledBack(records)
			contains(t, e.pravo(0, "plan", "--refresh"), "Plan: 2 to add, 1 to change, 1 to destroy")
		})
	}
}

func TestE2ELabPravoKilledWhileCutOff(t *testing.T) {
	l := startedLab(t)
	e, files, records := l.estate()
	e.declare(cutsAccess + forcedGuard)
	running := e.command("apply", "--auto-approve")
	must(t, running.Start())
	l.awaitCut(lanAddress)
	kill(t, running)
	contains(t, e.pravo(0, "plan"), "its guarded changes were rolled back", "Plan: 2 to add, 1 to change, 1 to destroy")
	l.wantAsBefore(files, "deadline")
	e.wantRolledBack(records)
}

// The state's lock file is held, so that pravo gets its ack through and can record nothing more.
func TestE2ELabPravoKilledJustAfterTheAck(t *testing.T) {
	l := startedLab(t)
	e, _, _ := l.estate()
	const awaitResume = "echo yes >paused; until [ -e resume ]; do sleep 0.05; done"
	e.declare(secondRules + `$router: $guard: checks: [["sh", "-c", "` + awaitResume + `"]]`)
	running, lock := e.paused(), flock.New(e.dir+"/pravo.state/.flock")
	must(t, lock.Lock())
	e.put("resume", "")
	eventually(t, "the ack", func() bool { return l.window(l.latestWindow()).Phase == client.Committed })
	kill(t, running)
	must(t, lock.Close())
	contains(t, e.pravo(0, "plan", "--detailed-exitcode"), "its guarded changes were kept")
	e.wantConverged()
}

func TestE2ELabPravoFollowsTheRouterToItsNewAddress(t *testing.T) {
	l := startedLab(t)
	e, _, _ := l.estate()
	e.declare(firstRules + `
$router: $guard: {ack_endpoint: "https://` + moved + `", timeout: 20}
lan: #R.uapi_network_interface & {id: "lan", proto: "static", ipaddrs: ["192.168.1.2"]}`)
	wantLines(t, e.apply(0), `verdict: +moved`, "acked")
	e.env = append(e.env, "UAPI_ENDPOINT=https://"+moved)
	e.wantConverged()
}

package fleet

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

const (
	keysFile  = "/etc/dropbear/authorized_keys"
	cronFile  = "/etc/crontabs/root"
	secondKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	guestWifi = "type: WirelessInterface\nname: guest\n" +
		"desired: {device: radio0, ssid: Guest, encryption: psk2, key: {secret: wifi}}"
)

// gateway is a squad of one.
func gateway(t *testing.T) (*estate.Squad, *rig.Router) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	return s, s.Routers["gw"]
}

// forgetState leaves what a fresh clone has.
func forgetState(s *estate.Squad) { check.Must(s.T, os.RemoveAll(s.Dir+"/.pravo")) }

func annsKey(key string) string {
	return "type: AuthorizedKey\nname: ann\ndesired: {key: '" + key + "'}"
}

func lease(name, mac, address string) string {
	return "type: DhcpHost\nname: " + name + "\ndesired: {macs: ['02:00:00:00:00:" + mac + "'], ip: " + address + "}"
}

func TestAKeyOrJobThatWasTakenOverGoesWhenItsDocumentNamesAnother(t *testing.T) {
	s, r := gateway(t)
	r.Write(keysFile, rig.PublicKey+"\n")
	r.Write(cronFile, "0 4 * * * reboot\n")
	const job = "type: CronJob\nname: nightly\ndesired: {command: reboot, schedule: "
	s.Layer("base", 0, annsKey(rig.PublicKey), job+"'0 4 * * *'}")
	s.WantIdle()
	forgetState(s)
	s.Layer("base", 0, annsKey(secondKey), job+"'0 5 * * *'}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "keys", r.Read(keysFile), secondKey+"\n")
	check.Equal(t, "jobs", r.Read(cronFile), "0 5 * * * reboot\n")
}

func TestAFreshCloneRemovesWhatTheFleetMadeAndRewritesNoSecret(t *testing.T) {
	s, r := gateway(t)
	r.WithSystemTools().Write("/etc/shadow", "root:old-hash:0:::::\n")
	s.Bind("secrets: {wifi: correct-horse, root: battery-staple}")
	const password = "type: SystemPassword\nname: root\ndesired: {user: root, password: {secret: root}}"
	s.Layer("base", 0, guestWifi, password, annsKey(rig.PublicKey), estate.FleetRule("web", "80"))
	s.Fleet(0, "apply", "--auto-approve")
	check.Lacks(t, r.Read("/etc/uapi/ledger"), "version")

	forgetState(s)
	s.Layer("base", 0, guestWifi, password)
	report := s.Reports(0, "apply", "--auto-approve")[0]
	check.Equal(t, "changes", changesOf(report), []string{"remove FirewallRule[web]", "remove AuthorizedKey[ann]"})
	check.Lacks(t, r.Read(keysFile), rig.PublicKey)
	check.Lacks(t, r.File("firewall"), "'web'")
}

func TestWhatIsAddedByHandIsDriftAndNoApplyHidesIt(t *testing.T) {
	s, r := gateway(t)
	s.Bind("secrets: {wifi: correct-horse}")
	s.Layer("base", 0, guestWifi)
	s.Fleet(0, "apply", "--auto-approve")
	check.Lines(t, s.Fleet(0, "status"), `^gw .* none$`)

	r.AppendTo("firewall", "config rule 'ssh'\n\toption src wan\n\toption dest_port 22\n\toption target ACCEPT\n"+
		"config redirect 'nas'\n\toption src wan\n\toption src_dport 445\n\toption dest_ip 192.168.1.9\n")
	r.AppendTo("wireless", "\toption macfilter deny\n")
	r.Write(keysFile, rig.PublicKey+"\n")
	r.Write("/etc/config/tunnel", "config peer 'out'\n")
	s.Layer("more", 0, estate.FleetRule("web", "80"))
	for _, command := range [][]string{{"apply", "--auto-approve"}, {"plan"}} {
		s.Fleet(0, command...)
		check.Contains(t, s.Fleet(0, "status", "--json"),
			"FirewallRule[ssh]", "FirewallRedirect[nas]", "WirelessInterface[guest]", "AuthorizedKey[", "UciSection[tunnel.out]")
		forgetState(s)
	}
}

func TestAPlanThatTheRouterWouldRefuseFails(t *testing.T) {
	s, r := gateway(t)
	s.Bind("secrets: {wifi: qzx}")
	s.Layer("base", 0, guestWifi)
	out := s.Fleet(1, "plan")
	check.Contains(t, out, "the router refuses the plan", "guest key must be")
	check.Lacks(t, out, "qzx")

	r.Bearer = r.Token("reader", "*:ro").Bearer
	s.Bind("secrets: {wifi: qzx}")
	check.Contains(t, s.Fleet(0, "plan", "--json"), `"unchecked":true`)
}

func TestARevertSaysWhichValuesStay(t *testing.T) {
	s, r := gateway(t)
	r.Write("/etc/motd", "stock\n")
	r.AppendTo("firewall", "config rule 'web'\n\toption src wan\n\toption target DROP\n")
	s.Layer("base", 0, estate.FleetRule("web", "8080"), "type: File\nname: motd\ndesired: {path: /etc/motd, content: ours}")
	s.Fleet(0, "apply", "--auto-approve")
	s.Layer("base", 0)
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"),
		"release FirewallRule[web]", "release File[motd]", "8080", "0 to remove, 2 to release")
	check.Equal(t, "the file", r.Read("/etc/motd"), "ours")
	s.WantIdle()
}

func TestAManifestThatRemovedEverythingIsHeldInAnyCloneOnceUndone(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	commitAll(t, s.Dir)
	s.Fleet(0, "apply", "--auto-approve")
	s.Layer("base", 0)
	commitAll(t, s.Dir)
	s.Fleet(0, "apply", "--auto-approve")
	s.Fleet(0, "undo", "--auto-approve")
	forgetState(s)
	reconciling(s, "enforce").await("this manifest was undone", 1)
	check.Contains(t, r.File("firewall"), "'web'")
}

func TestASectionThatIsTakenOverKeepsWhatNoDocumentHasSet(t *testing.T) {
	s, r := gateway(t)
	r.Write("/etc/config/system", "config system\n\toption hostname old\n\toption timezone UTC\n")
	r.AppendTo("dhcp", "config host 'nas'\n\toption ip 192.168.1.9\n\toption leasetime 1h\n")
	const system, nas = "type: System\nname: main\ndesired: {hostname: gw}", "type: DhcpHost\nname: nas\ndesired: {name: nas"
	s.Layer("base", 0, system, nas+", macs: ['02:00:00:00:00:01']}")
	s.Fleet(0, "apply", "--auto-approve")
	s.Layer("base", 0, system, nas+"}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Contains(t, r.File("system"), "timezone UTC")
	check.Equal(t, "the lease", r.Options("dhcp", "nas"), []string{"ip=192.168.1.9", "leasetime=1h", "name=nas"})
}

func TestLeasesAreReplacedAndSwappedInOneStep(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, lease("old", "01", "192.168.1.11"), lease("other", "02", "192.168.1.12"))
	s.Fleet(0, "apply", "--auto-approve")
	s.Layer("base", 0, lease("new", "01", "192.168.1.12"), lease("other", "02", "192.168.1.11"))
	s.Fleet(0, "apply", "--auto-approve")
	check.Lacks(t, r.File("dhcp"), "'old'")
	check.Contains(t, strings.Join(r.Options("dhcp", "new"), " "), "ip=192.168.1.12")
	check.Contains(t, strings.Join(r.Options("dhcp", "other"), " "), "ip=192.168.1.11")
}

func TestTheFirstChangeToAnAnonymousRuleHasAVerdict(t *testing.T) {
	s, r := gateway(t)
	r.AppendTo("firewall", "config rule\n\toption name Mine\n\toption src wan\n\toption dest_port 81\n\toption target ACCEPT\n")
	s.Layer("base", 0, "type: FirewallRule\nname: mine\n"+
		"desired: {name: Mine, target: ACCEPT, match: {src_zone: wan, dest_port: [82]}}")
	check.Lines(t, s.Fleet(0, "plan"), `^update FirewallRule\[mine\]`,
		`verdict: +unknown: the caller comes through loopback`) // the router's own word
}

func TestExclusiveRemovesWhatNoDocumentDeclares(t *testing.T) {
	s, r := gateway(t)
	r.Write(keysFile, rig.PublicKey+"\n"+secondKey+"\n")
	r.AppendTo("dhcp", "config host\n\toption name nas\n\toption ip 192.168.1.9\n")
	r.Write("/etc/banner", "stock\n")
	s.Put("base/layer.yaml", estate.Documents("type: Layer\nname: base\nexclusive: [DhcpHost, AuthorizedKey]",
		annsKey(secondKey), "type: File\nname: banner\ndesired: {path: /etc/banner, state: absent}"))
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "keys", r.Read(keysFile), secondKey+"\n")
	check.Equal(t, "the banner", r.Exists("/etc/banner"), false)
	check.Lacks(t, r.File("dhcp"), "config host")
	check.Contains(t, r.File("dhcp"), "config dnsmasq")
	s.WantIdle()
}

func TestUsersAreMadeChangedAndRemoved(t *testing.T) {
	s, r := gateway(t)
	const root = "root:x:0:0:root:/root:/bin/ash\n"
	r.Write("/etc/passwd", root)
	r.Write("/etc/group", "root:x:0:\nnetwork:x:101:\n")
	r.Write("/etc/shadow", "root:old-hash:0:::::\n")
	s.Bind("secrets: {ann: '$6$salt$marker'}")
	s.Layer("base", 0, "type: User\nname: ann\ndesired: {groups: [network], shell: /bin/ash, passwordRef: ann}")
	check.Lacks(t, s.Fleet(0, "apply", "--auto-approve"), "marker")
	check.Lines(t, r.Read("/etc/passwd"), `^ann:x:1000:1000:.*:/bin/ash$`)
	check.Lines(t, r.Read("/etc/group"), `^network:x:101:ann$`)
	check.Contains(t, r.Read("/etc/shadow"), "ann:$6$salt$marker:")
	s.WantIdle()

	s.Layer("base", 0, "type: User\nname: ann\ndesired: {groups: [], shell: /bin/false}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Lines(t, r.Read("/etc/group"), `^network:x:101:$`)
	s.Layer("base", 0)
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "users", r.Read("/etc/passwd"), root)
	check.Lacks(t, r.Read("/etc/shadow"), "ann")
}

func TestAFileShowsADiffAndWhoHasMoved(t *testing.T) {
	s, r := gateway(t)
	const file = "type: File\nname: motd\ndesired: {path: /etc/motd, content: "
	s.Layer("base", 0, file+`"one\ntwo\n"}`)
	s.Fleet(0, "apply", "--auto-approve")
	s.Layer("base", 0, file+`"one\nthree\n"}`)
	check.Contains(t, s.Fleet(0, "plan", "--json"), `-two\n+three`, `"cause":"git"`)
	s.Layer("base", 0, file+`"one\ntwo\n"}`)
	r.Write("/etc/motd", "by hand\n")
	check.Contains(t, s.Fleet(0, "plan", "--json"), `"cause":"router"`)
}

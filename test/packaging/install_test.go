//go:build e2e

package packaging

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
)

func withEachManager(t *testing.T, test func(*testing.T, manager)) {
	t.Parallel()
	for name, opkg := range map[string]bool{"apk": false, "opkg": true} {
		t.Run(name, func(t *testing.T) {
			m := manager{newBox(t), opkg}
			m.install("apply-confirm", "uapi")
			test(t, m)
		})
	}
}

// change arms a window, and spoils the firewall in it.
func (b *box) change() (token string) {
	token = b.Sh("apply-confirm stage --package firewall")
	b.AppendTo("firewall", "config rule 'unconfirmed'\n")
	return token
}

func (b *box) awaitRestore() {
	b.T.Helper()
	check.Eventually(b.T, "the restore", func() bool { return !strings.Contains(b.File("firewall"), "unconfirmed") })
}

func (b *box) awaitListening(address string) {
	b.T.Helper()
	check.Eventually(b.T, "uapi on "+address, func() bool { return strings.Contains(b.Read("/uapi.log"), address) })
}

func (b *box) spawns(name string) int { return strings.Count(b.Read("/procd.log"), name+" spawned\n") }

func TestE2EInstallStartsBothForGood(t *testing.T) {
	withEachManager(t, func(t *testing.T, m manager) {
		check.Contains(t, m.Read("/procd.log"), "apply-confirm command /usr/sbin/apply-confirm supervise\n", "apply-confirm respawn 3600 1 0\n",
			"uapi command /usr/sbin/uapi serve\n", "uapi respawn 3600 5 0\n", "uapi trigger uapi\n")
		m.awaitListening("https://[::]:8443")
		check.Equal(t, "mode", m.Sh("stat -c %a /etc/config/uapi"), "600")
		check.Contains(t, m.Read("/lib/upgrade/keep.d/uapi")+m.Read("/lib/upgrade/keep.d/apply-confirm"), "/etc/uapi/key.pem\n", "/etc/apply-confirm/\n")

		// A token is no reason to restart, and a listener is.
		m.Sh("uapi-token create --name a --scope '*:ro' && /etc/init.d/uapi reload")
		check.Equal(t, "starts", m.spawns("uapi"), 1)
		m.Sh(`sed -i "s/# list listen_https.*/list listen_https :9443/" /etc/config/uapi && /etc/init.d/uapi reload`)
		m.awaitListening("https://[::]:9443")
	})
}

func TestE2EBootRestoresBeforeTheFirewallAndTheNetwork(t *testing.T) {
	withEachManager(t, func(t *testing.T, m manager) {
		for _, name := range []string{"S12log", "S19firewall", "S20network"} {
			m.Write("/etc/rc.d/"+name, "#!/bin/sh\necho \"${0##*/} sees $(grep -c unconfirmed /etc/config/firewall)\" >>/procd.log\n")
		}
		m.Write("/sandbox/firewall.stopped", "")
		m.change()
		m.Reboot()
		var order []string
		for line := range strings.Lines(m.Read("/procd.log")) {
			if line[0] == 'S' || strings.Contains(line, "spawned") {
				order = append(order, strings.TrimSpace(line))
			}
		}
		check.Equal(t, "boot", order, []string{"S12log sees 1", "apply-confirm spawned", "S19firewall sees 0", "S20network sees 0", "uapi spawned"})
		m.WantReloads()
	})
}

func TestE2EUpgradeKeepsAWindowArmed(t *testing.T) {
	withEachManager(t, func(t *testing.T, m manager) {
		token := m.change()
		m.upgrade("apply-confirm")
		m.upgrade("uapi")
		check.Equal(t, "starts", [2]bool{m.spawns("apply-confirm") > 1, m.spawns("uapi") > 1}, [2]bool{true, true})
		check.Contains(t, m.Sh("apply-confirm status"), "phase=armed")
		m.Sh("apply-confirm extend " + token + " --timeout 1")
		m.awaitRestore()

		m.Sh("/etc/init.d/uapi disable && /etc/init.d/uapi stop")
		m.upgrade("uapi")
		m.Sh("! /etc/init.d/uapi enabled && ! /etc/init.d/uapi running")
	})
}

func TestE2EWindowOutlivesAStopAndARemoval(t *testing.T) {
	withEachManager(t, func(t *testing.T, m manager) {
		token := m.change()
		m.uninstall("uapi")
		m.Sh("/etc/init.d/apply-confirm stop && /etc/init.d/apply-confirm enabled && apply-confirm extend " + token + " --timeout 1")
		m.awaitRestore()

		m.Sh("/etc/init.d/apply-confirm start && /etc/init.d/apply-confirm disable")
		check.Contains(t, m.Sh("! apply-confirm stage --package firewall 2>&1"), "service apply-confirm enable")
		m.Sh("/etc/init.d/apply-confirm enable")
		m.change()
		m.uninstall("apply-confirm")
		check.Lacks(t, m.File("firewall"), "unconfirmed")
		check.Equal(t, "boot scripts", m.Sh("ls /etc/rc.d"), "")
	})
}

func TestE2EInstallOverTheOriginals(t *testing.T) {
	m := manager{box: newBox(t)}
	const hook, handler = "/etc/hotplug.d/ntp/20-apply-confirm", "/usr/share/uapi/main.uc"
	const recorder = "#!/bin/sh\necho \"original $0 $*\" >>/procd.log\n"
	for _, file := range []string{hook, handler, "/usr/sbin/apply-confirm", "/etc/init.d/apply-confirm"} {
		m.Write(file, recorder)
	}
	m.Run("uapi", "token", "create", "--name", "theirs", "--scope", "*:ro")
	m.Write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption default_timeout '77'\n\toption reboot_policy 'rollback'\n")
	m.Sh("chmod 644 /etc/config/uapi")

	m.upgrade("apply-confirm", hook)
	m.upgrade("uapi", handler)
	check.Contains(t, m.Read("/procd.log"), "original /usr/sbin/apply-confirm rollback\n",
		"uci del_list uhttpd.main.ucode_prefix=/api/v3="+handler+"\nuci commit uhttpd\n")
	check.Lacks(t, m.Read("/procd.log"), "x.uc")
	check.Lacks(t, m.Read("/procd.log"), "original /etc/init.d/") // nothing is stopped before the files are in place
	check.Equal(t, "boot scripts", m.Sh("ls /etc/rc.d"), "S13apply-confirm\nS50uapi")
	check.Equal(t, "mode", m.Sh("stat -c %a /etc/config/uapi"), "600")
	check.Contains(t, m.Sh("uapi-token list"), "theirs")
	m.change()
	check.Contains(t, m.Sh("apply-confirm status --json"), `"remaining":7`)
}

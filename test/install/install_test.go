//go:build e2e

package install

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/chroot"
	"github.com/uapi/uapi/test/internal/lab"
	"github.com/uapi/uapi/test/internal/rig"
)

// alone is a router with the usual ports, and no file of uapi's.
func alone(t *testing.T, manager string) *chroot.Stock {
	check.NeedRoot(t)
	network, err := lab.NewNamespace()
	check.Must(t, err)
	t.Cleanup(func() { network.Close() })
	return &chroot.Stock{Manager: manager, Net: network}
}

func TestE2EOneLoginInstallsAndGivesAccess(t *testing.T) {
	o := newOperator(t, alone(t, "apk"))
	exports, said := o.install(0, "root@127.0.0.1")
	check.Lines(t, exports, `\Aexport UAPI_ENDPOINT='https://127.0.0.1:8443/api/v3'
export UAPI_FINGERPRINT='`+o.Sh("uapi fingerprint")+`'
export UAPI_TOKEN='[0-9a-f]{32}'\n\z`)
	check.Contains(t, said, "127.0.0.1 runs OpenWrt 25.12.0 on "+rig.HostArch,
		"installed apply-confirm "+version, "installed uapi "+version, "made the token admin")
	check.Lacks(t, said, strings.Split(exports, "'")[5])
	check.Equal(t, "logins", o.SSH.Logins(), 1)
	check.Equal(t, "ssh's processes", o.user.Processes(), nil)
	check.Equal(t, "/tmp", o.Sh("ls /tmp"), "on")
	check.Equal(t, "what a feed may upgrade", o.Read("/etc/apk/world"), "apply-confirm\nuapi\n")
	o.wantAccess(exports)

	o.Reboot()
	check.Eventually(t, "the daemon", func() bool { return strings.Count(o.Read("/uapi.log"), "listening") == 2 })
	o.wantAccess(exports)
}

func TestE2EAgainMendsAndUpgradesAndOtherwiseChangesNothing(t *testing.T) {
	withEachManager(t, func(t *testing.T, o *operator) {
		first, _ := o.install(0, "--ssh", "router")
		o.keep(first)
		before := o.State()
		again, said := o.install(0, "router")
		check.Contains(t, said, "installed already", "kept the token admin")
		check.Equal(t, "exports", again, first)
		check.Equal(t, "the router", o.State(), before)

		o.Sh("/etc/init.d/apply-confirm disable; /etc/init.d/uapi stop; rm /etc/*/keys/*")
		_, said = o.install(0, "router")
		check.Contains(t, said, "enabled apply-confirm\n", "started uapi\n", "trusted the feed's key")
		o.Sh("/etc/init.d/apply-confirm enabled && ls /etc/*/keys/*")

		o.Sh("/etc/init.d/uapi stop; rm /usr/sbin/uapi /etc/init.d/apply-confirm")
		_, said = o.install(0, "router")
		check.Contains(t, said, "reinstalled apply-confirm "+version, "reinstalled uapi "+version)

		o.pretendVersion("3.9.0-r1")
		daemon := o.Sh("pidof uapi")
		again, said = o.install(0, "router")
		check.Contains(t, said, "upgraded uapi from 3.9.0-r1 to "+version)
		check.Equal(t, "exports", again, first)
		check.Lacks(t, " "+o.Sh("pidof uapi")+" ", " "+daemon+" ")
		check.Equal(t, "tokens", o.Sh("uapi token list"), "admin\tscopes=*:rw")
	})
}

func TestE2EATokenIsReplacedOnlyOnRequest(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	first, _ := o.install(0, "router")

	// The shell holds the variables of another router.
	o.env = []string{"UAPI_TOKEN=theirs", "UAPI_VIA=ssh://other", "UAPI_ENDPOINT=https://127.0.0.1:1"}
	exports, said := o.install(0, "router")
	check.Contains(t, said, "has a token admin, which stays as it is", "--replace-token")
	check.Contains(t, exports, strings.Split(first, "\n")[0], "export UAPI_TOKEN=''\n", "export UAPI_VIA=''\n")
	o.env = nil
	o.wantAccess(first)

	o.install(0, "router", "--token-name", "ci", "--scope", "firewall:rw", "--scope", "dhcp:ro", "--expires-in", "90d")
	second, _ := o.install(0, "router", "--replace-token")
	check.Lines(t, o.Sh("uapi token list"), `\Aci\tscopes=firewall:rw,dhcp:ro\texpires_at=\d+\nadmin\tscopes=\*:rw\z`)
	o.wantAccess(second)
	check.Contains(t, o.inShell(1, first, "uapictl log"), "401")

	// A token that nobody has been given does not stay.
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	check.Must(t, err)
	defer full.Close()
	unheard := o.installCommand("router", "--token-name", "lost")
	unheard.Stdout = full
	check.Equal(t, "success", unheard.Run() == nil, false)
	check.Lacks(t, o.Sh("uapi token list"), "lost")
}

func TestE2ERefusalsLeaveTheRouterAsItWas(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	const ramOverlay = "tmpfs /tmp/root tmpfs rw 0 0\n" +
		"overlayfs:/tmp/root / overlay rw,lowerdir=/,upperdir=/tmp/root/upper,workdir=/tmp/root/work 0 0\n"
	for _, c := range []struct{ file, content, words string }{
		{"/etc/openwrt_release", "DISTRIB_RELEASE=23.05.5\n", `"23.05.5" is not supported; flash 24.10 or 25.12`},
		{"/etc/openwrt_release", "DISTRIB_RELEASE=25.12.0 DISTRIB_ARCH=mips_24kc\n", "make feed ARCHES=mips_24kc"},
		{"/etc/openwrt_release", "DISTRIB_RELEASE=25.12.0 DISTRIB_ARCH=../keys\n", "not the name of an architecture"},
		{"/etc/mtab", ramOverlay, "keeps its changes in RAM"},
		{"/sandbox/free", "3000", "too little flash: 3.1 MB are free, and this needs"},
		{"/sandbox/free_tmp", "2000", "too little room in /tmp"},
		{"/sandbox/uid", "1000", "only root can install packages; put root@"},
		{"/sandbox/skew", "-31536000", "clock is 365 days behind this machine's, so a token would expire"},
	} {
		old := o.Read(c.file)
		o.Write(c.file, c.content)
		o.refused([]string{"router", "--expires-in", "30d"}, c.words)
		if o.Remove(c.file); old != "" {
			check.Must(t, o.WriteFile(c.file, old, 0o644))
		}
	}
	o.Sh("mv /etc/openwrt_release /sandbox")
	o.refused(router, "this is not OpenWrt")
	o.Sh("mv /sandbox/openwrt_release /etc")
	check.Equal(t, "calls of apk", o.Read("/manager.log"), "")

	o.Write("/sandbox/skew", "-31536000")
	exports, said := o.install(0, "router")
	check.Contains(t, said, "warning: the router's clock is 365 days behind")
	o.wantAccess(exports)

	o.pretendVersion("3.9.0-r1")
	window := o.Sh("apply-confirm stage --package firewall")
	o.refused(router, "a confirm window is open")
	o.Sh("apply-confirm rollback " + window)

	o.Sh("mkdir -p /usr/lib/uapi/upgrade && cp /usr/sbin/uapi /usr/lib/uapi/upgrade/guard")
	o.refused(router, "the daemons are being upgraded")
	o.Sh("rm -r /usr/lib/uapi")

	o.pretendVersion("4.0.0-r1")
	o.refused(router, "4.0.0-r1, which is newer than the feed's "+version, "--allow-downgrade")
	_, said = o.install(0, "router", "--allow-downgrade")
	check.Contains(t, said, "downgraded uapi from 4.0.0-r1")
}

func TestE2EAFailedInstallRemovesWhatItAdded(t *testing.T) {
	withEachManager(t, func(_ *testing.T, o *operator) {
		// The first program is cut short too, so that its package's own script cannot remove it.
		o.Write("/sandbox/uapi.hook", "#!/bin/sh\n/etc/init.d/apply-confirm stop\nrm /usr/sbin/apply-confirm\n"+
			"echo 'ERROR: No space left on device'\nexit 1\n")
		o.refused(router, "did not install", "No space left on device", "The router is as it was")
		if o.Manager == "opkg" {
			o.Write("/sandbox/uapi.hook", "#!/bin/sh\necho 0 >/sandbox/free\n")
			o.refused(router, "The flash is full", "The router is as it was")
			o.Remove("/sandbox/free")
		}
		o.Remove("/sandbox/uapi.hook")

		// Dropbear has that port.
		o.Write("/etc/config/uapi", "config server\n\tlist listen_https '"+o.SSH.Address+"'\n")
		o.refused(router, "do not stay up", "address already in use", "The router is as it was")
	})
}

func TestE2EAFailedUpgradeSaysSoAndCanBeRunAgain(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	exports, _ := o.install(0, "router")
	o.pretendVersion("3.9.0-r1")
	o.Write("/sandbox/uapi.hook", "#!/bin/sh\nexit 1\n")
	_, said := o.install(1, "router")
	check.Contains(t, said, "may have been replaced")
	o.wantAccess(exports)

	o.Remove("/sandbox/uapi.hook")
	_, said = o.install(0, "router")
	check.Contains(t, said, "upgraded uapi from 3.9.0-r1")
	check.Lacks(t, said, "apply-confirm")
}

func TestE2ETheRouterFinishesAloneAndAdmitsOneInstallAtATime(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	o.Write("/sandbox/uapi.hook", "#!/bin/sh\ntouch /held\nwhile [ -e /held ]; do sleep 0.05; done\n")
	killed := o.installCommand("router")
	killed.Env = append(killed.Env, "TMPDIR="+t.TempDir())
	check.Must(t, killed.Start())
	check.Eventually(t, "the package manager", func() bool { return o.Exists("/held") })
	_, said := o.install(1, "router")
	check.Contains(t, said, "another install is running")

	check.Must(t, killed.Process.Kill())
	_ = killed.Wait() // it reports the kill
	o.Remove("/held")
	check.Eventually(t, "the end", func() bool { return !o.Exists("/tmp/uapi-install") && len(o.user.Processes()) == 0 })
	exports, said := o.install(0, "router")
	check.Contains(t, said, "installed already")
	o.wantAccess(exports)
}

func TestE2EDamagedOrLeftOverCopiesAreNotInstalled(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	o.Write("/usr/bin/tar", "#!/bin/sh\nhead -c 3000000 | /bin/tar \"$@\"\nexit 0\n")
	o.refused(router, "did not arrive whole")
	o.Remove("/usr/bin/tar")

	o.Write("/tmp/uapi-install/pid", "99999")
	o.install(0, "router")
	check.Equal(t, "/tmp", o.Sh("ls /tmp"), "on")
}

func TestE2EInstallReplacesTheOriginals(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	const handler = "/usr/share/uapi/main.uc"
	o.Write(handler, "original")
	o.Write("/sandbox/packages/uapi/version", "3.5.0-r1\n")
	o.Write("/sandbox/packages/uapi/files", handler+"\n")
	o.Write("/lib/apk/db/installed", "P:uapi\nV:3.5.0-r1\n\n")
	o.Run("uapi", "token", "create", "--name", "theirs", "--scope", "*:ro")

	exports, said := o.install(0, "router")
	check.Contains(t, said, "installed apply-confirm", "upgraded uapi from 3.5.0-r1", "remove the original's feed line")
	check.Contains(t, o.Read("/procd.log"), "uci del_list uhttpd.main.ucode_prefix=/api/v3="+handler)
	check.Contains(t, o.Sh("uapi token list"), "theirs")
	o.wantAccess(exports)
}

func TestE2EInstallJoinsAHub(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	hub := rig.StartedHub(t)
	used := hub.Run("invite", "other")
	rig.NewRouter(t).Run("uapi", "join", used)
	o.refused([]string{"router", "--join", used}, "did not join the hub", "invitation", "The router is as it was")

	o.Write("/etc/config/uapi", "config server\n\tlist listen_https 'none'\n")
	invitation := hub.Run("invite", "shop")
	exports, said := o.install(0, "router", "--join", invitation)
	check.Contains(t, said, `"pravo hub via shop" prints`, "no HTTPS port")
	hub.Await("shop", "online")
	o.keep(exports + "export UAPI_VIA=" + hub.Run("via", "shop"))
	o.wantAccess("")

	exports, said = o.install(0, "router", "--join", invitation)
	check.Contains(t, said, "stays at the hub as shop")
	o.wantAccess(exports)
}

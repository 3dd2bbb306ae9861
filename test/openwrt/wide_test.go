//go:build openwrt

package openwrt

import (
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/uapi/uapi/test/internal/vm"
)

const newKey vm.Key = "newcomer"

const (
	oldPassword = "the old password"
	newPassword = "the new password"
)

func setKey(key vm.Key) request {
	return put("/system/authorized_keys", `{"keys": ["`+key.Line()+`"]}`)
}

func setPassword(password string) request {
	return post("/system/password", `{"user": "root", "password": "`+password+`"}`)
}

// oneOfEach changes one thing of every kind that only a wide window guards.
var oneOfEach = []request{
	setKey(newKey),
	setPassword(newPassword),
	put("/files/etc/banner", `{"content": "new\n", "mode": "0600"}`),
	post("/system/cron_jobs", `{"schedule": "0 3 * * *", "command": "true"}`),
	post("/packages/installed", `{"name": "greeter"}`),
	patch("/services/dnsmasq", `{"running": false, "enabled": false}`),
}

// startFurnished returns a router that has a key, a password and a feed, and its inventory.
func startFurnished(t *testing.T) (r router, before string) {
	t.Helper()
	r = start(t)
	r.call(200, post("/packages/feeds", `{"name": "extra", "url": "`+r.publishFeed()+`"}`))
	r.call(200, setKey(vm.OperatorKey))
	r.call(204, setPassword(oldPassword))
	r.sh("sync")
	return r, r.sh(inventory)
}

// inventory prints all that oneOfEach changes.
const inventory = `
for file in /etc/dropbear/authorized_keys /etc/shadow /etc/passwd /etc/banner /etc/apk/world; do
	echo "$(ls -l $file | awk '{print $1, $3, $4}') $(sha256sum $file)"
done
echo $(ls / /etc/crontabs /etc/init.d /etc/rc.d)
apk list --installed 2>/dev/null
for service in cron dnsmasq greeter; do
	echo $service runs: $(ubus call service list | jsonfilter -e "@.$service.instances.*.running")
done`

// admitsOnly checks that dropbear takes one key and one password, and refuses the other two.
func (r router) admitsOnly(key vm.Key, password string) {
	r.t.Helper()
	for name, auth := range map[string]ssh.AuthMethod{
		string(vm.OperatorKey): vm.OperatorKey.Auth(),
		string(newKey):         newKey.Auth(),
		oldPassword:            ssh.Password(oldPassword),
		newPassword:            ssh.Password(newPassword),
	} {
		equal(r.t, "a login with "+name, r.logsIn(auth), name == string(key) || name == password)
	}
}

// logsIn ends the test unless dropbear either takes a login or refuses it.
func (r router) logsIn(auth ssh.AuthMethod) bool {
	r.t.Helper()
	_, err := vm.SSHWith(auth, r.host, r.address+":22", "true")
	if err != nil && !strings.Contains(err.Error(), "unable to authenticate") {
		r.t.Fatal(err)
	}
	return err == nil
}

func (r router) wantOneOfEach() {
	r.t.Helper()
	r.admitsOnly(newKey, newPassword)
	now, err := vm.SSHWith(newKey.Auth(), r.host, r.address+":22", inventory+"\ncat /etc/banner /greeting")
	must(r.t, err)
	contains(r.t, now, "cron runs: true", "dnsmasq runs:\n", "greeter runs: true", "S60greeter", "new\nhello")
	equal(r.t, "dnsmasq is enabled", strings.Contains(now, "S19dnsmasq"), false)
}

func (r router) wantAsFurnished(before string) {
	r.t.Helper()
	r.admitsOnly(vm.OperatorKey, oldPassword)
	eventually(r.t, r.resolves, r.forwards)
	equal(r.t, "the inventory", r.sh(inventory), before)
	r.lease()
}

// tokenIn finds the window in what a guard said.
func tokenIn(said string) string {
	return regexp.MustCompile(`armed (\S+)`).FindStringSubmatch(said)[1]
}

// abandon runs a guard that dies between its reloads and its ack, and returns the path of its window.
func (r router) abandon(flags string, requests ...request) string {
	r.t.Helper()
	const killed = -1
	r.put("die", "#!/bin/sh\nkill -KILL $PPID\n")
	r.run("chmod", "+x", "die")
	return "/confirm/" + tokenIn(r.guard(killed, "--timeout=600 --check=./die "+flags, requests...))
}

// expire brings a window's deadline near, and waits for its rollback.
func (r router) expire(window string) {
	r.t.Helper()
	r.call(200, patch(window, `{"timeout": 1}`))
	r.awaitRollback(window, "deadline")
}

// cutPower waits for the boot, and for the rollback that this makes.
func (r router) cutPower(window string) {
	r.t.Helper()
	must(r.t, machine.CutPower())
	must(r.t, machine.AwaitBoot(r.t.Context()))
	r.awaitRollback(window, "reboot")
}

func (r router) awaitRollback(window, cause string) {
	r.t.Helper()
	eventually(r.t,
		r.answers(200, get(window), `"phase": "rolledback"`, `"cause": "`+cause+`"`),
		not(r.answers(200, get(window), `"removing"`), "packages are still to be removed"))
	if body := r.call(200, get(window)).body; strings.Contains(body, `"error": "`) {
		r.t.Errorf("part of the rollback failed: %s", body)
	}
}

func TestOneOfEachIsRolledBack(t *testing.T) {
	for name, end := range map[string]func(router, string){"deadline": router.expire, "power cut": router.cutPower} {
		t.Run(name, func(t *testing.T) {
			r, before := startFurnished(t)
			window := r.abandon("", oneOfEach...)
			r.wantOneOfEach()

			end(r, window)
			r.wantAsFurnished(before)
		})
	}
}

func TestOneOfEachIsUndone(t *testing.T) {
	r, before := startFurnished(t)
	token := tokenIn(r.guard(kept, "", oneOfEach...))
	r.wantOneOfEach()
	contains(t, r.run("uapictl", "diff", token), "password root", "+ package greeter", "+ package greeting")

	contains(t, r.run("uapictl", "undo", token), "acked")
	r.wantAsFurnished(before)

	r.sh("ls /etc/apply-confirm.checkpoints/*" + token)
	backedUp := r.sh("sysupgrade -l")
	contains(t, backedUp, "/etc/apply-confirm/")
	equal(t, "a backup has checkpoints", strings.Contains(backedUp, "checkpoints"), false)
}

func TestBadFirewallIncludeIsRolledBack(t *testing.T) {
	const include = "/etc/nftables.d/90-mine.nft"
	const dropsTheAPI = `chain mine { type filter hook input priority -1; tcp dport 8443 drop; }\n`
	for name, tt := range map[string]struct{ content, flags, said, cause string }{
		"broken":  {`chain {\n`, "", "syntax error", "reload_failed"},
		"lockout": {dropsTheAPI, "--wait=60 " + shortWindow, "rolled back", "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			// Only a reload takes this chain away.
			r.sh("nft add chain inet fw4 stale; nft add rule inet fw4 stale counter comment stale")

			said := r.guard(rolledBack, tt.flags, put("/files"+include, `{"content": "`+tt.content+`"}`))
			contains(t, said, tt.said)
			r.awaitRollback("/confirm/"+tokenIn(said), tt.cause)
			r.sh("test ! -e " + include)
			equal(t, "rules left over", r.sh(`nft list ruleset | grep -e 'dport 8443' -e 'comment "stale"' || true`), "")
			eventually(t, r.forwards, r.wanIsClosed)
		})
	}
}

func TestStoppedFirewallAndSSHComeBack(t *testing.T) {
	r := start(t)
	window := r.arm(`{"wide": true, "timeout": 600}`)
	r.call(200, patch("/services/firewall", `{"running": false}`))
	eventually(t, r.fromWAN().admitsSSH)
	r.call(200, patch("/services/dropbear", `{"running": false}`))
	eventually(t, not(r.admitsSSH, "dropbear still answers"))

	r.expire(window)
	eventually(t, r.admitsSSH, r.forwards)
	must(t, r.wanIsClosed())
}

func TestSysctlFollowsItsFileBack(t *testing.T) {
	r := start(t)
	swappiness := func(value string) request {
		return put("/files/etc/sysctl.conf", `{"content": "vm.swappiness=`+value+`\n", "service": "sysctl"}`)
	}
	const inKernel = "cat /proc/sys/vm/swappiness"
	r.call(200, swappiness("11"))

	for _, end := range []func(string){r.expire, r.cutPower} {
		window := r.abandon("", swappiness("22"))
		equal(t, "in the window", r.sh(inKernel), "22")
		end(window)
		equal(t, "after it", r.sh(inKernel), "11")
	}
}

func TestLoginWarningAgreesWithDropbear(t *testing.T) {
	noKeys := put("/system/authorized_keys", `{"keys": []}`)
	noPasswords := patch("/dropbear/instances/main", `{"password_auth": false}`)
	for name, tt := range map[string]struct {
		changes []request
		// loose is a path that anyone may write.
		loose string
		shut  bool
	}{
		"a key is left":      {changes: []request{noPasswords}},
		"a password is left": {changes: []request{noKeys}},
		"neither":            {changes: []request{noKeys, noPasswords}, shut: true},
		"loose key file":     {changes: []request{noPasswords}, loose: "/etc/dropbear/authorized_keys"},
		"loose directory":    {changes: []request{noPasswords}, loose: "/etc/dropbear", shut: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.call(200, setKey(vm.OperatorKey))
			r.call(204, setPassword(oldPassword))
			if tt.loose != "" {
				r.sh("chmod go+w " + tt.loose)
			}

			said := r.guard(kept, "", tt.changes...)
			equal(t, "the guard warned", strings.Contains(said, "no way to log in"), tt.shut)
			equal(t, "dropbear lets nobody in", !r.logsIn(vm.OperatorKey.Auth()) && !r.logsIn(ssh.Password(oldPassword)), tt.shut)
		})
	}
}

func TestFileIsStagedAndUndoneWithoutUapi(t *testing.T) {
	r := start(t)
	r.sh("service uapi stop")
	eventually(t, not(r.holds("pidof uapi"), "uapi still runs"))
	const include = "/etc/nftables.d/90-mine.nft"
	const stage = "apply-confirm stage --timeout 600 --file " + include + " --file /etc/banner"
	const edit = "echo new >/etc/banner; " +
		"echo 'chain mine { counter comment mine; }' >" + include + "; service firewall reload"
	const state = `cat /etc/banner; ls /etc/nftables.d; nft list ruleset | grep 'comment "mine"' || true`
	before := r.sh(state)

	r.sh(stage + "; " + edit + "; apply-confirm rollback")
	equal(t, "after a rollback", r.sh(state), before)

	token := r.sh(stage)
	r.sh(edit + "; apply-confirm ack " + token)
	contains(t, r.sh(state), `comment "mine"`)
	contains(t, r.sh("apply-confirm log"), token, include)
	contains(t, r.sh("apply-confirm diff "+token), "+ file "+include, "~ file /etc/banner")
	r.sh("apply-confirm ack $(apply-confirm undo " + token + ")")
	equal(t, "after an undo", r.sh(state), before)
}

package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const (
	everything = `{"packages":["*"],"files":["/etc/motd"],"services":["lldpd"],"users":["root"],` +
		`"lists":["keys","cron_jobs"],"ledger":true}`
	guestNetwork = "config wifi-iface 'guest'\n\toption device radio0\n\toption ssid Guest\n" +
		"\toption encryption psk2\n\toption key correct-marker\n"
)

func readState(c *rig.Caller) transact.State {
	return rig.Decode[transact.State](c.Call("POST", "/state", everything).OK())
}

func sectionEdits(edits ...string) string { return `"sections":[` + strings.Join(edits, ",") + "]" }

func newLease(id, address string) string {
	return fmt.Sprintf(`{"package":"dhcp","id":%q,"create":true,"type":"host","set":{"name":%[1]q,"ip":%q}}`, id, address)
}

func TestStateGivesOnlyWhatTheTokenMayRead(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/motd", "hello\n")
	r.Write("/etc/crontabs/root", "0 4 * * * reboot\n")
	r.Call("POST", "/transaction", `{"ledgers":{"":{"digest":"d","head":{},"entries":{`+
		`"file /etc/motd":{},"section firewall rule web":{}}}}}`).OK()

	all := readState(r.Caller)
	check.Equal(t, "what an administrator sees", []int{len(all.Files), len(all.Services), len(all.CronJobs), len(all.Denied)},
		[]int{1, 1, 1, 0})
	check.Equal(t, "the daemon's own package", all.Packages["uapi"], nil)

	some := readState(r.Token("rules", "firewall:rules:ro"))
	check.Equal(t, "other things", len(some.Files)+len(some.Services)+len(some.CronJobs)+len(some.Users), 0)
	for name, pkg := range some.Packages {
		for _, s := range pkg.Sections {
			check.Equal(t, "a section", name+"."+s.Type, "firewall.rule")
		}
	}
	check.Equal(t, "partial", some.Packages["firewall"].Partial && len(some.Packages["firewall"].Sections) > 0, true)
	check.Equal(t, "entries", slices.Collect(maps.Keys(some.Ledgers[""].Entries)), []string{"section firewall rule web"})
	check.Contains(t, strings.Join(some.Denied, " "), "files:ro", "firewall:zones:ro")
}

func TestStateComparesASecretOnlyForWhoMayWriteIt(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("wireless", guestNetwork)
	right := transact.Candidate("correct-marker")
	query := `{"packages":["wireless","uapi"],"secrets":["` + right + `"]}`
	written, read := r.Call("POST", "/state", query).OK().Body, r.Token("reader", "*:ro").Call("POST", "/state", query).OK().Body
	check.Contains(t, written, right)
	check.Lacks(t, read, right)
	for _, unwanted := range []string{"marker", `"hash"`, `"salt"`} {
		check.Lacks(t, written+read, unwanted)
	}
}

func TestStateIsConditional(t *testing.T) {
	r := rig.Started(t)
	const path = "/state?package=*&file=/etc/motd"
	tag := r.Get(path).OK().Header.Get("ETag")
	r.Call("GET", path, "", "If-None-Match", tag).Want(304)
	r.Write("/etc/motd", "new\n")
	tag = r.Call("GET", path, "", "If-None-Match", tag).Want(200).Header.Get("ETag")
	r.AppendTo("dhcp", "config host\n")
	r.Call("GET", path, "", "If-None-Match", tag).Want(200)
	r.Get("/state?package=../shadow").Refused(400, "bad_request")
}

func TestTransactionValidatesOnlyItsResult(t *testing.T) {
	r := rig.Started(t)
	r.Call("POST", "/transaction", "{"+sectionEdits(newLease("a", "192.168.1.11"), newLease("b", "192.168.1.12"))+"}").OK()
	const aTakesB = `{"package":"dhcp","id":"a","set":{"ip":"192.168.1.12"}}`
	const motd = `"files":[{"path":"/etc/motd","content_base64":"aGk="}],`
	before := r.Files()
	r.Call("POST", "/transaction", "{"+motd+sectionEdits(aTakesB)+"}").Refused(422, "validation_failed")
	swap := "{" + motd + sectionEdits(aTakesB, `{"package":"dhcp","id":"b","set":{"ip":"192.168.1.11"}}`) + "}"
	r.Call("POST", "/transaction?dry_run=1", swap).OK()
	r.WantFiles(before)
	check.Equal(t, "the file", r.Exists("/etc/motd"), false)

	r.Call("POST", "/transaction", swap).OK()
	check.Equal(t, "a", r.Options("dhcp", "a"), []string{"ip=192.168.1.12", "name=a"})
	r.WantReloads("dnsmasq", "odhcpd", "dnsmasq", "odhcpd")
}

func TestTransactionRefusesWhatHasMovedSinceItsRead(t *testing.T) {
	r := rig.Started(t)
	expect := fmt.Sprintf(`{"expect":{"uci:dhcp":%q},`, readState(r.Caller).Hashes["uci:dhcp"])
	r.Call("POST", "/transaction", expect+sectionEdits(newLease("a", "192.168.1.11"))+"}").OK()
	r.Call("POST", "/transaction", expect+sectionEdits(newLease("b", "192.168.1.12"))+"}").Refused(412, "precondition_failed")
}

func TestTransactionNeedsTheScopeOfEachEdit(t *testing.T) {
	r := rig.Started(t)
	leases := r.Token("leases", "dhcp:hosts:rw")
	before := r.Files()
	for _, edits := range []string{
		sectionEdits(`{"package":"dhcp","id":"lan","set":{"start":"7"}}`),
		sectionEdits(`{"package":"dhcp","id":"lan","type":"host"}`),
		sectionEdits(`{"package":"dhcp","id":"lan","delete":true}`),
		sectionEdits(`{"package":"dhcp","id":"x","create":true,"type":"host","raw":true}`),
		sectionEdits(`{"package":"uapi","id":"x","create":true,"type":"token","set":{"scopes":["*:rw"]}}`),
		`"files":[{"path":"/etc/motd","content_base64":""}]`,
		`"keys":{"add":["` + rig.PublicKey + `"]}`,
		`"cron_jobs":{"add":[{"schedule":"0 4 * * *","command":"reboot"}]}`,
		`"feeds":[{"name":"mine","url":"https://feed.example/packages.adb"}]`,
		`"users":[{"name":"ann"}]`,
		`"passwords":[{"user":"root","password":"correct horse"}]`,
		`"services":[{"name":"lldpd","running":false}]`,
		`"ledgers":{"":{"entries":{"file /etc/motd":{}}}}`,
		`"ledgers":{"":{"head":{"host":"other"}}}`,
	} {
		leases.Call("POST", "/transaction", "{"+edits+"}").Refused(403, "insufficient_scope")
	}
	r.WantFiles(before)
	leases.Call("POST", "/transaction", "{"+sectionEdits(newLease("a", "192.168.1.11"))+
		`,"ledgers":{"":{"head":{},"entries":{"section dhcp host a":{}}}}}`).OK()
}

func TestLedgerIsRolledBackWithItsTransaction(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["dhcp"],"wide":true`)
	r.Call("POST", "/transaction", "{"+sectionEdits(newLease("a", "192.168.1.11"))+
		`,"ledgers":{"":{"head":{},"entries":{"section dhcp host a":{"made":true}}}}}`).OK()
	check.Equal(t, "ledgers", len(readState(r.Caller).Ledgers), 1)
	r.Rollback(token).OK()
	check.Equal(t, "ledgers", len(readState(r.Caller).Ledgers), 0)
}

func TestTransactionHoldsFiveThousandSections(t *testing.T) {
	r := rig.Started(t)
	edits := make([]string, 5000)
	for i := range edits {
		edits[i] = fmt.Sprintf(`{"package":"firewall","id":"r%d","create":true,"type":"rule",`+
			`"set":{"src":"wan","proto":["tcp"],"dest_port":"%d","target":"DROP"}}`, i, 1000+i)
	}
	r.Call("POST", "/transaction", "{"+sectionEdits(edits...)+"}").OK()
	check.Equal(t, "rules", strings.Count(r.File("firewall"), "config rule 'r"), len(edits))
}

package applyconfirm_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

const (
	token  = "ac_1718900000_0123abcd"
	dir    = "/etc/apply-confirm/pending/" + token
	record = `{"format":1,"token":"` + token + `","phase":"armed","reason":"stage","reload":"each","files":[` +
		`{"package":"firewall","sha256":"00","mode":384,"uid":0,"gid":0,"services":["firewall"]},` +
		`{"package":"sqm","sha256":""}],` +
		`"always":["log?"],"timeout":90,"armed_at":{"wall":1718900000,"uptime_ns":1000000000,"boot":"b"},` +
		`"deadline":{"wall":1718900090,"uptime_ns":91000000000,"boot":"b"},"limit_ns":3601000000000,` +
		`"owed":{"services":["firewall"]},"reloaded":{"services":["sqm"]}}`
)

// FuzzWindowRecord puts any bytes in the place of an open window's record. Whatever
// they say, the window must stay one that a supervisor can roll back.
func FuzzWindowRecord(f *testing.F) {
	store, put := armed(f)
	if w := put(f, record); !w.Live(clock()) {
		f.Fatalf("the sound record was not believed: %s", w.Reason)
	}
	for _, seed := range []string{record, record[:len(record)/2], "", "null", "\x00\x00\x00\x00"} {
		f.Add(seed)
	}
	for _, damage := range [][2]string{
		{`"armed"`, `"armee"`}, {`"armed"`, `"committed"`}, {`"armed"`, `"armed","cause":"../x"`},
		{"0123abcd", "0123abce"}, {`"files"`, `"filez"`},
		{`"package":"sqm"`, `"package":"sqn"`}, {`"files":[`, `"files":[{"package":"../passwd"},`}, {"log?", "../log"},
		{`"owed":{"services":["`, `"owed":{"services":["/`},
		{"91000000000", "9100000000000"}, {"91000000000", "-9223372036854775808"},
	} {
		f.Add(strings.Replace(record, damage[0], damage[1], 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := put(t, text)
		if found, err := store.Find(token); err != nil || found == nil || !found.Open() {
			t.Fatalf("the window is not open under its token: %+v, %v", found, err)
		}
		if !w.Guards("firewall") || !w.Guards("sqm") {
			t.Fatalf("a rollback would restore only %q", w.Packages())
		}
		if w.Live(clock()) && w.Left(clock()) > w.Limit {
			t.Fatalf("%v are left, which is past the limit", w.Left(clock()))
		}
		if strings.Contains(string(w.Cause), "/") {
			t.Fatalf("a rollback would name its marker after %q", w.Cause)
		}
		services := w.Services().With(w.Owed).With(w.Reloaded).Services
		if slices.ContainsFunc(w.Packages(), func(pkg string) bool { return !uci.ValidPackage(pkg) }) ||
			slices.ContainsFunc(services, func(s openwrt.Service) bool { return !s.Valid() }) {
			t.Fatalf("a rollback would make paths of %q and %q", w.Packages(), services)
		}
		if saved := marshal(t, w); marshal(t, put(t, saved)) != saved {
			t.Fatalf("%s does not read back", saved)
		}
	})
}

func clock() openwrt.Instant {
	return openwrt.Instant{Wall: 1718900001, Uptime: 2 * time.Second, Boot: "b"}
}

// armed lays out a window over two packages. put replaces its record, and reads it.
func armed(f *testing.F) (store *applyconfirm.Store, put func(testing.TB, string) *applyconfirm.Window) {
	root, err := openwrt.NewRoot(f.TempDir())
	if err == nil {
		err = errors.Join(
			os.MkdirAll(root.Path(dir+"/files"), 0o700),
			os.MkdirAll(root.Path("/var/run/apply-confirm"), 0o700),
			os.WriteFile(root.Path(dir+"/files/firewall"), nil, 0o600),
			os.WriteFile(root.Path(dir+"/files/sqm.absent"), nil, 0o600),
			os.Symlink(dir, root.Path("/var/run/apply-confirm/window.armed.")),
		)
	}
	if err != nil {
		f.Fatal(err)
	}
	store = applyconfirm.NewStore(root, clock)
	return store, func(t testing.TB, text string) *applyconfirm.Window {
		// ext4 flushes a file that is overwritten, which would be most of the cost.
		path := root.Path(dir + "/window.json")
		if err := errors.Join(os.RemoveAll(path), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		w, err := store.Current()
		if w == nil || err != nil {
			t.Fatalf("the window is lost: %v", err)
		}
		return w
	}
}

func marshal(t *testing.T, w *applyconfirm.Window) string {
	data, err := json.Marshal(w)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

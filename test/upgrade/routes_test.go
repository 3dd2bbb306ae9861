package upgrade

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

// request is for two packages that both hold "abcdef".
func request(installedSize int64) string {
	const one = `{"name":%q,"sha256":"%x","size":6,"installed_size":%d}`
	sum := sha256.Sum256([]byte("abcdef"))
	return fmt.Sprintf(`{"id":"a","version":"9.0.0-r1","packages":[`+one+`,`+one+`]}`,
		"apply-confirm", sum, installedSize, "uapi", sum, installedSize)
}

func TestRoutesRefuseWhatCouldNotBeRolledBack(t *testing.T) {
	_, r := single(t, apk)
	before := r.flash()
	good := request(6)
	r.Call("POST", upgradewire.CheckPath, good).OK()
	for _, path := range []string{upgradewire.CheckPath, upgradewire.DaemonsPath} {
		full := r.Call("POST", path, request(1<<49)).Refused(409, "no_room")
		check.Contains(t, full.Message, "KiB of flash", "Remove packages or files")
	}
	r.Write("/proc/mounts", "/dev/ubi0_1 /overlay ubifs rw 0 0\noverlayfs:/overlay / overlay rw 0 0\n")
	// That is 65% of twice 10^11 KiB, and the margins.
	check.Contains(t, r.Call("POST", upgradewire.CheckPath, request(1e11<<10)).Body, "needs 130000000")
	for old, bad := range map[string]string{
		`"id":"a"`: `"id":"../a"`, `9.0.0-r1`: `9 0`, `"uapi"`: `"dropbear"`, `"size":6`: `"size":-1`,
		`"packages"`: `"timeout":5,"packages"`,
	} {
		r.Call("POST", upgradewire.DaemonsPath, strings.Replace(good, old, bad, 1)).Refused(400, "bad_request")
	}

	const upload = upgradewire.UploadsPath + "apply-confirm"
	r.Call("PUT", upgradewire.UploadsPath+"dropbear?offset=0", "abc").Refused(404, "not_found")
	r.Call("PUT", upload, "abc").Refused(400, "bad_request")
	r.Call("PUT", upload+"?offset=3", "def").Refused(409, "conflict")
	r.Call("PUT", upload+"?offset=0", "abcxyzzy").OK()
	check.Contains(t, r.Call("POST", upgradewire.DaemonsPath, good).Refused(409, "conflict").Message, "of apply-confirm")
	r.Call("PUT", upload+"?offset=3", "def").OK()
	check.Contains(t, r.Call("POST", upgradewire.DaemonsPath, good).Refused(409, "conflict").Message, "of uapi")
	check.Equal(t, "flash", r.flash(), before)

	r.Write(apk.info+"/uapi.list", "")
	check.Contains(t, r.Call("POST", upgradewire.CheckPath, good).Refused(409, "conflict").Message, "apk has not installed")
}

func TestUpgradeNeedsTheScopesOfPackagesAndFiles(t *testing.T) {
	_, r := single(t, opkg)
	packages, files := r.Token("packages", "packages:rw"), r.Token("files", "files:rw")
	packages.Get(upgradewire.DaemonsPath).OK()
	for _, call := range [][2]string{
		{"POST", upgradewire.CheckPath}, {"PUT", upgradewire.UploadsPath + "uapi?offset=0"},
		{"POST", upgradewire.DaemonsPath}, {"POST", upgradewire.DaemonsPath + "/a"},
		{"DELETE", upgradewire.DaemonsPath + "/a"},
	} {
		refusal := packages.Call(call[0], call[1], "").Refused(403, "insufficient_scope")
		check.Equal(t, "missing", refusal.MissingScopes, []string{"files:rw"})
		files.Call(call[0], call[1], "").Refused(403, "insufficient_scope")
	}
	r.Token("both", "packages:rw", "files:rw").Call("POST", upgradewire.CheckPath, request(6)).OK()
}

// throughProxy binds the fleet to a proxy on loopback, which passes requests to serve with the way to the router.
func throughProxy(s *estate.Squad, r router, serve func(http.ResponseWriter, *http.Request, http.Handler)) {
	target, err := url.Parse(strings.TrimSuffix(r.PlainEndpoint, "/api/v3"))
	check.Must(r.T, err)
	onward := httputil.NewSingleHostReverseProxy(target)
	onward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { serve(w, req, onward) }))
	r.T.Cleanup(proxy.Close)
	r.Endpoint, r.Fingerprint = proxy.URL+"/api/v3", ""
	s.Bind()
}

func TestUpgradeOutlastsLostAnswersAndSmallBodies(t *testing.T) {
	s, r := single(t, apk)
	r.AppendTo("uapi", "\nconfig limits\n\toption max_body_bytes 50000\n")
	var parts atomic.Int64
	throughProxy(s, r, func(w http.ResponseWriter, req *http.Request, onward http.Handler) {
		beginsOrAcks := req.Method == http.MethodPost && strings.Contains(req.URL.Path, upgradewire.DaemonsPath)
		if beginsOrAcks || req.Method == http.MethodPut && parts.Add(1) == 1 {
			onward.ServeHTTP(httptest.NewRecorder(), req)
			panic(http.ErrAbortHandler)
		}
		onward.ServeHTTP(w, req)
	})
	check.Contains(t, s.Fleet(0, patient...), "1 upgraded")
	r.wantUpgraded()
}

func TestDaemonWithoutTheRoutesIsLeftToEnroll(t *testing.T) {
	s, r := single(t, apk)
	throughProxy(s, r, func(w http.ResponseWriter, req *http.Request, onward http.Handler) {
		req.URL.Path = strings.Replace(req.URL.Path, "/upgrades/", "/unknown/", 1)
		onward.ServeHTTP(w, req)
	})
	check.Contains(t, s.Fleet(1, patient...), "cannot upgrade itself", "pravo fleet enroll gw1 --ssh")
}

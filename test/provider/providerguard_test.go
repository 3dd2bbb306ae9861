//go:build e2e

package provider

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/measure"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestE2EProviderAppliesTheExampleWithOneReloadEach(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "\nconfig confirm\n\toption settle 0\n")
	w := newWorkspace(r, "")
	check.Must(t, os.Remove(filepath.Join(w.dir, "main.tf")))
	check.Must(t, os.Remove(filepath.Join(w.dir, "versions.tf")))
	check.Must(t, os.CopyFS(w.dir, os.DirFS("../../examples/home")))
	w.env = append(w.env, "TF_VAR_guest_passphrase=be our guest", "TF_VAR_wireguard_private_key="+rig.WireGuardKey("C"),
		`TF_VAR_wireguard_peers={ phone = { public_key = "`+rig.WireGuardKey("E")+`", host = 2 } }`)
	w.tofu(0, "fmt", "-check", "-diff")
	check.Contains(t, w.guardedApply(0), "acked")
	check.Equal(t, "reloads", slices.Sorted(slices.Values(r.Reloads())), strings.Fields("dnsmasq firewall log network odhcpd system"))
	w.wantPlan()
	check.Lacks(t, w.state(), "be our guest")
}

func TestE2EProviderAgreesWithTheRouterAfterAFailureHalfWay(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_firewall_zone", `name = "guest"`)+block("uapi_file", `path = "/etc/motd"; content = "hello"`)+
		block("uapi_firewall_rule", `target = "MARK"; match = { src_zone = uapi_firewall_zone.it.name }`))
	check.Contains(t, w.guardedApply(1), "set_mark is required", "acked")
	check.Contains(t, r.File("firewall"), "'guest'")
	r.WantReloads("firewall")
	w.wantPlan("create uapi_firewall_rule.it")
}

func TestE2ELabRollsBackAnApplyThatCutsAccess(t *testing.T) {
	l := rig.StartedLab(t)
	w := newWorkspace(l.Router, block("uapi_system", `hostname = "before"`))
	w.run = l.Operator.Command
	w.apply()
	before := l.Files()
	w.configure(block("uapi_system", `hostname = "after"`) +
		block("uapi_firewall_rule", `target = "DROP"; match = { src_zone = "lan", proto = ["tcp"], dest_port = ["8443"] }`))
	changes := []string{"create uapi_firewall_rule.it", "update uapi_system.it"}
	for cause, flags := range map[string]string{"request": "", "deadline": "--force --timeout 15 --wait 60"} {
		w.wantPlan(changes...)
		check.Contains(t, w.guardedApply(70, strings.Fields(flags)...), "Apply complete", "-refresh-only")
		l.WantAsBefore(before, cause)
		w.tofu(0, "apply", "-refresh-only", "-auto-approve")
		check.Lacks(t, w.state(), "DROP")
	}
	w.wantPlan(changes...)
}

// Each write reaches the router, and its first answer is lost.
func TestE2EProviderSurvivesLostAnswers(t *testing.T) {
	r := rig.Started(t).WithSystemTools()
	target, err := url.Parse(strings.TrimSuffix(r.Endpoint, "/api/v3"))
	check.Must(t, err)
	var seen sync.Map
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, again := seen.LoadOrStore(req.Method+req.URL.Path, true); again || req.Method == http.MethodGet {
			forward.ServeHTTP(w, req)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	}))
	defer proxy.Close()

	before := r.Files()
	config := func(name string) string {
		return block("uapi_firewall_rule", `target = "DROP"; name = "`+name+`"`) + block("uapi_cron_job", `schedule = "0 4 * * *"; command = "`+name+`"`)
	}
	w := newWorkspace(r, config("first"))
	w.env = append(w.env, "UAPI_ENDPOINT="+proxy.URL)
	w.apply()
	w.configure(config("second"))
	w.apply()
	w.tofu(0, "destroy", "-auto-approve")
	r.WantFiles(before)
	check.Equal(t, "reloads of the firewall", strings.Count(strings.Join(r.Reloads(), " "), "firewall"), 3)
	check.Equal(t, "crontab", r.Read("/etc/crontabs/root"), "")
}

// applyHosts creates 100 static leases, at OpenTofu's default parallelism.
func applyHosts(tb testing.TB, reloadSeconds string, guarded bool) (took time.Duration, reloads int) {
	r := rig.NewRouter(tb).Start()
	defer r.Stop()
	r.Write("/sandbox/dnsmasq.delay", reloadSeconds+"\n")
	w := newWorkspace(r, block("uapi_dhcp_host", `count = 100; macs = [format("02:00:00:00:77:%02x", count.index)]; ip = "192.168.1.${count.index + 100}"`))
	began := time.Now()
	if guarded {
		w.guardedApply(0)
	} else {
		w.tofu(0, "apply", "-auto-approve")
	}
	took = time.Since(began)
	check.Equal(tb, "hosts", strings.Count(r.File("dhcp"), "02:00:00:00:77:"), 100)
	return took, strings.Count(fmt.Sprint(r.Reloads()), "dnsmasq")
}

func TestE2EProviderReloadsOnceUnderAGuard(t *testing.T) {
	t.Parallel()
	_, reloads := applyHosts(t, "0.2", true)
	check.Equal(t, "reloads", reloads, 1)
}

func BenchmarkProviderApply(b *testing.B) {
	var plain, guarded, seconds, reloads []float64
	for range 5 {
		instant, _ := applyHosts(b, "0", false)
		slow, n := applyHosts(b, "0.2", false)
		plain = append(plain, slow.Seconds()/instant.Seconds())
		reloads = append(reloads, float64(n))

		instant, _ = applyHosts(b, "0", true)
		slow, _ = applyHosts(b, "0.2", true)
		guarded = append(guarded, slow.Seconds()/instant.Seconds())
		seconds = append(seconds, slow.Seconds())
	}
	b.ReportMetric(slices.Max(reloads), "plain-reloads")
	b.ReportMetric(measure.Median(plain), "plain-x-instant")
	b.ReportMetric(measure.Median(guarded), "guarded-x-instant")
	b.ReportMetric(measure.Median(seconds), "guarded-s")
}

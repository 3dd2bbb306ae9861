package env

import (
	"context"
	"encoding/json"
	"fmt"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestCostlyInputLeavesTheServerWorking(t *testing.T) {
	t.Parallel()
	runScenarios(t, map[string]func(*team){
		"endless policy": outlastsAnEndlessPolicy,
		"memory":         refusesWhatNeedsTooMuchMemory,
		"old values":     hidesOldValuesFromPolicies,
		"slow clients":   stopsForNoClient,
		"runs":           sharesItsRuns,
	}, inBolt)
}

// endlessPolicy keeps nothing, so only the limit of time can end it.
const endlessPolicy = `import "list"
_n: list.Range(0, 3000, 1)
x: [for a in _n for b in _n for c in _n if c < 0 {c}]
`

func pushBody(t testing.TB, files map[string]string) string {
	data := map[string][]byte{}
	for name, text := range files {
		data[name] = []byte(text)
	}
	body, err := json.Marshal(map[string]any{"message": "costly", "files": data})
	check.Must(t, err)
	return string(body)
}

// workers lists the processes that the server has started.
func (m *team) workers() []string {
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", m.server.Process.Pid))
	check.Must(m.T, err)
	var all []string
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may have ended
		all = append(all, strings.Fields(string(text))...)
	}
	return all
}

func outlastsAnEndlessPolicy(m *team) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		m.T.Skip("this needs a /proc that lists children, which " + runtime.GOOS + " lacks here")
	}
	m.join("bob", "developer")
	m.as("bob", 0, "env create scratch")
	body := pushBody(m.T, map[string]string{"policy/slow.cue": endlessPolicy})
	push := func(ctx context.Context) {
		req, _ := http.NewRequestWithContext(ctx, "POST", m.url+"/api/v1/orgs/acme/environments/scratch/push", strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer "+m.tokens["bob"])
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
		}
	}
	busy := func() bool { return len(m.workers()) > 0 }

	ctx, hangUp := context.WithCancel(m.T.Context())
	defer hangUp()
	for range 3 {
		go push(ctx)
	}
	check.Eventually(m.T, "a worker", busy)
	m.do(0, "env create lab")
	m.push("lab", "a=1")
	check.Eventually(m.T, "the policy still to run", busy)
	hangUp()
	check.Eventually(m.T, "the worker's end", func() bool { return !busy() })

	go push(m.T.Context())
	check.Eventually(m.T, "a worker", busy)
	m.do(0, "env member remove bob")
	check.Must(m.T, m.server.Process.Signal(syscall.SIGTERM))
	check.Must(m.T, m.server.Wait())
}

func refusesWhatNeedsTooMuchMemory(m *team) {
	doubling := "s0: \"0123456789abcdef\"\n"
	for i := range 40 {
		doubling += fmt.Sprintf("s%d: s%d + s%[2]d\n", i+1, i)
	}
	// No alias repeats the label, so only the worker's limit can refuse it.
	template := estate.Documents("type: Host\nname: gw\nlabels: {big: "+strings.Repeat("x", 1<<20)+"}", "type: Layer\nname: base",
		"type: File\nname: f\ndesired: {path: /f, content: '"+strings.Repeat("{{ labels.big }}", 5000)+"'}")
	for _, c := range []struct{ name, text, want string }{
		{"policy/double.cue", doubling, "the policies (policy/double.cue) need more than 256 MiB"},
		{"template.yaml", template, "resolving that tree needs more than 384 MiB"},
		{"list.yaml", "[" + strings.Repeat("a,", 4_000_000) + "]", "list.yaml:1: it has more than 1000000"},
	} {
		check.Must(m.T, os.RemoveAll(m.Dir+"/model"))
		m.Put("model/"+c.name, c.text)
		check.Contains(m.T, m.do(6, "env push --dir model -m costly"), c.want)
	}

	m.Put("double.cue", doubling)
	check.Contains(m.T, m.do(5, "fleet plan --env prod --policy double.cue"), "need more than 256 MiB")

	// This one costs nothing until it is given a plan.
	m.push("prod", "a=1")
	m.bindTo("prod", rig.NewRouter(m.T).Start())
	m.Put("late.cue", strings.Replace(doubling, `"0123456789abcdef"`, "actor\nactor: string", 1))
	check.Contains(m.T, m.do(5, "fleet plan --env prod --policy late.cue"), "host gw: the policies (late.cue) need more than 384 MiB")

	status, text, _ := m.send("PUT", "/api/v1/orgs/acme/members/ada", `{"domains": [`+strings.Repeat(`"",`, 1_000_001)+`""]}`,
		"Authorization", "Bearer "+m.tokens["ada"])
	check.Contains(m.T, fmt.Sprint(status, text), "400", "more than 1000000 commas")
}

func stopsForNoClient(m *team) {
	padded := "token=" + m.tokens["ada"] + "&padding=" + strings.Repeat("x", 64<<10)
	status, _, _ := m.send("POST", "/sign-in", padded, "Content-Type", formType)
	check.Equal(m.T, "signing in with a large form", status, 401)

	finish := m.holdBody("ada", "POST", "/members", `{"name": "bob", "role": "analyst"}`)
	check.Must(m.T, m.server.Process.Signal(syscall.SIGTERM))
	stopped := make(chan error)
	go func() { stopped <- m.server.Wait() }()
	select {
	case err := <-stopped:
		check.Must(m.T, err)
	case <-time.After(time.Minute):
		finish()
		m.T.Errorf("the server has waited for a body, and then ended with %v", <-stopped)
	}
}

// sharesItsRuns holds plans up at a router that never answers.
func sharesItsRuns(m *team) {
	m.push("prod", "a=1")
	m.bindThrough("prod", rig.NewRouter(m.T).Start(), func() { <-m.T.Context().Done() })
	m.do(0, "env create lab")
	m.join("bob", "developer")
	begin := func(env string) {
		url := m.url + "/api/v1/orgs/acme/environments/" + env + "/plan"
		req, err := http.NewRequestWithContext(m.T.Context(), "POST", url, nil)
		check.Must(m.T, err)
		req.Header.Set("Authorization", "Bearer "+m.tokens["bob"])
		resp, err := http.DefaultClient.Do(req)
		check.Must(m.T, err)
		m.T.Cleanup(func() { resp.Body.Close() })
		check.Equal(m.T, "a plan that begins", resp.StatusCode, 200)
	}
	for range 4 {
		begin("prod")
	}
	check.Contains(m.T, m.as("bob", 1, "fleet plan --env lab"), "you have 4 runs in progress")
	check.Contains(m.T, m.do(1, "fleet plan --env lab"), "gw: unbound")
}

func hidesOldValuesFromPolicies(m *team) {
	r := rig.NewRouter(m.T).Start()
	declare := func(env, value string) {
		m.rules()
		m.Put("model/base/raw.yaml", estate.Documents(
			"type: UciSection\nname: led_wan\ndesired: {package: system, type: led, options: {name: "+value+", mode: ["+value+"]}}"))
		m.do(0, "env push --dir model -m raw --env "+env)
	}
	declare("prod", "Uplink")
	m.bindTo("prod", r)
	m.do(0, "fleet apply --auto-approve --env prod")
	r.Write("/etc/config/system", strings.ReplaceAll(r.File("system"), "Uplink", "hunter2"))
	m.do(0, "env create trial --inherit-connections")
	declare("trial", "Other")

	// The policy holds unless the text is anywhere in the changes.
	guess := func(code int, env, text string) {
		m.T.Helper()
		m.Put("guess.cue", fmt.Sprintf("import \"encoding/json\"\nchanges: [...]\n_text: json.Marshal(changes) & !~%q\n", text))
		m.do(code, "fleet plan --policy guess.cue --env "+env)
	}
	guess(5, "prod", "hunter2")
	guess(5, "trial", "Other")
	guess(0, "trial", "hunter2")
}

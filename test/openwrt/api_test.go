//go:build openwrt

package openwrt

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/vm"
	"github.com/uapi/uapi/uapi/client"
)

type request struct{ method, path, body string }

func get(path string) request         { return request{"GET", path, ""} }
func post(path, body string) request  { return request{"POST", path, body} }
func put(path, body string) request   { return request{"PUT", path, body} }
func patch(path, body string) request { return request{"PATCH", path, body} }
func remove(path string) request      { return request{"DELETE", path, ""} }

type answer struct {
	status int
	header http.Header
	body   string
}

func (r router) url(path string) string { return vm.Endpoint(r.address) + "/api/v3" + path }

// try sends a request on a new connection.
func (r router) try(ask request) (answer, error) {
	req, err := http.NewRequestWithContext(r.t.Context(), ask.method, r.url(ask.path), strings.NewReader(ask.body))
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Authorization", "Bearer "+r.access.Token)
	req.Header.Set("Content-Type", "application/json")
	caller := http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{
		DialContext:       r.host.DialContext,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	}}
	resp, err := caller.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body)}, err
}

// call sends a request, and ends the test unless the answer has the status.
func (r router) call(status int, ask request) answer {
	r.t.Helper()
	got, err := r.try(ask)
	must(r.t, err)
	if got.status != status {
		r.t.Fatalf("%v: got %d, want %d: %s", ask, got.status, status, got.body)
	}
	return got
}

// answers is a probe that a request gets a status, and a body with each of the parts.
func (r router) answers(status int, ask request, parts ...string) func() error {
	return func() error {
		got, err := r.try(ask)
		if err != nil {
			return err
		}
		missing := func(part string) bool { return !strings.Contains(got.body, part) }
		if got.status != status || slices.ContainsFunc(parts, missing) {
			return fmt.Errorf("%v: want %d with %q, got %d: %s", ask, status, parts, got.status, got.body)
		}
		return nil
	}
}

func decode[T any](t *testing.T, got answer) T {
	t.Helper()
	var value T
	must(t, json.Unmarshal([]byte(got.body), &value))
	return value
}

// arm opens a window, and returns its path.
func (r router) arm(body string) string {
	r.t.Helper()
	return "/confirm/" + decode[client.Window](r.t, r.call(202, post("/confirm", body))).Token
}

// curl is a command that sends the requests in turn.
func (r router) curl(requests ...request) []string {
	args := []string{"curl", "--fail-early"}
	for i, ask := range requests {
		if i > 0 {
			args = append(args, "--next")
		}
		args = append(args, "--silent", "--show-error", "--insecure", "--fail-with-body", "--request", ask.method,
			"--oauth2-bearer", r.access.Token, "--header", "Content-Type: application/json", "--data", ask.body,
			r.url(ask.path))
	}
	return args
}

// The exit codes of uapictl guard.
const (
	kept       = 0
	rolledBack = 70
)

// shortWindow is for a guard whose window is meant to run out.
const shortWindow = "--timeout=25"

// guard sends the requests under uapictl guard, and ends the test unless that exits with the code.
// It returns what the guard itself said.
func (r router) guard(code int, flags string, requests ...request) string {
	r.t.Helper()
	return r.guardCommand(code, flags, r.curl(requests...))
}

func (r router) guardCommand(code int, flags string, command []string) string {
	r.t.Helper()
	cmd := r.command(slices.Concat([]string{"uapictl", "guard"}, strings.Fields(flags), []string{"--"}, command)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(r.t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		r.t.Fatalf("the guard exited with %d, want %d:\n%s\nIts command printed:\n%s", got, code, &stderr, &stdout)
	}
	// A guard that rolls back hides its command's exit code.
	if strings.Contains(stderr.String(), "curl: (") {
		r.t.Fatalf("the change was not written:\n%s\n%s", &stderr, &stdout)
	}
	r.t.Logf("the guard said:\n%s", &stderr)
	return stderr.String()
}

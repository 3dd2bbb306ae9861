package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/uapi/uapi/test/internal/sandbox"
)

const pidFile = "sandbox/pids"

// boot lays a router out, starts it, and returns a bearer that may do anything.
func boot(bin, dir string) (*sandbox.Router, string, error) {
	r, err := sandbox.New(dir, bin)
	if err != nil {
		return nil, "", err
	}
	bearer, err := r.Output("uapi", "token", "create", "--name", "operator", "--scope", "*:rw")
	if err == nil {
		err = r.StartDaemons()
	}
	if err != nil {
		r.Stop()
	}
	return r, bearer, err
}

func start(bin, dir string) error {
	if err := stop(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	r, bearer, err := boot(bin, dir)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	pin, err := r.Output("uapi", "fingerprint", "--curl")
	env := "export " + strings.Join(append(r.Env(bearer), "UAPI_CURL_PIN="+pin), "\nexport ") + "\n"
	pids := fmt.Sprintln(r.API.Pid(), r.Supervisor.Pid())
	if err := errors.Join(err, r.WriteFile(pidFile, pids, 0o600), r.WriteFile("/env", env, 0o600)); err != nil {
		r.Stop()
		return err
	}
	fmt.Printf(`A sandbox router is running in %[1]s.

  endpoint  %[2]s
  token     %[3]s

Try it:

  . %[1]s/env
  curl -k --pinnedpubkey $UAPI_CURL_PIN -H "Authorization: Bearer $UAPI_TOKEN" $UAPI_ENDPOINT/firewall/zones
  bin/uapictl status

Its files are in etc/config there, and its reloads in reloads.log.
Remove it with: make sandbox-stop
`, dir, r.Endpoint, bearer)
	return nil
}

// stop removes only a directory that start made.
func stop(dir string) error {
	pids, err := os.ReadFile(filepath.Join(dir, pidFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for text := range strings.FieldsSeq(string(pids)) {
		// The id may have passed to another process since.
		environ, _ := os.ReadFile("/proc/" + text + "/environ")
		if pid, err := strconv.Atoi(text); err == nil && slices.ContainsFunc(bytes.Split(environ, []byte{0}), func(v []byte) bool {
			return string(v) == "UAPI_ROOT="+dir
		}) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return os.RemoveAll(dir)
}

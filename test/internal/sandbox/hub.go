package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Hub is "pravo hub serve" on a directory of its own.
type Hub struct {
	// Dir is its --data, and Bin holds the programs.
	Dir, Bin string
	// Wrap, if set, is a command through which pravo runs.
	Wrap []string
	// Flags are further ones of "serve", such as --address.
	Flags []string

	// Listen and Metrics are on loopback unless set. They stay the same when it is started again.
	Listen, Metrics string
	*Daemon
}

// Command prepares "pravo hub ARGS".
func (h *Hub) Command(args ...string) *exec.Cmd {
	args = slices.Concat(h.Wrap, []string{filepath.Join(h.Bin, "pravo"), "hub", "--data", h.Dir}, args)
	return exec.Command(args[0], args[1:]...)
}

// Output runs "pravo hub ARGS", and returns its standard output.
func (h *Hub) Output(args ...string) (string, error) {
	out, err := h.Command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("pravo hub %s: %w: %s", args[0], err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

var hubListening = regexp.MustCompile(`metrics on http://(\S+)/metrics\n(?s:.*)listening on (\S+)\n`)

// Start returns once the hub listens.
func (h *Hub) Start() (err error) {
	const anyPort = "127.0.0.1:0"
	args := []string{"serve", "--listen", cmp.Or(h.Listen, anyPort), "--metrics", cmp.Or(h.Metrics, anyPort)}
	h.Daemon, err = startDaemon(h.Command(append(args, h.Flags...)...), h.Dir, "hub", func(d *Daemon) bool {
		addresses := hubListening.FindStringSubmatch(d.Log())
		if addresses != nil {
			h.Metrics, h.Listen = addresses[1], addresses[2]
		}
		return addresses != nil
	})
	return err
}

// Enrol has a router join under a name, and returns the via that leads to it.
func (h *Hub) Enrol(r *Router, name string) (via string, _ error) {
	invitation, err := h.Output("invite", name)
	if err != nil {
		return "", err
	}
	if _, err := r.Output("uapi", "join", invitation); err != nil {
		return "", err
	}
	return h.Output("via", name)
}

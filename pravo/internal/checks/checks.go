// Package checks runs the commands by which an operator tests a router before an ack. It knows no router.
package checks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// limit ends a check that hangs, which would keep the window renewed.
const limit = 5 * time.Minute

// A Runner has each command as its words. No shell sees them.
type Runner struct {
	Dir      string
	Env      []string
	Commands [][]string
}

func (r Runner) program(command []string) string {
	if strings.Contains(command[0], "/") && !filepath.IsAbs(command[0]) {
		return filepath.Join(r.Dir, command[0])
	}
	return command[0]
}

// Find refuses, before anything is armed, a check that could never pass.
func (r Runner) Find() error {
	for _, command := range r.Commands {
		if len(command) == 0 {
			return errors.New("one is empty")
		}
		if _, err := exec.LookPath(r.program(command)); err != nil {
			return err
		}
	}
	return nil
}

// Run returns the first failure, with the end of its output.
func (r Runner) Run(ctx context.Context, notify func(string)) error {
	for _, command := range r.Commands {
		notify("checking: " + command[0]) // its arguments may hold secrets
		limited, cancel := context.WithTimeout(ctx, limit)
		cmd := exec.CommandContext(limited, r.program(command), command[1:]...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = r.Dir, r.Env, time.Second
		out, err := cmd.CombinedOutput()
		cancel()
		if err != nil {
			tail := bytes.TrimSpace(out[max(0, len(out)-1000):])
			message := fmt.Sprintf("the check %s failed: %v\n%s", command[0], cmp.Or(context.Cause(ctx), err), tail)
			return errors.New(strings.TrimSpace(message))
		}
	}
	return nil
}

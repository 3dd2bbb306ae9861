package installer

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	//go:embed scripts/common.sh
	commonScript string
	//go:embed scripts/survey.sh
	surveyScript string
	//go:embed scripts/install.sh
	installScript string
)

const (
	// commandWait is for a script that copies nothing.
	commandWait = 2 * time.Minute
	// maxOutput is how much is kept of each of a script's outputs.
	maxOutput = 256 << 10
	// lostExit is the exit code of ssh's own failures.
	lostExit = 255
)

// A command is a fixed script. Its values are arguments, which every process on both machines can read, or input.
type command struct {
	script string
	args   []string
	input  io.Reader
	// wait replaces commandWait.
	wait time.Duration
}

// line is what the login shell is given.
func (c command) line() string {
	words := []string{"exec", "sh", "-c", Quote(commonScript + c.script), "uapi"}
	for _, arg := range c.args {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}

// Quote makes one word of any text, for a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// run returns an error unless the script exits with 0. No error quotes stdout, where a bearer may be.
func (s *Session) run(ctx context.Context, c command) (stdout, stderr string, err error) {
	wait := cmp.Or(c.wait, commandWait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("the router has not answered in %v", wait))
	defer cancel()
	var out, said capped
	cmd := s.login.command(ctx, c.line())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.input, &out, &said
	err = cmd.Run()
	stdout, stderr = out.kept.String(), printable(strings.TrimSpace(said.kept.String()))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case exited && exit.ExitCode() == lostExit:
		err = errors.New("the SSH connection was lost")
	case stderr != "":
		err = errors.New(stderr)
	}
	return stdout, stderr, err
}

// A capped buffer drops what is past maxOutput.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:min(len(p), maxOutput-c.kept.Len())])
	return len(p), nil
}

// printable strips what a terminal would obey.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return -1
		}
		return c
	}, text)
}

// An answer is lines of a key and a value. A key may come more than once.
type answer map[string][]string

func parseAnswer(text, separator string) answer {
	a := answer{}
	for line := range strings.Lines(printable(text)) {
		if key, value, ok := strings.Cut(line, separator); ok {
			a[key] = append(a[key], strings.TrimSpace(value))
		}
	}
	return a
}

func (a answer) text(key string) string { return strings.Join(a[key], " ") }
func (a answer) yes(key string) bool    { return a.text(key) == "yes" }

// number returns 0 for what is none.
func (a answer) number(key string) int64 {
	n, _ := strconv.ParseInt(a.text(key), 10, 48)
	return n
}

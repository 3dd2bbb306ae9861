// Package secrets fetches what bindings keep elsewhere: in files, with commands, or under SOPS. It knows no router.
//
// No error of its holds a secret, nor a path or an argument, in which a slip may have put one.
package secrets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// MaxSize bounds one secret.
	MaxSize = 1 << 20
	// commandWait leaves time to unlock a password manager.
	commandWait = 2 * time.Minute
	// parallel keeps a thousand hosts from starting a thousand commands.
	parallel = 4
)

// A Fetcher reads each file, and runs each command, only once. It is safe for concurrent use.
type Fetcher struct {
	// dir is where relative names start and commands run.
	dir     string
	env     []string
	running chan struct{}

	mu      sync.Mutex
	fetched map[string]func() (string, error)
}

// NewFetcher takes a nil env for that of this process.
func NewFetcher(dir string, env []string) *Fetcher {
	return &Fetcher{
		dir: dir, env: env,
		running: make(chan struct{}, parallel),
		fetched: map[string]func() (string, error){},
	}
}

func (f *Fetcher) once(key string, fetch func() (string, error)) (string, error) {
	f.mu.Lock()
	if f.fetched[key] == nil {
		f.fetched[key] = sync.OnceValues(fetch)
	}
	result := f.fetched[key]
	f.mu.Unlock()
	return result()
}

func (f *Fetcher) path(name string) string {
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the file is not found
		return filepath.Join(home, inHome)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

// File returns the secret that a file holds.
func (f *Fetcher) File(name string) (string, error) {
	return f.once("file "+name, func() (string, error) {
		file, err := os.Open(f.path(name))
		if err != nil {
			return "", fmt.Errorf("its file cannot be read: %w", withoutPath(err))
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
		if err != nil {
			return "", fmt.Errorf("its file cannot be read: %w", withoutPath(err))
		}
		return secretIn(data, "its file")
	})
}

// Command returns the secret that a command prints. No shell sees its words.
func (f *Fetcher) Command(ctx context.Context, words []string) (string, error) {
	return f.once(fmt.Sprintf("command %q", words), func() (string, error) {
		f.running <- struct{}{}
		defer func() { <-f.running }()
		ctx, cancel := context.WithTimeoutCause(ctx, commandWait, fmt.Errorf("it did not end within %v", commandWait))
		defer cancel()
		program := words[0]
		if strings.HasPrefix(program, "~/") { // any other path starts at cmd.Dir already
			program = f.path(program)
		}
		var printed capped
		cmd := exec.CommandContext(ctx, program, words[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.WaitDelay = f.dir, f.env, &printed, time.Second
		// An agent that it has started may keep its output open.
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) && len(printed.data) <= MaxSize {
			cause := cmp.Or(context.Cause(ctx), withoutPath(err))
			return "", fmt.Errorf("its command failed: %w; run it by hand to see why", cause)
		}
		return secretIn(printed.data, "its command's output")
	})
}

// capped refuses more once it has too much.
type capped struct{ data []byte }

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data) > MaxSize {
		return 0, io.ErrShortWrite
	}
	c.data = append(c.data, p...)
	return len(p), nil
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*exec.Error](err); ok {
		return e.Err
	}
	return err
}

// secretIn takes a single line without what an editor adds to it, and anything longer, such as a PEM key, as it is.
func secretIn(data []byte, holder string) (string, error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s is larger than %d MiB", holder, MaxSize>>20)
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return "", fmt.Errorf("%s is UTF-16; save it as UTF-8", holder)
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if line := strings.TrimRight(text, "\r\n"); !strings.Contains(line, "\n") {
		text = line
	}
	if text == "" {
		return "", fmt.Errorf("%s is empty", holder)
	}
	return text, nil
}

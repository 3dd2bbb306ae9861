package secrets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// noKey is how sops exits when no key opens a file.
const noKey = 128

// Decrypt has sops open a YAML file. The plain text is never on a disk.
func Decrypt(encrypted []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), commandWait,
		fmt.Errorf("it did not end within %v", commandWait))
	defer cancel()
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", "yaml", "--output-type", "yaml", "/dev/stdin")
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(encrypted), time.Second
	plain, err := cmd.Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil, fmt.Errorf("sops cannot decrypt it: %w%s", cmp.Or(context.Cause(ctx), err), adviceOn(failure))
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("it is encrypted with SOPS, so it needs the program sops: %w", withoutPath(err))
	}
	return plain, nil
}

// adviceOn passes on only what sops says of keys. Its other messages quote a value that was added unencrypted.
func adviceOn(failure *exec.ExitError) string {
	if failure.ExitCode() == noKey {
		return "\n" + strings.TrimSpace(string(failure.Stderr))
	}
	return `; if it was edited without "sops edit", restore it. ` +
		`"sops --decrypt" says more, but may show a secret`
}

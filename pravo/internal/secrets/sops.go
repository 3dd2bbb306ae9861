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

// Decrypt has sops open a YAML file. The plain text is never on a disk.
func Decrypt(encrypted []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), commandWait,
		fmt.Errorf("it did not end within %v", commandWait))
	defer cancel()
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", "yaml", "--output-type", "yaml", "/dev/stdin")
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(encrypted), time.Second
	plain, err := cmd.Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran {
		// sops speaks of keys and of damage, and not of what it has decrypted.
		said := strings.TrimSpace(string(failure.Stderr))
		return nil, fmt.Errorf("sops cannot decrypt it: %w\n%s", cmp.Or(context.Cause(ctx), err), said)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("it is encrypted with SOPS, so it needs the program sops: %w", withoutPath(err))
	}
	return plain, nil
}

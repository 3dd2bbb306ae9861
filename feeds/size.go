package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// checkSizes measures the largest of the builds that meet small flash.
func checkSizes(work string) error {
	t, _ := targetOf("mips_24kc")
	dir, err := t.build(work, "apply-confirm", "uapi")
	if err != nil {
		return err
	}
	for _, limit := range []struct {
		program string
		gzip    bool
		bytes   int
	}{{"uapi", false, 9_500_000}, {"uapi", true, 3_300_000}, {"apply-confirm", false, 3_300_000}} {
		data, readErr := os.ReadFile(filepath.Join(dir, limit.program))
		if limit.gzip {
			data, limit.program = gzipped(data), limit.program+", gzipped"
		}
		fmt.Printf("%-15s %9d bytes on mips_24kc, of at most %d\n", limit.program, len(data), limit.bytes)
		if err = errors.Join(err, readErr); len(data) > limit.bytes {
			err = errors.Join(err, fmt.Errorf("%s is too large", limit.program))
		}
	}
	return err
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A sizeLimit is the most that a program may take, as it is or gzipped.
type sizeLimit struct {
	program string
	gzip    bool
	bytes   int
}

var sizeLimits = []sizeLimit{
	{program: "uapi", bytes: 9_500_000},
	{program: "uapi", gzip: true, bytes: 3_300_000},
	{program: "apply-confirm", bytes: 3_300_000},
}

// checkSizes measures the largest of the builds that meet small flash.
func checkSizes(work string) error {
	t, _ := targetOf("mips_24kc")
	dir, err := t.build(work, "apply-confirm", "uapi")
	if err != nil {
		return err
	}
	var failures []error
	for _, limit := range sizeLimits {
		failures = append(failures, limit.check(dir))
	}
	return errors.Join(failures...)
}

// check prints the size of the program in dir.
func (limit sizeLimit) check(dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, limit.program))
	label := limit.program
	if limit.gzip {
		data = gzipped(data)
		label += ", gzipped"
	}
	fmt.Printf("%-15s %9d bytes on mips_24kc, of at most %d\n", label, len(data), limit.bytes)
	if len(data) > limit.bytes {
		return fmt.Errorf("%s is too large", label)
	}
	return err
}

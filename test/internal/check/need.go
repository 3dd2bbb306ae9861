package check

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips a test that lacks a program, except in CI.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

// NeedRoot skips a test that lacks root, except in CI.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") != "" {
		t.Fatal("this test needs root")
	} else if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
}

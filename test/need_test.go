//go:build e2e

package test

import (
	"os"
	"os/exec"
	"testing"
)

// need skips a test that lacks a program, except in CI.
func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

func needRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") != "" {
		t.Fatal("this test needs root")
	} else if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
}

package secrets_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/internal/secrets"
)

func TestAFileAsEditorsSaveIt(t *testing.T) {
	for saved, want := range map[string]string{
		"key":                                  "key",
		"\ufeff a key \n":                      " a key ",
		"\ufeffkey\r\n\r\n":                    "key",
		"-----BEGIN\nkey\n-----END\n":          "-----BEGIN\nkey\n-----END\n",
		"\n":                                   "its file is empty",
		"\xff\xfek\x00":                        "its file is UTF-16; save it as UTF-8",
		strings.Repeat("k", secrets.MaxSize+1): "its file is larger than 1 MiB",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "key"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := secrets.NewFetcher(dir, nil).File("key")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q: got %.60q, want %q", saved, got, want)
		}
	}
}

func TestAFailureQuotesNothing(t *testing.T) {
	fetcher := secrets.NewFetcher(t.TempDir(), nil)
	command := func(words ...string) error {
		_, err := fetcher.Command(t.Context(), words)
		return err
	}
	_, noFile := fetcher.File("HUSH")
	for want, err := range map[string]error{
		"no such file":      noFile,
		"not found":         command("HUSH"),
		"command failed":    command("./HUSH"),
		"exit status 3":     command("sh", "-c", "echo HUSH; echo HUSH >&2; exit 3"),
		"output is empty":   command("true", "HUSH"),
		"larger than 1 MiB": command("yes", "HUSH"),
	} {
		if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "HUSH") {
			t.Errorf("got %.200q, want %q", said, want)
		}
	}
}

func TestAProgramIsFoundFromARelativeDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("fleet", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", "fleet"} {
		if err := os.WriteFile(filepath.Join(dir, "get"), []byte("#!/bin/sh\necho key\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		if got, err := secrets.NewFetcher(dir, nil).Command(t.Context(), []string{"./get"}); got != "key" {
			t.Errorf("in %q: got %q, %v", dir, got, err)
		}
	}
}

package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/plugin"
)

// schemas are those of the real provider.
var schemas *plugin.Schemas

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"), describe()); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func describe() error {
	dir, err := os.MkdirTemp("", "uapi-bin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/terraform-provider-uapi").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	c, err := (&plugin.Provider{Path: dir + "/terraform-provider-uapi"}).Start(context.Background())
	if err != nil {
		return err
	}
	defer c.Close()
	schemas, err = c.Schemas(context.Background())
	return err
}

// documents gives each its "datum".
func documents(docs ...string) string {
	return "datum: v1alpha1\n" + strings.Join(docs, "\n---\ndatum: v1alpha1\n") + "\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("nothing matches %q in:\n%s", pattern, text)
	}
}

func jsonOf[T any](t *testing.T, value T) string {
	data, err := json.Marshal(value)
	must(t, err)
	return string(data)
}

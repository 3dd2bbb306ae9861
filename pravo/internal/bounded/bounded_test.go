package bounded_test

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/pravo/internal/bounded"
)

const childArgument = "be-the-child"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		if err := bounded.Serve(os.Stdin, os.Stdout, work); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

func work(what string, files bounded.Files) (string, error) {
	switch what {
	case "loop":
		for start := time.Now(); time.Since(start) < time.Hour; {
			continue
		}
	case "grow":
		var kept [][]byte
		for len(kept) < 400 {
			kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "allocate":
		return strings.Repeat("x", 600<<20)[:1], nil
	case "recurse":
		return work(what, files)
	case "environment":
		return os.Getenv("BOUNDED_SECRET"), nil
	case "fail":
		return "", errors.New("it is broken")
	}
	return "did " + what + string(files["a"]), nil
}

func call(ctx context.Context, cpu time.Duration, what string) string {
	self, err := bounded.Self()
	if err != nil {
		return err.Error()
	}
	limits := bounded.Limits{CPU: cpu, Memory: 128 << 20}
	files := bounded.Files{"a": []byte(" work")}
	out, err := bounded.Call[string, string](ctx, []string{self, childArgument}, limits, what, files)
	if err != nil {
		return err.Error()
	}
	return "result: " + out + "."
}

func TestAChildIsHeldToItsLimits(t *testing.T) {
	t.Setenv("BOUNDED_SECRET", "secret")
	for _, c := range []struct {
		what string
		cpu  time.Duration
		want string
	}{
		{"little", time.Minute, "result: did little work."},
		{"environment", time.Minute, "result: ."},
		{"fail", time.Minute, "it is broken"},
		{"loop", 100 * time.Millisecond, "it needs more than 100ms of processor time"},
		{"grow", time.Minute, "it needs more than 128 MiB of memory"},
		{"allocate", time.Minute, "it needs more than 128 MiB of memory"},
		{"recurse", time.Minute, "it needs more than 128 MiB of memory"},
	} {
		if got := call(t.Context(), c.cpu, c.what); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.what, got, c.want)
		}
	}
}

func TestAChildEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if got := call(ctx, time.Hour, "loop"); !strings.HasPrefix(got, context.DeadlineExceeded.Error()) {
		t.Errorf("got %q", got)
	}
}

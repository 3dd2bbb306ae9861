package turns

import (
	"context"
	"errors"
	"testing"
)

func TestAKeyHasOneHolderAndIsThenForgotten(t *testing.T) {
	var q Queue
	take := func(key string) func() {
		release, err := q.Take(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	release := take("a")
	take("b")()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := q.Take(ended, "a"); !errors.Is(err, context.Canceled) {
		t.Fatalf("taking a held key: %v", err)
	}
	release()
	take("a")()
	if len(q.lines) != 0 {
		t.Errorf("%d keys are remembered", len(q.lines))
	}
}

package paging_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/uapi/uapi/internal/paging"
)

func TestWalkFollowsEachCursor(t *testing.T) {
	for list, want := range map[string][]string{
		"/rules":         {"/rules", "/rules?cursor=c_a", "/rules?cursor=c_fd00%3A%3A1"},
		"/rules?limit=2": {"/rules?limit=2", "/rules?limit=2&cursor=c_a", "/rules?limit=2&cursor=c_fd00%3A%3A1"},
	} {
		cursors := []string{"c_a", "c_fd00::1", ""}
		var asked []string
		err := paging.Walk(list, func(page string) (http.Header, error) {
			header := http.Header{"X-Next-Cursor": {cursors[len(asked)]}}
			asked = append(asked, page)
			return header, nil
		})
		if err != nil || !slices.Equal(asked, want) {
			t.Errorf("%s: asked for %q (%v), want %q", list, asked, err, want)
		}
	}
}

func TestWalkStopsAtAnError(t *testing.T) {
	refused := errors.New("refused")
	calls := 0
	err := paging.Walk("/rules", func(string) (http.Header, error) {
		calls++
		if calls == 2 {
			return nil, refused
		}
		return http.Header{"X-Next-Cursor": {"c_a"}}, nil
	})
	if !errors.Is(err, refused) || calls != 2 {
		t.Errorf("got %v after %d calls, want the second call's error", err, calls)
	}
}

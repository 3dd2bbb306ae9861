package pravo

import (
	"testing"

	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestPravoPagesWorkAsShown(t *testing.T) {
	for _, page := range []string{"tutorial", "configuration"} {
		t.Run(page, func(t *testing.T) {
			r := rig.Started(t)
			estate.FollowPage(estate.New(t, r.Env(r.Bearer)...), "../../docs/pravo/"+page+".md")
		})
	}
}

package fleet

import (
	"context"
	"os"
	"testing"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestAnotherProgramImportsAndPlansThroughTheLibrary(t *testing.T) {
	s, _ := gateway(t)
	files := map[string][]byte{"gw.yaml": []byte(estate.Documents("type: Host\nname: gw"))}
	f := &fleet.Fleet{OpenState: func(ctx context.Context, host string) (*state.State, error) {
		return state.Settings{Path: host}.Open(ctx, s.Dir)
	}}
	var err error
	f.Bindings, err = fleet.ReadBindings(s.Bindings, os.Getenv)
	check.Must(t, err)
	f.Repository, err = fleet.Load(fleet.TreeOf(files), nil)
	check.Must(t, err)
	files["gw/layer.yaml"], _, err = f.Import(t.Context(), "gw")
	check.Must(t, err)

	f.Repository, err = fleet.Load(fleet.TreeOf(files), nil)
	check.Must(t, err)
	passes, err := f.Plan(t.Context(), f.Repository.Hosts)
	check.Must(t, err)
	check.Equal(t, "outcome "+passes[0].Error, passes[0].Outcome, fleet.Converged)
	check.Equal(t, "it has resources", passes[0].Summary.Unchanged > 10, true)
}

package pravo

import (
	"context"
	"fmt"
	"testing"

	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/contract"
)

func TestDirectoryKeepsTheContract(t *testing.T) {
	t.Parallel()
	dir := t.TempDir() + "/state"
	contract.Backend(t, func() state.Backend { return state.NewDirectory(dir) })
}

// careless is storage that does not know conditional deletes.
type careless struct{ state.Backend }

func (b careless) DeleteIf(ctx context.Context, key string, _ state.Version) error {
	return b.Delete(ctx, key)
}

func TestProbeFindsStorageThatIgnoresACondition(t *testing.T) {
	err := state.Probe(t.Context(), careless{state.NewDirectory(t.TempDir())})
	check.Contains(t, fmt.Sprint(err), "ignores If-Match on a delete")
}

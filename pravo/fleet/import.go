package fleet

import (
	"context"
	"errors"
)

// Import returns a running router as a layer for its host. It writes nothing.
func (f *Fleet) Import(ctx context.Context, host string) (text []byte, warnings []string, _ error) {
	return nil, nil, errors.New("WIP: the importer is not written yet")
}

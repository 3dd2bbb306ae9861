package fleet

import (
	"context"

	"github.com/uapi/uapi/pravo/internal/fleet/importer"
)

// Import returns a running router as a layer for its host: all that the layers beneath that do not say already,
// with a reference in place of each secret. It writes nothing.
func (f *Fleet) Import(ctx context.Context, host string) (text []byte, warnings []string, _ error) {
	core := f.Core()
	im := importer.New(core.Resolver.Repository)
	beneath, err := im.Beneath([]string{host})
	if err != nil {
		return nil, nil, exported(err)
	}
	source, err := core.ReadKept(ctx, beneath[0])
	if err != nil {
		return nil, nil, err
	}
	layer, err := im.Import(source, false)
	if err != nil {
		return nil, nil, err
	}
	text, err = layer.Text()
	return text, layer.Warnings, err
}

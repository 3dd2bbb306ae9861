package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/pravo/internal/secrets"
)

// WithSecrets returns a binding that holds the values of some secrets, wherever they are kept.
func WithSecrets(
	ctx context.Context, fetcher *secrets.Fetcher, b *model.Binding, names []string,
) (*model.Binding, error) {
	if len(b.Sources) == 0 {
		return b, nil
	}
	own := *b
	own.Secrets, own.Sources = map[string]string{}, maps.Clone(b.Sources)
	maps.Copy(own.Secrets, b.Secrets)
	for _, name := range names {
		source, elsewhere := b.Sources[name]
		if !elsewhere || b.Secrets[name] != "" {
			continue
		}
		value, err := fetch(ctx, fetcher, source)
		if err != nil {
			return b, fmt.Errorf("the secret at %s of its binding cannot be had: %w", source.At, err)
		}
		own.Secrets[name] = value
		delete(own.Sources, name)
	}
	return &own, nil
}

func fetch(ctx context.Context, fetcher *secrets.Fetcher, source model.SecretSource) (string, error) {
	switch {
	case source.Fault != "":
		return "", errors.New(source.Fault)
	case source.Command != nil:
		return fetcher.Command(ctx, source.Command)
	default:
		return fetcher.File(source.File)
	}
}

// withSecretsOf fetches only those that a manifest uses.
func (f *Fleet) withSecretsOf(ctx context.Context, m *resolve.Manifest, b *model.Binding) (*model.Binding, error) {
	f.fetching.Do(func() { f.fetcher = secrets.NewFetcher(f.Dir, f.Env) })
	return WithSecrets(ctx, f.fetcher, b, m.SecretNames())
}

package state

import "context"

type borrowed struct{ Backend }

// Borrowed is for a plan against another's state. Every write loses, and no window shows, since a plan would settle it.
func Borrowed(b Backend) Backend { return borrowed{b} }

func (b borrowed) List(ctx context.Context, folder string) ([]string, error) {
	if folder == "windows/" {
		return nil, nil
	}
	return b.Backend.List(ctx, folder)
}

func (borrowed) Put(context.Context, string, []byte) (Version, error) { return "", ErrConflict }

func (borrowed) PutIfAbsent(context.Context, string, []byte) (Version, error) { return "", ErrConflict }

func (borrowed) ReplaceIf(context.Context, string, Version, []byte) (Version, error) {
	return "", ErrConflict
}

func (borrowed) DeleteIf(context.Context, string, Version) error { return ErrConflict }

func (borrowed) Delete(context.Context, string) error { return ErrConflict }

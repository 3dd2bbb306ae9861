package tokens

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/settings"
)

// Why a change to the store can be refused.
var (
	ErrTaken    = errors.New("the name is taken")
	ErrNotFound = errors.New("no such token")
)

const lockWait = 10 * time.Second

// Create stores a token and returns its bearer, which cannot be had again.
func Create(root openwrt.Root, t *Token) (bearer string, err error) {
	section, bearer := t.section()
	err = edit(root, func(store *uci.Package) (*uci.Package, error) {
		if s := store.Section(t.Name); s != nil {
			return nil, fmt.Errorf("%w: %s is a %s section already", ErrTaken, t.Name, s.Type)
		}
		if uci.LooksAnonymous(t.Name) {
			return nil, fmt.Errorf("%w: uci gives names like %s to anonymous sections", ErrTaken, t.Name)
		}
		forgetUse(root, t.Name)
		return store.Add(section)
	})
	return bearer, err
}

// Revoke deletes a token.
func Revoke(root openwrt.Root, name string) error {
	return edit(root, func(store *uci.Package) (*uci.Package, error) {
		s := store.Section(name)
		if s == nil || s.Type != sectionType || s.Name != name {
			return nil, fmt.Errorf("%w: %q", ErrNotFound, name)
		}
		forgetUse(root, name)
		return store.Remove(s)
	})
}

// edit needs no journal: it is one rename, and reloads nothing.
func edit(root openwrt.Root, change func(*uci.Package) (*uci.Package, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, err := root.Lock(ctx, settings.Package)
	if err != nil {
		return err
	}
	defer hold.Release()
	if err := root.MkdirAll(openwrt.ConfigDir, 0o755); err != nil {
		return err
	}
	file, err := root.OpenConfig(ctx, settings.Package)
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := file.Read()
	if err != nil {
		return err
	}
	store, err := openwrt.ParseConfig(settings.Package, old)
	if err != nil {
		return err
	}
	next, err := change(store)
	if err != nil || next == store {
		return err
	}
	f := openwrt.NewFile([]byte(next.Text()), 0o600)
	if old != nil {
		f.Access = old.Access
	}
	return file.Replace(f, nil)
}

package configs

import (
	"sync/atomic"

	"github.com/uapi/uapi/openwrt/uci"
)

// Derived remembers a value computed from the latest version of a package.
// Its zero value is ready for use.
type Derived[T any] struct {
	last atomic.Pointer[derivation[T]]
}

type derivation[T any] struct {
	from  *uci.Package
	value T
}

// Get returns derive(p), calling it only if p is not the version last asked about.
func (d *Derived[T]) Get(p *uci.Package, derive func(*uci.Package) T) T {
	last := d.last.Load()
	if last == nil || last.from != p {
		last = &derivation[T]{p, derive(p)}
		d.last.Store(last)
	}
	return last.value
}

// Package configs is what readers see of /etc/config: always the file as it is
// now, except that a transaction stays hidden until it has ended. It never writes a file.
package configs

import (
	"sync"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// tick outlasts the coarsest file time in use, jffs2's one second. Once a stamp
// has stood that long with the same content, any write must change it.
const tick = 1500 * time.Millisecond

// A Cache parses each version of a file once. A read never waits for a writer.
type Cache struct {
	root  openwrt.Root
	clock openwrt.Clock

	mu    sync.Mutex
	slots map[string]slot
	// epoch changes whenever a transaction begins or ends.
	epoch int
}

type slot struct {
	known *uci.Package
	// hidden is what a transaction is writing over known.
	hidden *uci.Package

	stamp   openwrt.Stamp
	since   time.Duration // uptime at which stamp was first seen
	trusted bool
}

// New returns an empty cache.
func New(root openwrt.Root, clock openwrt.Clock) *Cache {
	return &Cache{root: root, clock: clock, slots: map[string]slot{}}
}

// Read returns a package; an absent one is empty. The same content gives the same pointer.
func (c *Cache) Read(pkg string) (*uci.Package, error) {
	for {
		s, epoch := c.get(pkg)
		stamp := c.root.Stamp(openwrt.ConfigPath(pkg))
		if s.trusted && s.stamp == stamp {
			return s.known, nil
		}
		now := c.clock().Uptime
		f, err := c.root.ReadFile(openwrt.ConfigPath(pkg))
		if err != nil {
			return nil, err
		}
		p, err := s.parse(pkg, f)
		if err != nil || f == nil {
			return p, err
		}
		if s.stamp != stamp || s.known != p {
			s.stamp, s.since = stamp, now
		}
		s.known = p
		s.trusted = now-s.since > tick
		if c.put(pkg, s, epoch) {
			return p, nil
		}
		// A transaction began or ended meanwhile, and what was read may be its.
	}
}

// Parse is for a writer that has read the file under its lock.
func (c *Cache) Parse(pkg string, f *openwrt.File) (*uci.Package, error) {
	s, _ := c.get(pkg)
	return s.parse(pkg, f)
}

func (s slot) parse(pkg string, f *openwrt.File) (*uci.Package, error) {
	if f == nil {
		return openwrt.ParseConfig(pkg, nil)
	}
	isFile := func(p *uci.Package) bool { return p != nil && p.Text() == string(f.Data) }
	if isFile(s.known) || isFile(s.hidden) {
		return s.known, nil
	}
	return openwrt.ParseConfig(pkg, f)
}

func (c *Cache) get(pkg string) (slot, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slots[pkg], c.epoch
}

func (c *Cache) put(pkg string, s slot, epoch int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epoch == epoch && s.hidden == nil {
		c.slots[pkg] = s
	}
	return c.epoch == epoch
}

// Hide makes readers who find next in a file see old. Call it before writing,
// and call reveal when the transaction has ended.
func (c *Cache) Hide(old, next map[string]*uci.Package) (reveal func(committed bool)) {
	set := func(to func(pkg string) slot) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.epoch++
		for pkg := range next {
			c.slots[pkg] = to(pkg)
		}
	}
	set(func(pkg string) slot { return slot{known: old[pkg], hidden: next[pkg]} })
	return func(committed bool) {
		set(func(pkg string) slot {
			if committed {
				return slot{known: next[pkg]}
			}
			return slot{known: old[pkg]}
		})
	}
}

package tokens

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// The last use of a token is kept in RAM, to the minute, and copied to the store
// once a day: polling a router must not wear out its flash.
const (
	usedDir       = "/var/run/uapi/used"
	noteInterval  = time.Minute
	flushInterval = 24 * time.Hour
)

// LastUsed returns the latest use known, from RAM or from the store.
func (t *Token) LastUsed(root openwrt.Root) Use {
	note, _ := os.ReadFile(root.Path(usedDir + "/" + t.Name))
	text, ip, _ := strings.Cut(string(note), " ")
	if at, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Use{at, ip}
	}
	return t.LastUse
}

func forgetUse(root openwrt.Root, name string) { _ = os.Remove(root.Path(usedDir + "/" + name)) }

// Usage records the use of tokens, as best it can.
type Usage struct {
	root openwrt.Root

	mu        sync.Mutex
	noted     map[string]time.Duration // by identity, as uptime
	nextFlush time.Duration
	flushing  sync.WaitGroup
}

// NewUsage returns a recorder.
func NewUsage(root openwrt.Root) *Usage { return &Usage{root: root, noted: map[string]time.Duration{}} }

// Note records that t, one of all, is being used.
func (u *Usage) Note(t *Token, all []*Token, ip string, now openwrt.Instant) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if at, ok := u.noted[t.Identity()]; ok && now.Uptime-at < noteInterval {
		return
	}
	maps.DeleteFunc(u.noted, func(_ string, at time.Duration) bool { return now.Uptime-at >= noteInterval })
	u.noted[t.Identity()] = now.Uptime
	if u.root.MkdirAll(usedDir, 0o700) == nil {
		_ = u.root.WriteFile(usedDir+"/"+t.Name, openwrt.NewFile(fmt.Appendf(nil, "%d %s", now.Wall, ip), 0o600))
	}
	// The store's own dates keep restarts of the daemon from flushing more often.
	storedLately := func(t *Token) bool {
		return (time.Duration(now.Wall-t.LastUse.At) * time.Second).Abs() < flushInterval
	}
	if now.Uptime < u.nextFlush || slices.ContainsFunc(all, storedLately) {
		return
	}
	u.nextFlush = now.Uptime + flushInterval
	u.flushing.Go(func() { _ = edit(u.root, u.flush) })
}

// Wait returns when no write to the store is under way.
func (u *Usage) Wait() { u.flushing.Wait() }

func (u *Usage) flush(store *uci.Package) (_ *uci.Package, err error) {
	for _, t := range All(store) {
		use := t.LastUsed(u.root)
		if use == t.LastUse {
			continue
		}
		old := store.Section(t.Name)
		next := old.Clone()
		next.Set("last_used_at", decimal(use.At))
		next.Set("last_used_ip", use.IP)
		if store, err = store.Update(old, next); err != nil {
			return nil, err
		}
	}
	return store, nil
}

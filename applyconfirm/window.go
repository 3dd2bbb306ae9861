// Package applyconfirm owns the confirm window: a snapshot of uci packages, and of
// whatever else is changed in it, that comes back unless someone acks in time.
//
// Main is the apply-confirm program, and the only thing that opens or closes a
// window. A Store lets a writer see the window and note its reloads. The package
// must not know HTTP, tokens or resources, and must work with uapi dead.
package applyconfirm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// A Phase is where a window stands.
//
//	            ack in time
//	armed ---------------------------------------------> committed
//	  |
//	  | deadline, request, reboot or a failed reload
//	  v
//	armed, with a Cause ---- files back, reloads ran --> rolledback
//	  |          ^       \-- files back, reload failed > rolledback_reload_failed
//	  v          | retry
//	rollback_failed
//
// The phases on the left are open, and at most one window is open. Once a window
// has a Cause, nothing can ack it. One that turns up from a backup, or from before
// a firmware upgrade, is never open: it goes straight to abandoned.
type Phase string

// The phases.
const (
	Armed                  Phase = "armed"
	Committed              Phase = "committed"
	RolledBack             Phase = "rolledback"
	RolledBackReloadFailed Phase = "rolledback_reload_failed"
	RollbackFailed         Phase = "rollback_failed"
	Abandoned              Phase = "abandoned"
)

// A Cause is why a window is rolled back.
type Cause string

// The causes.
const (
	ByDeadline     Cause = "deadline"
	ByRequest      Cause = "request"
	ByReboot       Cause = "reboot"
	ByReloadFailed Cause = "reload_failed"
)

// A Mode says when the writes in a window are loaded.
type Mode string

// The modes.
const (
	ReloadEach     Mode = "each"
	ReloadDeferred Mode = "deferred"
)

// The stored forms of a Window. One that holds only uci packages is written in the first, which every release reads.
const (
	uciFormat  = 1
	wideFormat = 2
)

func (w *Window) format() int {
	if len(w.Covers) > 0 || !w.Touched.Empty() || w.Undoes != "" {
		return wideFormat
	}
	return uciFormat
}

// A Window is the record of one arm. It holds no configured value but the public
// keys of WireGuard peers, and the router's own addresses.
type Window struct {
	Format int    `json:"format"`
	Token  string `json:"token"`
	Phase  Phase  `json:"phase"`
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason"`
	Mode   Mode   `json:"reload"`
	// Owner is the API token that armed it. A window armed on the command line has none.
	Owner string `json:"owner,omitempty"`
	// Wrapper means that the owner runs a command under the window. Asking for the
	// rollback then does not show that the command knows of it.
	Wrapper bool `json:"wrapper,omitempty"`
	// Resources is what the owner asked to guard, in its own words.
	Resources []string `json:"resources,omitempty"`

	Files []File `json:"files"`
	// Covers lists the kinds of other thing that it guards from their first change on, and Touched holds those.
	Covers  []string    `json:"covers,omitempty"`
	Touched touched.Set `json:"touched,omitzero"`
	// Undoes is the acked window that this one reverses. Unwritten keeps an ack out until all of that is in place.
	Undoes    string `json:"undoes,omitempty"`
	Unwritten bool   `json:"unwritten,omitempty"`
	// Removing lists the software that is still to be removed, after a rollback or the ack of an undo.
	Removing []string `json:"removing,omitempty"`
	// NoCheckpoint says why an acked change cannot be undone.
	NoCheckpoint string `json:"no_checkpoint,omitempty"`

	// Firmware is the revision that it was armed under, if known. Witnessed means
	// that the arm left a witness. See stale.go.
	Firmware  string `json:"firmware,omitempty"`
	Witnessed bool   `json:"witnessed,omitempty"`

	// Always is reloaded by a rollback whether or not a file changed.
	Always []openwrt.Service `json:"always,omitempty"`
	// Running lists the services that ran well at the arm. A rollback reloads them even
	// if they have stopped, as the change may be what killed them, and sees that they come back.
	Running []string `json:"running,omitempty"`
	// Baseline is nil in the record of a release before 3.7.
	Baseline *Baseline `json:"baseline,omitempty"`

	// Timeout is the seconds granted by the arm or the last renewal.
	Timeout  int             `json:"timeout"`
	ArmedAt  openwrt.Instant `json:"armed_at"`
	Deadline openwrt.Instant `json:"deadline"`
	// Limit is the uptime past which no renewal reaches.
	Limit time.Duration `json:"limit_ns"`

	// Owed is committed but not known to be loaded. Reloaded has run in the window.
	Owed     openwrt.Reloads `json:"owed"`
	Reloaded openwrt.Reloads `json:"reloaded"`
	// ReloadedAt is the uptime at which the last reload ended, and SettledAt the
	// one from which the network is taken to have followed.
	ReloadedAt time.Duration `json:"reloaded_at_ns"`
	SettledAt  time.Duration `json:"settled_at_ns"`

	// Restoring is set once Owed covers the files that a rollback replaces. Discarded
	// lists those: uci packages by name, and other things as touched.Set.Names has them.
	Restoring bool     `json:"restoring,omitempty"`
	Discarded []string `json:"discarded,omitempty"`
	// Error says what keeps a rollback from succeeding, or which reloads failed.
	Error    string          `json:"error,omitempty"`
	ClosedAt openwrt.Instant `json:"closed_at,omitzero"`
	ClosedBy string          `json:"closed_by,omitempty"`
	// OwnerKnows is set once the owner has asked for the rollback, before or after it.
	OwnerKnows bool `json:"owner_knows,omitempty"`

	dir string // of an open window
	// stale says why its snapshot must not be restored.
	stale string
}

// A File is one package of a snapshot.
type File struct {
	Package string `json:"package"`
	// SHA256 is empty if the file was absent.
	SHA256 string `json:"sha256"`
	openwrt.Access
	// Services are reloaded by a rollback that changes the file.
	Services []openwrt.Service `json:"services,omitempty"`

	// Loaded is the content that the services last followed, if that is not the
	// snapshot's. Written means that the API has changed it since, and Owed covers that.
	Loaded  *string `json:"loaded_sha256,omitempty"`
	Written bool    `json:"written,omitempty"`
}

// Open reports whether the window still stands in the way of another.
func (w *Window) Open() bool { return w.Phase == Armed || w.Phase == RollbackFailed }

// Live reports whether the window can still be written in, renewed and acked.
// An ack after the deadline loses even if no supervisor has acted yet.
func (w *Window) Live(now openwrt.Instant) bool { return w.Left(now) > 0 }

// Left is the time until a live window's deadline, and otherwise 0.
func (w *Window) Left(now openwrt.Instant) time.Duration {
	if w.Phase != Armed || w.Cause != "" {
		return 0
	}
	return max(0, w.Deadline.Uptime-now.Uptime)
}

// Remaining is Left in seconds, rounded up so that 0 means too late.
func (w *Window) Remaining(now openwrt.Instant) int {
	return int((w.Left(now) + time.Second - 1) / time.Second)
}

// Packages lists the guarded packages.
func (w *Window) Packages() []string {
	names := make([]string, len(w.Files))
	for i, f := range w.Files {
		names[i] = f.Package
	}
	return names
}

// Guards reports whether a rollback restores pkg.
func (w *Window) Guards(pkg string) bool {
	return slices.ContainsFunc(w.Files, func(f File) bool { return f.Package == pkg })
}

// Services is every service that follows the guarded packages and files.
func (w *Window) Services() openwrt.Reloads {
	all := openwrt.Reloads{Services: w.Always}
	for _, f := range w.Files {
		all = all.With(openwrt.Reloads{Services: f.Services})
	}
	return all.With(w.Touched.Readers())
}

// grant sets the deadline to timeout seconds from now, or to the limit.
func (w *Window) grant(now openwrt.Instant, timeout int) {
	left := min(time.Duration(timeout)*time.Second, w.Limit-now.Uptime)
	w.Deadline = openwrt.Instant{Uptime: now.Uptime + left, Boot: now.Boot}
	w.Timeout = w.Remaining(now)
	w.Deadline.Wall = now.Wall + int64(w.Timeout)
}

// ValidToken reports whether text has the form ac_<epoch seconds>_<8 hex digits>,
// and so is safe in a path.
func ValidToken(text string) bool {
	rest, ok := strings.CutPrefix(text, "ac_")
	epoch, random, _ := strings.Cut(rest, "_")
	return ok && epoch != "" && len(epoch) <= 20 && strings.Trim(epoch, "0123456789") == "" &&
		len(random) == 8 && strings.Trim(random, "0123456789abcdef") == ""
}

// newToken need not be secret: a token names a window, and grants nothing.
func newToken(now openwrt.Instant) string {
	return fmt.Sprintf("ac_%d_%08x", max(now.Wall, 0), rand.Uint32())
}

// Package upgrade replaces the two daemons, and brings the old ones back unless the new daemon is reached and acked.
//
// Three processes take part. The old daemon receives the packages, and starts the guard. The guard is the old
// program under another name: it saves what the packages own, installs them, and alone decides the outcome. The new
// daemon passes on the ack. So nothing that a rollback needs comes from the new packages.
//
// The guard of one release and the daemon of another meet in the record and in the files of runDir. Those must
// keep their names and their meaning.
package upgrade

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/openwrt"
)

// On flash, all is outside /etc, so that no backup has it.
const (
	homeDir = "/usr/lib/uapi"
	// recordPath describes the open upgrade, or the last one.
	recordPath = homeDir + "/upgrade.json"
	// workDir lasts as long as the upgrade.
	workDir = homeDir + "/upgrade"
	// guardPath is also how the installer over SSH knows that an upgrade is open.
	guardPath = workDir + "/guard"
	// reservePath holds room for a rollback's own writes.
	reservePath = workDir + "/reserve"
)

// The rest is in RAM.
const (
	uploadDir = "/var/run/uapi/uploads"
	runDir    = "/var/run/uapi/upgrade"
	// The daemon asks by making one of these two. The guard removes an ack that it refuses.
	ackPath      = runDir + "/ack"
	rollbackPath = runDir + "/rollback"
	// obstaclePath is empty while the guard would take an ack, and otherwise says why it would not.
	obstaclePath = runDir + "/obstacle"
	outputPath   = runDir + "/output"

	// guardLock is held for as long as a guard runs.
	guardLock = "uapi.upgrade.lock"
)

const (
	format       = 1
	reserveSize  = 64 << 10
	pollInterval = 100 * time.Millisecond
)

// daemons name the packages, their programs and their services, in the order of an install.
var daemons = []string{"apply-confirm", "uapi"}

const programDir = "/usr/sbin/"

func programOf(daemon string) string { return programDir + daemon }

// A record is written first by the old daemon, and from then on by the guard.
type record struct {
	Format int `json:"format"`
	upgradewire.Upgrade
	Timeout int64 `json:"timeout"`
	Steady  int64 `json:"steady"`
	// InstalledAt and Deadline are the uptimes at which the package manager ended, and at which the trial does.
	InstalledAt time.Duration `json:"installed_at_ns,omitempty"`
	Deadline    time.Duration `json:"deadline_ns,omitempty"`
}

// A Store is a router's upgrades, as one process sees them.
type Store struct {
	root  openwrt.Root
	clock openwrt.Clock
	// version is this program's, and startedAt the uptime at which this process began.
	version   string
	startedAt time.Duration

	// mu keeps the uploads still while an upgrade begins.
	mu     sync.Mutex
	expiry *time.Timer
}

// NewStore takes the version of the running program.
func NewStore(root openwrt.Root, clock openwrt.Clock, version string) *Store {
	return &Store{root: root, clock: clock, version: version, startedAt: clock().Uptime}
}

// load returns nil if the router has had no upgrade.
func (s *Store) load() (*record, error) {
	f, err := s.root.ReadFile(recordPath)
	if f == nil {
		return nil, err
	}
	r := new(record)
	if json.Unmarshal(f.Data, r) != nil || r.Format != format {
		return nil, fmt.Errorf("%s is damaged, or from a later release; remove it", recordPath)
	}
	return r, nil
}

func (s *Store) save(r *record) error {
	r.Format = format
	data, _ := json.Marshal(r) //nolint:errchkjson // It holds only text and numbers.
	return s.write(recordPath, data)
}

func (s *Store) write(name string, data []byte) error {
	return s.root.WriteFile(name, openwrt.NewFile(data, 0o600))
}

func (s *Store) exists(name string) bool {
	_, err := s.root.Stat(name)
	return err == nil
}

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

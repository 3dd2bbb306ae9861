// Package upgradewire has the bodies of the routes under /upgrades, for the daemon and for the host.
//
// Two releases meet in every upgrade, and one reads what the other has written. So members are only ever added.
package upgradewire

// The routes.
const (
	// CheckPath takes a Request, and refuses it as DaemonsPath would. It needs no uploads.
	CheckPath = "/upgrades/check"
	// UploadsPath is followed by a package's name, and takes its bytes from the query's offset on.
	UploadsPath = "/upgrades/uploads/"
	// DaemonsPath gives a Status and takes a Request. With an id after it, a POST acks and a DELETE rolls back.
	DaemonsPath = "/upgrades/daemons"
)

// The seconds of a Request that leaves them out, and the most that it may ask for.
const (
	DefaultTimeout = 120
	DefaultSteady  = 10
	MaxTimeout     = 3600
)

// InstallTimeouts is how many times a Request's Timeout the package manager may take. Slow flash takes minutes.
const InstallTimeouts = 5

// A Request asks for both daemons to be replaced.
type Request struct {
	// ID is the caller's choice, so that it can find its upgrade although the answer was lost.
	ID string `json:"id"`
	// Version is that of both packages, such as 3.10.1-r1.
	Version string `json:"version"`
	// Packages are apply-confirm and then uapi.
	Packages []Package `json:"packages"`
	// Timeout is the seconds from the start of the new programs to the rollback.
	Timeout int64 `json:"timeout,omitempty"`
	// Steady is the seconds for which both must have run before an ack counts.
	Steady int64 `json:"steady,omitempty"`
}

// A Package describes an upload.
type Package struct {
	Name          string `json:"name"`
	SHA256        string `json:"sha256"`
	Size          int64  `json:"size"`
	InstalledSize int64  `json:"installed_size"`
}

// A Status says which packages a router takes, and how its last upgrade stands.
type Status struct {
	// Daemon is the version of the one that answers.
	Daemon  string   `json:"daemon"`
	Arch    string   `json:"arch"`
	Manager string   `json:"manager"`
	Last    *Upgrade `json:"last,omitempty"`
}

// A Phase is where an upgrade is:
//
//	pending -> installing -> trial -> committed
//	   \___________\___________\____> rolling_back -> rolledback
type Phase string

// The phases.
const (
	Pending     Phase = "pending"
	Installing  Phase = "installing"
	Trial       Phase = "trial"
	Committed   Phase = "committed"
	RollingBack Phase = "rolling_back"
	RolledBack  Phase = "rolledback"
)

// A Cause is why an upgrade is rolled back.
type Cause string

// The causes.
const (
	ByDeadline     Cause = "deadline"
	ByRequest      Cause = "request"
	ByReboot       Cause = "reboot"
	ByFailure      Cause = "install_failed"
	ByInterruption Cause = "interrupted"
)

// An Upgrade is the router's word on one.
type Upgrade struct {
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
	// From is the version of the daemon that began it, and To that of the packages.
	From string `json:"from"`
	To   string `json:"to"`
	// By is the token's name. BeganAt is by the router's wall clock.
	By      string `json:"by"`
	BeganAt int64  `json:"began_at"`

	// In a trial, Remaining is the seconds until the rollback, and Obstacle says why no ack would count now.
	// In a rollback, Obstacle says why that has not ended.
	Remaining int64  `json:"remaining,omitempty"`
	Obstacle  string `json:"obstacle,omitempty"`

	Cause Cause  `json:"cause,omitempty"`
	Error string `json:"error,omitempty"`
}

// Open reports whether the outcome is still to come. It is false of nil.
func (u *Upgrade) Open() bool { return u != nil && u.Phase != Committed && u.Phase != RolledBack }

package api

import (
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/metrics"
	"github.com/uapi/uapi/uapi/internal/openapi"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) operationalRoutes() []*route {
	return []*route{
		{pattern: "/healthz", public: true, methods: methods{
			"GET": handlerOp[healthReport]("Health and version", s.health),
		}},
		{pattern: "/metrics", scope: "uapi:metrics", methodFirst: true, methods: methods{
			"GET": {
				Operation: openapi.Operation{Summary: "Counters, for Prometheus", ContentType: metrics.ContentType},
				serve:     s.serveMetrics,
			},
		}},
		{pattern: "/diagnostics", scope: "uapi:diagnostics", methodFirst: true, methods: methods{
			"GET": jsonOp("The daemon's own state", s.diagnose).withParams("validate"),
		}},
	}
}

type diagnostics struct {
	Version   string        `json:"version"`
	RequestID string        `json:"request_id"`
	Uptime    int64         `json:"uptime_seconds"`
	Resources []scopes.Path `json:"resources_loaded"`
	Locks     struct {
		Global   bool            `json:"global_held"`
		Packages map[string]bool `json:"per_package"`
	} `json:"lock_state"`
	RecentErrors []recentError `json:"recent_errors"`
	Path         struct {
		Address   string  `json:"address"`
		Device    *string `json:"device"`
		Interface *string `json:"interface"`
		// Via is ssh or hub. Address is then the SSH client's, or the hub's.
		Via string `json:"via,omitempty"`
	} `json:"management_path"`
	StateDirs map[string]*bool `json:"state_dirs"`
	Limits    struct {
		MaxBody       int   `json:"max_body_bytes"`
		MaxContainers int   `json:"max_body_containers"`
		BodyRead      int64 `json:"body_read_s"`
		ReloadBudget  int64 `json:"reload_budget_s"`
	} `json:"limits"`
	Interrupted []interruptedWrite `json:"interrupted_writes"`
	// Services see these packages otherwise than their files say.
	Pending    []string `json:"uci_pending"`
	Overridden []string `json:"uci_overrides"`
	sweep
}

// An interruptedWrite is one that the daemon found in the journal when it started.
type interruptedWrite struct {
	Packages []string `json:"packages"`
	Undone   bool     `json:"undone"`
}

func (s *Server) diagnose(req *request) (d diagnostics, err error) {
	d = diagnostics{
		Version:      release.Version,
		RequestID:    req.id,
		Uptime:       int64(req.started.Uptime / time.Second),
		Resources:    req.version.resourceNames(),
		RecentErrors: s.recent.list(),
		StateDirs:    s.stateDirs(),
		Interrupted:  orEmpty(s.interrupted),
		Pending:      []string{},
		Overridden:   []string{},
	}

	var held []string
	d.Locks.Global, held = s.root.Held()
	d.Locks.Packages = map[string]bool{}
	for _, pkg := range held {
		d.Locks.Packages[pkg] = true
	}

	w := req.way()
	d.Path.Address = w.remote.Addr().String()
	d.Path.Device = orNull(w.route.Device)
	d.Path.Interface = orNull(req.state().InterfaceOn(w.route.Device))
	d.Path.Via = w.via

	limits := req.own.settings
	d.Limits.MaxBody = limits.MaxBody
	d.Limits.MaxContainers = limits.MaxContainers
	d.Limits.BodyRead = int64(limits.BodyRead / time.Second)
	d.Limits.ReloadBudget = int64(limits.ReloadBudget / time.Second)

	packages, err := s.root.List(openwrt.ConfigDir)
	for _, pkg := range packages {
		if s.root.PendingChanges(pkg) {
			d.Pending = append(d.Pending, pkg)
		}
		if s.root.Overridden(pkg) {
			d.Overridden = append(d.Overridden, pkg)
		}
	}
	if validate := req.query.Get("validate"); validate == "1" || validate == "true" {
		d.sweep = s.sweep(req)
	}
	return d, err
}

// stateDirs says of each whether it can be written, or nil if it is not there yet.
func (s *Server) stateDirs() map[string]*bool {
	dirs := map[string]*bool{}
	for _, dir := range []string{"/etc/uapi", "/etc/uapi/journal", "/etc/apply-confirm", "/var/lock", "/var/run/uapi"} {
		path := s.root.Path(dir)
		if errors.Is(unix.Access(path, unix.F_OK), fs.ErrNotExist) {
			dirs[dir] = nil
		} else {
			dirs[dir] = new(unix.Access(path+"/.", unix.W_OK) == nil)
		}
	}
	return dirs
}

type recentError struct {
	At        int64  `json:"ts"`
	RequestID string `json:"request_id"`
	Code      string `json:"code"`
	Status    int    `json:"status"`
	Method    string `json:"method"`
	Path      string `json:"path"`
	Message   string `json:"message"`
}

const maxRecentErrors = 20

// recentErrors keeps the last few, oldest first. Its zero value is ready for use.
type recentErrors struct {
	mu     sync.Mutex
	errors []recentError
}

func (r *recentErrors) add(req *request, p *problem.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.errors) == maxRecentErrors {
		r.errors = r.errors[1:]
	}
	r.errors = append(r.errors, recentError{
		At:        req.started.Wall,
		RequestID: req.id,
		Code:      p.Code,
		Status:    p.Status,
		Method:    req.loggedMethod(),
		Path:      req.loggedPath(),
		Message:   p.Message[:min(len(p.Message), 512)],
	})
}

func (r *recentErrors) list() []recentError {
	r.mu.Lock()
	defer r.mu.Unlock()
	return orEmpty(slices.Clone(r.errors))
}

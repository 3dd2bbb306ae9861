package api

import (
	"errors"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/ubus"
	"github.com/uapi/uapi/uapi/internal/health"
)

// earliestTime is an epoch that any synchronised clock has passed.
const earliestTime = 1_700_000_000

type healthReport struct {
	Status  string `json:"status"`
	Version string `json:"version"`
	Checks  struct {
		Ubus     string `json:"ubus"`
		UCI      string `json:"uci"`
		LockDir  string `json:"lock_dir"`
		TimeSync string `json:"time_sync"`
		Services string `json:"services"`
	} `json:"checks"`
	Errors []string `json:"errors,omitempty"`
}

var errUnknown = errors.New("unknown")

func (s *Server) health(req *request) (*response, error) {
	report := healthReport{Status: "ok", Version: release.Version}
	report.Checks.Ubus = report.note("ubus", s.checkUbus())
	_, err := s.root.Stat(openwrt.ConfigDir)
	report.Checks.UCI = report.note("uci", errors.Join(err, req.ownErr))
	report.Checks.LockDir = report.note("lock_dir", s.checkLockDir())
	report.Checks.TimeSync = report.note("time_sync", checkTime(req.started))
	report.Checks.Services = report.note("services", health.Services(s.root))
	if len(report.Errors) > 0 {
		report.Status = "degraded"
		return jsonResponse(http.StatusServiceUnavailable, report)
	}
	return jsonResponse(http.StatusOK, report)
}

// note returns the result of a check in a word, and adds a failure to the errors.
func (r *healthReport) note(check string, err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, errUnknown) || errors.Is(err, ubus.ErrAbsent):
		return "unknown"
	default:
		r.Errors = append(r.Errors, check+": "+err.Error())
		return "degraded"
	}
}

func (s *Server) checkUbus() error {
	bus, err := ubus.Dial(s.root)
	if err == nil {
		bus.Close()
	}
	return err
}

func (s *Server) checkLockDir() error {
	const dir = "/var/lock"
	return errors.Join(s.root.MkdirAll(dir, 0o755), syscall.Access(s.root.Path(dir), unix.W_OK))
}

func checkTime(now openwrt.Instant) error {
	switch {
	case now.Uptime < time.Minute:
		return errUnknown
	case now.Wall < earliestTime:
		return errors.New("the clock has not been set")
	default:
		return nil
	}
}

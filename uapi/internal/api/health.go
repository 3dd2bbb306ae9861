package api

import (
	"errors"
	"net/http"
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
	report, status := healthReport{Status: "ok", Version: release.Version}, http.StatusOK
	judge := func(name string, err error) string {
		if errors.Is(err, errUnknown) || errors.Is(err, ubus.ErrAbsent) {
			return "unknown"
		} else if err == nil {
			return "ok"
		}
		report.Status, status = "degraded", http.StatusServiceUnavailable
		report.Errors = append(report.Errors, name+": "+err.Error())
		return "degraded"
	}
	bus, err := ubus.Dial(s.root)
	if err == nil {
		bus.Close()
	}
	report.Checks.Ubus = judge("ubus", err)
	_, err = s.root.Stat(openwrt.ConfigDir)
	report.Checks.UCI = judge("uci", errors.Join(err, req.ownErr))
	report.Checks.LockDir = judge("lock_dir", errors.Join(s.root.MkdirAll("/var/lock", 0o755), unix.Access(s.root.Path("/var/lock"), unix.W_OK)))
	report.Checks.TimeSync = judge("time_sync", checkTime(req.started))
	report.Checks.Services = judge("services", health.Services(s.root))
	return encoded(status, report)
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

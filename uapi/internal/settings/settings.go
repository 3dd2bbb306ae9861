// Package settings reads the daemon's own options from package uapi. It owns their
// defaults and ranges, and reads no file itself.
package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// Package holds the settings and the tokens.
const Package = "uapi"

// Settings are the options in effect. Listeners and certificate are read at
// start, and the rest on every request.
type Settings struct {
	HTTPS, HTTP []string
	Cert, Key   string

	Rate, Burst      int
	AccessLog, Debug bool

	MaxBody, MaxContainers int
	BodyRead, ReloadBudget time.Duration
	// Settle is how long netifd is given to act after its reload returns.
	Settle time.Duration
}

// From reads the settings. A number outside its range is ignored, as the original uapi does.
func From(p *uci.Package) Settings {
	server := p.First("server")
	rate := p.First("ratelimit")
	logging := p.First("logging")
	limits := p.First("limits")
	budget := int(openwrt.ReloadBudget / time.Second)
	s := Settings{
		HTTPS: strings.Fields(server.Get("listen_https")),
		HTTP:  strings.Fields(server.Get("listen_http")),
		Cert:  server.Get("cert"),
		Key:   server.Get("key"),

		Rate:      number(rate, "rate", 100, 1, math.MaxInt32),
		Burst:     number(rate, "burst", 200, 1, math.MaxInt32),
		AccessLog: flag(logging, "access"),
		Debug:     flag(logging, "debug"),

		MaxBody:       number(limits, "max_body_bytes", 262144, 4096, 262144),
		MaxContainers: number(limits, "max_body_containers", 2000, 16, 2000),
		BodyRead:      time.Duration(number(limits, "body_read_s", 10, 1, 10)) * time.Second,
		ReloadBudget:  time.Duration(number(limits, "reload_budget_s", budget, 1, budget)) * time.Second,
		Settle:        time.Duration(number(p.First("confirm"), "settle", 3, 0, 300)) * time.Second,
	}
	if len(s.HTTPS)+len(s.HTTP) == 0 {
		s.HTTPS = []string{":8443"}
	}
	s.HTTPS, s.HTTP = Addresses(s.HTTPS), Addresses(s.HTTP)
	return s
}

// Addresses leaves out "none", which only keeps the default away. A router that dials a hub needs no listener.
func Addresses(listeners []string) []string {
	return slices.DeleteFunc(listeners, func(address string) bool { return address == "none" })
}

func number(s *uci.Section, option string, unset, low, high int) int {
	if n, err := strconv.Atoi(s.Get(option)); err == nil && low <= n && n <= high {
		return n
	}
	return unset
}

func flag(s *uci.Section, option string) bool { return s.Get(option) == "1" || s.Get(option) == "true" }

package applyconfirm

import (
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

const (
	settingsPackage = "apply-confirm"
	defaultStateDir = homeDir + "/pending"
	// longestTimeout, a year, keeps seconds from overflowing.
	longestTimeout = 365 * 24 * 3600

	defaultCheckpoints   = 20
	defaultCheckpointKiB = 1024
)

// settings is /etc/config/apply-confirm. Its reboot_policy is accepted and has no
// effect: the clock cannot tell how long a router was off, so a reboot always rolls back.
type settings struct {
	defaultTimeout, maxTimeout int
	stateDir                   string
	checkpoints                checkpoint.Limits
}

// loadSettings returns usable settings even with an error. Only an arm refuses
// bad ones; nothing may stand in the way of a rollback.
func loadSettings(root openwrt.Root) (settings, error) {
	s := settings{defaultTimeout: 90, maxTimeout: 3600, stateDir: defaultStateDir}
	s.checkpoints = checkpoint.Limits{Count: defaultCheckpoints, Size: defaultCheckpointKiB << 10}
	p, err := root.LoadConfig(settingsPackage)
	if err != nil {
		return s, err
	}
	main := p.Section("main")
	if main == nil {
		main = p.First(settingsPackage)
	}
	var defaultErr, maxErr error
	s.defaultTimeout, defaultErr = secondsOption(main, "default_timeout", s.defaultTimeout)
	s.maxTimeout, maxErr = secondsOption(main, "max_timeout", s.maxTimeout)
	count, countErr := countOption(main, "checkpoints", defaultCheckpoints)
	kib, kibErr := countOption(main, "checkpoint_kib", defaultCheckpointKiB)
	s.checkpoints = checkpoint.Limits{Count: count, Size: int64(kib) << 10}
	err = errors.Join(defaultErr, maxErr, countErr, kibErr)
	if dir := main.Get("state_dir"); path.IsAbs(dir) {
		s.stateDir = path.Clean(dir)
	} else if dir != "" {
		err = errors.Join(err, errors.New("state_dir must be an absolute path"))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", openwrt.ConfigPath(settingsPackage), err)
	}
	return s, err
}

// secondsOption returns fallback for an option that is unset or bad.
func secondsOption(section *uci.Section, option string, fallback int) (int, error) {
	text := section.Get(option)
	if text == "" {
		return fallback, nil
	}
	n, ok := parseSeconds(text)
	if !ok {
		return fallback, fmt.Errorf("%s must be whole seconds, at least 1", option)
	}
	return n, nil
}

// countOption is secondsOption for a number that may be 0.
func countOption(section *uci.Section, option string, fallback int) (int, error) {
	text := section.Get(option)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseUint(text, 10, 24)
	if err != nil {
		return fallback, fmt.Errorf("%s must be a whole number below 16777216", option)
	}
	return int(n), nil
}

func parseSeconds(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return int(min(n, longestTimeout)), n > 0 && (err == nil || errors.Is(err, strconv.ErrRange))
}

// defaultServices is what a rollback reloads when the arm named nothing.
func defaultServices(root openwrt.Root, pkg string) []openwrt.Service {
	switch pkg {
	case "dhcp":
		return []openwrt.Service{"dnsmasq", "odhcpd"}
	case "wireless":
		return []openwrt.Service{"network"}
	case "system":
		return []openwrt.Service{"system", "log", "sysntpd"}
	}
	if s := openwrt.Service(pkg); root.Installed(s) {
		return []openwrt.Service{s}
	}
	return nil
}

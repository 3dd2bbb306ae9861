package openwrt

import (
	"slices"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
)

// A resident is a service whose init script is known to keep processes running.
//
// An init script exits 0 and starts nothing both when its configuration switches
// it off and when it finds that configuration invalid. Only the file tells the two apart.
type resident struct {
	// pkg is the uci package that instances reads. With none, there is always one instance.
	pkg string
	// instances is the least number of them that the package asks for.
	instances func(*uci.Package) int
	// program is its name in the log, if that is not the service's.
	program string
	// steady is how long it must run after a reload, if that is not steadyFor.
	steady time.Duration
	// exit is how long its old process may take to make way, if that is longer than steady.
	exit time.Duration
	// hangsUpOnItself means that its reload restarts it and then sends SIGHUP. On a slow router
	// that kills the new process before it can handle the signal, so it gets a second start.
	hangsUpOnItself bool
}

// residents follows the init scripts of OpenWrt 25.12.
var residents = map[string]resident{
	"dnsmasq": {pkg: "dhcp", hangsUpOnItself: true, instances: counting("dnsmasq", func(s *uci.Section) bool {
		return !isOn(s.Get("disabled"))
	})},
	"dropbear": {pkg: "dropbear", instances: dropbearInstances},
	"uhttpd": {pkg: "uhttpd", instances: counting("uhttpd", func(s *uci.Section) bool {
		return !isOff(s.Get("enabled"))
	})},
	"openvpn": {pkg: "openvpn", exit: 3 * time.Second, instances: counting("openvpn", func(s *uci.Section) bool {
		return isOn(s.Get("enabled")) || isOn(s.Get("enable"))
	})},
	"sysntpd": {pkg: "system", program: "ntpd", instances: counting("timeserver", func(s *uci.Section) bool {
		hasWork := s.Get("server") != "" || isOn(s.Get("enable_server"))
		return s.Name == "ntp" && hasWork && !isOff(s.Get("enabled"))
	})},
	"snmpd": {pkg: "snmpd", instances: func(p *uci.Package) int {
		if isOff(p.Section("general").Get("enabled")) {
			return 0
		}
		return 1
	}},
	"log":   {program: "logread"},
	"lldpd": {},
	// It reads its zones before it finds a fault, and is slow to make way for its successor.
	"unbound": {steady: 2 * time.Second},
	// A reload of these two keeps the process, so there is no start to fail.
	"network": {program: "netifd", steady: 100 * time.Millisecond},
	"odhcpd":  {steady: 100 * time.Millisecond},
}

// NetworkListeners are the services that bind the router's addresses, and so can die of a change to the network.
func NetworkListeners() []Service { return []Service{"dnsmasq", "dropbear", "uhttpd", "unbound"} }

// dropbearInstances does not count on a section with a DirectInterface, which runs only while
// that is up. If there is no other section, SSH depends on it, and it counts.
func dropbearInstances(p *uci.Package) int {
	enabled, anywhere := 0, 0
	for _, section := range p.OfType("dropbear") {
		if !dropbearEnabled(section) {
			continue
		}
		enabled++
		if section.Get("DirectInterface") == "" {
			anywhere++
		}
	}
	return max(anywhere, min(enabled, 1))
}

func dropbearEnabled(s *uci.Section) bool { return !isOff(s.Get("enable")) }

func counting(typ string, enabled func(*uci.Section) bool) func(*uci.Package) int {
	return func(p *uci.Package) int {
		n := 0
		for _, section := range p.OfType(typ) {
			if enabled(section) {
				n++
			}
		}
		return n
	}
}

// wantedInstances is the least number of instances that a service is meant to have, by
// its package in config, or else on disk. It reports false if that cannot be known.
func (r Root) wantedInstances(s Service, config map[string]*uci.Package) (int, bool) {
	known, ok := residents[s.Name()]
	switch {
	case !ok:
		return 0, false
	case known.pkg == "":
		return 1, true
	case config[known.pkg] != nil:
		return known.instances(config[known.pkg]), true
	}
	p, err := r.LoadConfig(known.pkg)
	if err != nil {
		return 0, false
	}
	return known.instances(p), true
}

// isOn and isOff read a boolean as OpenWrt's shell functions do. Any other text is the default.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "on", "true", "yes", "enabled"}, value)
}

func isOff(value string) bool {
	return slices.Contains([]string{"0", "off", "false", "no", "disabled"}, value)
}

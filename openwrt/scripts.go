package openwrt

// This file has the init scripts that depart from custom, in OpenWrt 25.12 and 24.10.

// oneShot reports whether a script does its work and leaves nothing for procd to hold.
func (s Service) oneShot() bool { return s.Name() == "led" || s.Name() == "fstab" }

// runsJobs reports whether a service's processes are meant to end. A renewal that
// failed last night is no crash, and one that is under way need not come back.
func (s Service) runsJobs() bool { return s.Name() == "acme" }

// needsRestart reports whether a reload leaves part of the old configuration in force: ddns
// its updaters, miniupnpd the forwardings that it has made, and umdns of 24.10 its jail and rules.
func (s Service) needsRestart() bool {
	return s.Name() == "ddns" || s.Name() == "miniupnpd" || s.Name() == "umdns"
}

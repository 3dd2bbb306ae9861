package openwrt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// ErrNoPackageManager means that neither apk nor opkg is installed.
var ErrNoPackageManager = errors.New("the router has neither apk nor opkg")

// ErrOnlyNewest means that opkg would upgrade a package to another version than was asked for.
var ErrOnlyNewest = errors.New("opkg can only upgrade to the newest version of its feeds, and that is another")

// packageWait is generous, because killing an install leaves half a package.
const packageWait = 10 * time.Minute

// A PackageManager is apk, or on OpenWrt 24.10 opkg. The names given to its
// methods must not begin with "-".
type PackageManager struct {
	root    Root
	program string
	opkg    bool
}

// PackageManager prefers apk.
func (r Root) PackageManager() (PackageManager, error) {
	for _, name := range []string{"apk", "opkg"} {
		if program, ok := r.program(name); ok {
			return PackageManager{r, program, name == "opkg"}, nil
		}
	}
	return PackageManager{root: r}, ErrNoPackageManager
}

func (m PackageManager) pick(apk, opkg string) string {
	if m.opkg {
		return opkg
	}
	return apk
}

func (m PackageManager) run(args ...string) (string, error) {
	if m.program == "" {
		return "", ErrNoPackageManager
	}
	ctx, cancel := context.WithTimeout(context.Background(), packageWait)
	defer cancel()
	// opkg fails, even to list, while another runs.
	hold, err := m.root.LockFile(ctx, "uapi.packages.lock")
	defer hold.Release()
	if err != nil {
		return "", err
	}
	return m.root.run(ctx, "", m.program, args...)
}

// An InstalledPackage is software, not a uci package.
type InstalledPackage struct{ Name, Version string }

// Installed returns the packages by name.
func (m PackageManager) Installed() ([]InstalledPackage, error) {
	output, err := m.run(strings.Fields(m.pick("list --installed", "list-installed"))...)
	var found []string // each is "NAME VERSION", which sorts by name
	for line := range strings.Lines(output) {
		switch f := strings.Fields(line); {
		case m.opkg && len(f) >= 3 && f[1] == "-":
			found = append(found, f[0]+" "+f[2])
		case !m.opkg && len(f) >= 2 && (f[len(f)-1] == "[installed]" || slices.Contains(f, "[upgradable")):
			p := splitVersion(f[0])
			found = append(found, p.Name+" "+p.Version)
		}
	}
	slices.Sort(found)
	all := make([]InstalledPackage, len(found))
	for i, text := range found {
		all[i].Name, all[i].Version, _ = strings.Cut(text, " ")
	}
	return all, err
}

// splitVersion takes NAME-VERSION or NAME-VERSION-rN. Only the name may hold other hyphens.
func splitVersion(text string) InstalledPackage {
	at := strings.LastIndexByte(text, '-')
	if strings.HasPrefix(text[at+1:], "r") && at > 0 {
		at = strings.LastIndexByte(text[:at], '-')
	}
	return InstalledPackage{text[:max(at, 0)], text[at+1:]}
}

// Install tries again after an Update: the indexes are in RAM, and gone after a reboot.
func (m PackageManager) Install(name string) error {
	_, err := m.run(m.pick("add", "install"), name)
	if err != nil {
		_ = m.Update() // one dead feed fails it, and the package may be in another
		_, err = m.run(m.pick("add", "install"), name)
	}
	return err
}

// InstallVersion has apk install and pin one version, which may be older than the installed one. opkg
// can only take the newest that its feeds have, so an upgrade to another is refused.
func (m PackageManager) InstallVersion(name, version string) error {
	if version == "" {
		return m.Install(name)
	}
	if !m.opkg {
		return m.Install(name + "=" + version)
	}
	_ = m.Update() // as in Install
	upgrades, err := m.run("list-upgradable")
	if err != nil {
		return err
	}
	for line := range strings.Lines(upgrades) {
		// NAME - INSTALLED - NEWEST
		if f := strings.Fields(line); len(f) == 5 && f[0] == name && f[4] != version {
			return ErrOnlyNewest
		}
	}
	return m.Install(name)
}

// Remove uninstalls a package. apk exits 0 and keeps one that another depends on.
func (m PackageManager) Remove(name string) error {
	_, err := m.run(m.pick("del", "remove"), name)
	return err
}

// Update fetches the feeds' indexes.
func (m PackageManager) Update() error {
	_, err := m.run("update")
	return err
}

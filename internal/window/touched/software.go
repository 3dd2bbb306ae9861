package touched

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// LockSoftware keeps out other installs and removals. It covers all the runs of the package manager that one
// of them takes, and is held without any other lock while it is waited for.
func LockSoftware(ctx context.Context, root openwrt.Root) (*openwrt.Hold, error) {
	return root.LockFile(ctx, "uapi.software.lock")
}

// InstalledNames lists the router's packages.
func InstalledNames(root openwrt.Root) ([]string, error) {
	manager, _ := root.PackageManager() // without one, its methods fail
	all, err := manager.Installed()
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.Name
	}
	return names, err
}

// Uninstall removes packages, in as many rounds as their dependencies take, and returns those that
// are left. Without an error, other packages need those. The caller holds LockSoftware.
func Uninstall(root openwrt.Root, names []string) (left []string, failed error) {
	manager, _ := root.PackageManager()
	for before := -1; ; before = len(left) {
		installed, err := InstalledNames(root)
		if err != nil {
			return names, err
		}
		left = Without(names, Without(names, installed...)...)
		if len(left) == 0 {
			return nil, root.SyncAll()
		}
		if len(left) == before {
			return left, errors.Join(failed, root.SyncAll())
		}
		failed = nil
		for _, name := range left {
			if err := manager.Remove(name); err != nil && !dependedUpon(err) {
				failed = err
			}
		}
	}
}

// dependedUpon knows opkg's refusal. apk keeps such a package, and exits 0.
func dependedUpon(err error) bool {
	failure, ran := errors.AsType[*openwrt.ProgramError](err)
	return ran && strings.Contains(failure.Output, "is depended upon")
}

// essentials are the packages without which the router does not boot, or cannot be reached.
var essentials = [...]string{
	"uapi", "dropbear", "netifd", "procd", "ubus", "ubusd", "uci", "busybox", "base-files", "libc", "kernel", "fstools",
}

// carriers are the packages that an interface's proto needs.
var carriers = [...]struct{ proto, packages string }{
	{"pppoe", "ppp ppp-mod-pppoe kmod-ppp kmod-pppoe"},
	{"wireguard", "wireguard-tools kmod-wireguard"},
	{"qmi", "uqmi kmod-usb-net-qmi-wwan"},
	{"mbim", "umbim kmod-usb-net-cdc-mbim"},
	{"ncm", "comgt-ncm"},
	{"3g", "comgt ppp"},
	{"modemmanager", "modemmanager"},
	{"dslite", "ds-lite"},
}

// NeededBy returns what needs a package to keep the way in, under a configuration of the network, or "".
func NeededBy(name string, network *uci.Package) string {
	if slices.Contains(essentials[:], name) {
		return "the way in"
	}
	for _, carrier := range carriers {
		if network == nil || !slices.Contains(strings.Fields(carrier.packages), name) {
			continue
		}
		for _, iface := range network.OfType("interface") {
			if iface.Get("proto") == carrier.proto && iface.Get("disabled") != "1" {
				return "interface " + iface.Name
			}
		}
	}
	return ""
}

#!/bin/sh
# What every script begins with. Answers are lines of KEY=VALUE.
# shellcheck shell=dash

export PATH=/usr/sbin:/usr/bin:/sbin:/bin

# A release's number does not tell: some snapshots have the other one.
package_manager() {
	if command -v apk >/dev/null; then
		echo apk
	elif command -v opkg >/dev/null; then
		echo opkg
	fi
}

# package_version prints nothing for a package that is absent.
package_version() {
	if [ "$(package_manager)" = apk ]; then
		awk -F: -v name="$1" '$1 == "P" { p = $2 } p == name && $1 == "V" { print $2 }' /lib/apk/db/installed
	else
		awk -v name="$1" '$1 == "Package:" { p = $2 } $1 == "Version:" { v = $2 }
			p == name && $1 == "Status:" && $4 != "not-installed" { print v }' /usr/lib/opkg/status
	fi 2>/dev/null
}

free_kib() { df -Pk "$1" | awk 'NR == 2 { print $4 }'; }

program_version() { "/usr/sbin/$1" --version 2>/dev/null | cut -d' ' -f2; }

has_files() { [ -x "/etc/init.d/$1" ] && [ -e "/etc/config/$1" ] && [ -e "/lib/upgrade/keep.d/$1" ]; }

service_is() { "/etc/init.d/$1" "$2" >/dev/null 2>&1; }

window_open() { apply-confirm status 2>/dev/null | grep -q '^phase=armed'; }

# The guard of "pravo fleet upgrade --daemons" exists for as long as that is open.
upgrade_open() { [ -x /usr/lib/uapi/upgrade/guard ]; }

listeners() { uci -q get "uapi.@server[0].listen_$1"; }

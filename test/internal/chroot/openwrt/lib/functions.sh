#!/bin/sh
# Stands in for the two functions of OpenWrt's that package scripts call.
# shellcheck disable=SC2154 # the caller sets pkgname

init_scripts() { cat "/lib/apk/packages/$pkgname.list" "/usr/lib/opkg/info/$pkgname.list" 2>/dev/null | grep '^/etc/init.d/'; }

default_postinst() {
	for script in $(init_scripts); do
		[ "$PKG_UPGRADE" = 1 ] || "$script" enable
		! "$script" enabled || "$script" start
	done
}

default_prerm() {
	for script in $(init_scripts); do
		[ "$PKG_UPGRADE" = 1 ] || "$script" disable
		"$script" stop
	done
}

#!/bin/sh
# shellcheck shell=dash

handler=/usr/share/uapi/main.uc

original_installed() { [ -e "$handler" ]; }

# Its handler goes with it, so uhttpd must forget it.
retire_original() {
	local prefix changed
	for prefix in $(uci -q get uhttpd.main.ucode_prefix); do
		[ "${prefix#*=}" != "$handler" ] || { uci del_list "uhttpd.main.ucode_prefix=$prefix" && changed=1; }
	done
	[ -n "$changed" ] && uci commit uhttpd && /etc/init.d/uhttpd running && /etc/init.d/uhttpd reload
	return 0
}

after_install() {
	chmod 0600 /etc/config/uapi
	[ -n "$(uapi token list 2>/dev/null)" ] || echo "uapi: create a token with: uapi token create --name admin --scope '*:rw'"
}

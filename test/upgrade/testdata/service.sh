#!/bin/sh
# The init script of either daemon. It runs the sandbox's own program, as procd would, but never starts it again.
root=${0%/etc/init.d/*}
service=${0##*/}
pidfile=$root/var/$service.pid

# A process that has ended has no exe, even before it is reaped.
runs() { [ -e "$pidfile" ] && read -r pid <"$pidfile" && [ -e "/proc/$pid/exe" ]; }

case $1 in
status)
	if runs; then echo running; else echo "not running"; fi
	;;
restart)
	! runs || kill "$pid"
	while runs; do sleep 0.02; done
	read -r arguments <"$root/sandbox/$service.arguments"
	# shellcheck disable=SC2086 # they are meant to split
	UAPI_ROOT=$root "$root/usr/sbin/$service" $arguments >>"$root/sandbox/$service.log" 2>&1 &
	echo $! >"$pidfile"
	;;
esac

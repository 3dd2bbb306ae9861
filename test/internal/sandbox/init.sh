#!/bin/sh
# The init script of every service on a sandbox router. It notes each reload in
# /reloads.log, and follows these files in /sandbox, all optional:
#
#   SERVICE.stopped  the service is not running
#   SERVICE.disabled the service does not start at boot
#   SERVICE.delay    seconds that a reload takes
#   SERVICE.reject   text whose presence in /etc/config makes a reload fail
#   SERVICE.hook     a program that a reload runs last
root=${0%/etc/init.d/*}
service=${0##*/}
knob=$root/sandbox/$service

case $1 in
running)
	[ ! -e "$knob.stopped" ]
	;;
enabled)
	[ ! -e "$knob.disabled" ]
	;;
start) rm -f "$knob.stopped" ;;
stop) : >"$knob.stopped" ;;
enable) rm -f "$knob.disabled" ;;
disable) : >"$knob.disabled" ;;
reload | restart)
	echo "$service" >>"$root/reloads.log"
	if [ -e "$knob.delay" ]; then
		read -r seconds <"$knob.delay"
		sleep "$seconds"
	fi
	if [ -e "$knob.reject" ] && grep -h -F -f "$knob.reject" "$root"/etc/config/*; then
		echo "$service: rejected the line above" >&2
		exit 1
	fi
	if [ -x "$knob.hook" ]; then
		exec "$knob.hook" "$root"
	fi
	;;
*)
	echo "usage: $0 running|enabled|start|stop|enable|disable|reload|restart" >&2
	exit 2
	;;
esac

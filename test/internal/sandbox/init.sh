#!/bin/sh
# The init script of every service on a sandbox router. It answers as one that uses
# procd does, notes each reload in /reloads.log, and follows these files in /sandbox,
# all optional:
#
#   SERVICE.stopped  someone has stopped the service
#   SERVICE.crashed  its process has died
#   SERVICE.idle     it was started, and has no process
#   SERVICE.disabled it does not start at boot
#   SERVICE.delay    seconds that a reload takes
#   SERVICE.reject   text whose presence in /etc/config makes a reload fail
#   SERVICE.invalid  text whose presence makes it start nothing, and exit 0
#   SERVICE.fatal    text whose presence kills its process just after a reload has exited 0
#   SERVICE.hook     a program that a reload runs last
root=${0%/etc/init.d/*}
service=${0##*/}
knob=$root/sandbox/$service

# configured prints the lines of /etc/config that hold the text of a knob.
configured() {
	[ -e "$knob.$1" ] && grep -h -F -f "$knob.$1" "$root"/etc/config/*
}

status() {
	if [ -e "$knob.stopped" ]; then
		state="inactive" code=3
	elif [ -e "$knob.crashed" ]; then
		state="not running" code=5
	elif [ -e "$knob.idle" ] || [ "$service" = firewall ] || [ "$service" = system ]; then
		state="active with no instances" code=0
	else
		state="running" code=0
	fi
}

start() {
	status
	[ "$state" = running ] || rm -f "$knob.stopped" "$knob.crashed" "$knob.idle"
	if line=$(configured invalid); then
		echo "$service.main.other is unset and defaults to bool 0" >&2
		echo "$service.main $line validates with false" >&2
		echo "validation failed"
		: >"$knob.idle"
	elif line=$(configured fatal); then
		(
			sleep 0.3
			echo "$(date) [$(date +%s).000] daemon.crit ${service}[1]: cannot start with $line" >>"$root/sandbox/syslog"
			: >"$knob.crashed"
		) >/dev/null 2>&1 &
	fi
}

case $1 in
running)
	status
	[ "$state" = running ]
	;;
status)
	status
	echo "$state"
	exit "$code"
	;;
enabled)
	[ ! -e "$knob.disabled" ]
	;;
start) start ;;
stop) : >"$knob.stopped" ;;
enable) rm -f "$knob.disabled" ;;
disable) : >"$knob.disabled" ;;
reload | restart)
	echo "$service" >>"$root/reloads.log"
	if [ -e "$knob.delay" ]; then
		read -r seconds <"$knob.delay"
		sleep "$seconds"
	fi
	if configured reject; then
		echo "$service: rejected the line above" >&2
		exit 1
	fi
	# A reload starts a service, but for the few that only signal their process.
	case $1/$service in
	reload/firewall | reload/system | reload/odhcpd | reload/vnstat) ;;
	*) start ;;
	esac
	if [ -x "$knob.hook" ]; then
		exec "$knob.hook" "$root"
	fi
	;;
*)
	echo "usage: $0 running|status|enabled|start|stop|enable|disable|reload|restart" >&2
	exit 2
	;;
esac

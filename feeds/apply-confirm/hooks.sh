#!/bin/sh
# shellcheck shell=dash

# roll_back succeeds if the files are back, or no window was open.
roll_back() {
	apply-confirm rollback 2>/dev/null
	case $? in
	0 | 5) echo "apply-confirm: the open window is rolled back, because $1" ;;
	4) ;;
	*)
		echo "apply-confirm: the open window could not be rolled back; see apply-confirm status" >&2
		return 1
		;;
	esac
}

original_installed() { [ -e /etc/hotplug.d/ntp/20-apply-confirm ]; }

before_replacing() { roll_back "the new program cannot read its snapshot"; }

# Both go by the service's name, so the new script does for the old.
retire_original() {
	/etc/init.d/apply-confirm disable
	/etc/init.d/apply-confirm stop
	return 0
}

before_removal() { roll_back "nothing could ack it, or restore it after a reboot"; }

#!/bin/sh
# Describes the router, and changes nothing.
# shellcheck shell=dash

echo "time=$(date +%s)"
echo "uid=$(id -u)"
[ -e /etc/openwrt_release ] || exit 0
# shellcheck source=/dev/null
. /etc/openwrt_release
echo "release=$DISTRIB_RELEASE"
echo "arch=$DISTRIB_ARCH"
echo "manager=$(package_manager)"
echo "flash=$(free_kib /)"
echo "tmp=$(free_kib /tmp)"
echo "memory=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)"
sed 's/^/mount=/' /etc/mtab
for key in "/etc/$(package_manager)/keys"/*; do
	echo "key=${key##*/}"
done
window_open && echo window=yes
upgrade_open && echo upgrade=yes

for name in apply-confirm uapi; do
	echo "$name.version=$(package_version "$name")"
	echo "$name.program=$(program_version "$name")"
	has_files "$name" && echo "$name.files=yes"
	service_is "$name" enabled && echo "$name.enabled=yes"
	service_is "$name" running && echo "$name.running=yes"
	# Replacing a program that came with the firmware frees nothing.
	if [ -f "/usr/sbin/$name" ] && ! cmp -s "/usr/sbin/$name" "/rom/usr/sbin/$name"; then
		echo "$name.size=$(wc -c <"/usr/sbin/$name")"
	fi
done
exit 0

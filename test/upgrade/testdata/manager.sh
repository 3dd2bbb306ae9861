#!/bin/sh
# apk or opkg, by its name. Of a package it unpacks only the program, and it treats the other files as the real one
# does: apk renames new ones into place, while opkg removes the program first, moves the settings aside for a moment
# and rewrites its database in place. /sandbox/midway, if it exists, is run at the worst moment.
set -e
root=$UAPI_ROOT

midway() {
	# shellcheck source=/dev/null
	[ "$name" != uapi ] || [ ! -e "$root/sandbox/midway" ] || . "$root/sandbox/midway"
}

unpack_apk() {
	tar -xzOf "$file" "usr/sbin/$name" >"$root/usr/sbin/.apk.new" 2>/dev/null
	chmod 755 "$root/usr/sbin/.apk.new"
	midway
	mv "$root/usr/sbin/.apk.new" "$root/usr/sbin/$name"
	sed "s/^$name .*/$name $version/" "$database" >"$database.new"
	mv "$database.new" "$database"
}

unpack_opkg() {
	rm "$root/usr/sbin/$name"
	touch "$root/etc/config/$name"
	mv "$root/etc/config/$name" "$root/tmp/settings"
	echo '# as packaged' >"$root/etc/config/$name"
	others=$(grep -v "^$name " "$database")
	: >"$database"
	midway
	tar -xzOf "$file" ./data.tar.gz | tar -xzO "./usr/sbin/$name" >"$root/usr/sbin/$name"
	chmod 755 "$root/usr/sbin/$name"
	mv "$root/tmp/settings" "$root/etc/config/$name"
	printf '%s\n%s\n' "$others" "$name $version" >"$database"
}

manager=${0##*/}
case $manager in
apk) database=$root/lib/apk/db/installed info=$root/lib/apk/packages line='%s-%s x86_64 (MIT) [installed]' ;;
opkg) database=$root/usr/lib/opkg/status info=$root/usr/lib/opkg/info line='%s - %s' ;;
esac

case $1 in
list*)
	# shellcheck disable=SC2059 # it is one of the two above
	while read -r name version; do printf "$line\n" "$name" "$version"; done <"$database"
	exit
	;;
esac

read -r version <"$root/sandbox/later"
for file; do
	case $file in
	*.apk | *.ipk) name=${file##*/} name=${name%.*} ;;
	*) continue ;;
	esac
	echo "/usr/share/$name.new" >>"$info/$name.list"
	: >"$root/usr/share/$name.new"
	"unpack_$manager"
	"$root/etc/init.d/$name" restart
done

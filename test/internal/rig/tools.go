package rig

import (
	"strings"
)

// WithPackages installs an apk or opkg that keeps one file per package in /sandbox/db.
// Installing "broken" fails, and installing "sqm" brings its configuration. Like
// opkg, it refuses to run twice at once. It waits while /sandbox/held exists.
func (r *Router) WithPackages(program, listFormat string) {
	r.Write("/sandbox/db/base-files", "")
	r.Write("/usr/bin/"+program, `#!/bin/sh
root=${0%/usr/bin/*}
echo "$*" >>"$root/packages.log"
mkdir "$root/sandbox/busy" || exit 255
trap 'rmdir "$root/sandbox/busy"' EXIT
while [ -e "$root/sandbox/held" ]; do sleep 0.02; done
case "$1 $2" in
list*) for p in "$root"/sandbox/db/*; do printf '`+listFormat+`\n' "${p##*/}"; done ;;
*" broken") echo "cannot fetch https://me:hunter2@feed.example/x"; exit 1 ;;
add* | install*) : >"$root/sandbox/db/$2"; [ "$2" != sqm ] || echo "config queue 'q'" >"$root/etc/config/sqm" ;;
del* | remove*) [ "$2" = base-files ] || rm "$root/sandbox/db/$2" ;;
esac
`)
}

// ApkListFormat is a line of "apk list", for WithPackages.
const ApkListFormat = "%s-1.2.3-r4 mips_24kc {origin} (MIT) [installed]"

// WithSystemTools gives the router a package manager and a passwd.
func (r *Router) WithSystemTools() *Router {
	r.WithPackages("apk", ApkListFormat)
	// Unlike the real apk, the stand-in refuses even to list beside another call.
	r.Write("/usr/bin/apk", strings.NewReplacer("mkdir", "true", "rmdir", "true").Replace(r.Read("/usr/bin/apk")))
	r.Write("/bin/passwd", "#!/bin/sh\nread -r password\necho \"$1:hash of $password:0:::::\" >\"${0%/bin/passwd}/etc/shadow\"\n")
	return r
}

// PublicKey is a well-formed SSH key that nobody holds.
const PublicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// WireGuardKey returns a well-formed key, made of one letter.
func WireGuardKey(letter string) string { return strings.Repeat(letter, 42) + "A=" }

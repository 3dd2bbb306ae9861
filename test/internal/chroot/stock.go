package chroot

import (
	"cmp"
	_ "embed" // for the package manager
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lab"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

// A Stock is a router with nothing installed, behind a real dropbear. Its apk or opkg is a stand-in,
// which runs the packages' own scripts. A test steers it through these files, all optional:
//
//	/sandbox/skew       seconds by which its date is ahead
//	/sandbox/free       KiB that df shows for /
//	/sandbox/free_tmp   and for /tmp
//	/sandbox/uid        the user that a login gets
//	/sandbox/NAME.hook  a program that the manager runs before it unpacks that package, and that can fail it
type Stock struct {
	// Manager is "apk", the default, or "opkg".
	Manager string
	// Net, if set, is its network, and it has the usual ports. Otherwise it has free ones on this machine's
	// loopback, so that /etc/config/uapi is there already, as after a sysupgrade.
	Net *lab.Namespace

	// Set by Start.
	*Router
	SSH *sshd.Server
}

//go:embed manager.sh
var managerScript string

// applets are those of OpenWrt 25.12's BusyBox that a script could want. It has no base64, stat or timeout.
const applets = `[ awk basename busybox cat chmod chown cmp cp cut dd dirname echo env expr false find grep gunzip
gzip head id kill ln ls md5sum mkdir mktemp mount mv netstat pidof printf ps readlink rm rmdir sed seq setsid sh
sha256sum sleep sort tail tar tee test touch tr true uname uniq wc which xargs zcat`

const (
	// A real sync would wait for all that this machine has written.
	syncScript = "#!/bin/sh\n"
	dateScript = "#!/bin/sh\necho $(($(busybox date +%s) + $(cat /sandbox/skew 2>/dev/null || echo 0)))\n"
	dfScript   = `#!/bin/sh
[ "$2" = / ] && knob=free || knob=free_tmp
echo 'Filesystem 1024-blocks Used Available Capacity Mounted on'
echo "/dev/root 200000 0 $(cat "/sandbox/$knob" 2>/dev/null || echo 100000) 0% $2"
`
	// loginScript is root's shell, outside.
	loginScript = `#!/bin/sh
root=${0%/sandbox/login}
user=$(cat "$root/sandbox/uid" 2>/dev/null || echo 0)
PATH=/usr/sbin:/usr/bin:/sbin:/bin
exec nsenter -t "$(cat "$root/sandbox/holder")" -m -p -n chroot --userspec="$user:$user" "$root" /usr/bin/sh "$@"
`
)

// Start returns once dropbear listens. It admits a user's key, and records nothing in the user's configuration.
func (s *Stock) Start(t testing.TB, admitted *sshd.User) *Stock {
	t.Helper()
	check.Need(t, "dash", "ldd")
	s.SSH = &sshd.Server{Address: "0.0.0.0:22"}
	if s.Net != nil {
		s.SSH.Wrap = s.Net.Enter()
	}
	s.Router = New(t, s.SSH.Wrap...)
	if s.Net == nil {
		s.SSH.Address = fmt.Sprint("127.0.0.1:", rig.FreePort())
		s.Write("/etc/config/uapi", fmt.Sprintf("config server\n\tlist listen_https '127.0.0.1:%d'\n", rig.FreePort()))
	}
	s.trimBusyBox()
	s.Manager = cmp.Or(s.Manager, "apk")
	s.Write("/usr/bin/"+s.Manager, managerScript)
	check.Must(t, os.MkdirAll(s.Path("/etc/"+s.Manager+"/keys"), 0o755))
	if s.Manager == "apk" {
		s.Write("/etc/apk/world", "")
	}
	s.Write("/etc/mtab", "/dev/root / ext4 rw,noatime 0 0\n")
	s.SetRelease(map[string]string{"apk": "25.12.0", "opkg": "24.10.4"}[s.Manager], rig.HostArch)
	s.Write("/sandbox/login", loginScript)
	s.SSH.Shell = s.Path("/sandbox/login")
	s.SSH.Start(t, admitted)
	return s
}

// trimBusyBox leaves a login only what OpenWrt has. Its shell is dash, since that of Debian's BusyBox
// would run every applet, whatever is on the PATH.
func (s *Stock) trimBusyBox() {
	links, err := os.ReadDir(s.Path("/bin"))
	check.Must(s.T, err)
	for _, link := range links {
		if !slices.Contains(strings.Fields(applets), link.Name()) {
			s.Remove("/bin/" + link.Name())
		}
	}
	s.Write("/bin/date", dateScript)
	s.Write("/bin/df", dfScript)
	s.Write("/bin/sync", syncScript)
	s.Write("/sbin/logread", "#!/bin/sh\ncat /uapi.log\n")
	dash, _ := exec.LookPath("dash")
	s.Borrow(dash, "/usr/bin/sh")
}

// Borrow copies a program of this machine's to a path inside, with its libraries.
func (s *Stock) Borrow(program, path string) {
	s.T.Helper()
	copyTo := func(from, to string) { check.Exits(s.T, 0, exec.Command("install", "-D", from, s.Path(to))) }
	needed := check.Exits(s.T, 0, exec.Command("ldd", program))
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(needed, -1) {
		copyTo(library, library)
	}
	copyTo(program, path)
}

// SetRelease writes /etc/openwrt_release.
func (s *Stock) SetRelease(release, arch string) {
	s.T.Helper()
	text := fmt.Sprintf("DISTRIB_ID='OpenWrt'\nDISTRIB_RELEASE='%s'\nDISTRIB_ARCH='%s'\n", release, arch)
	check.Must(s.T, s.WriteFile("/etc/openwrt_release", text, 0o644))
}

// State describes all that an install could leave behind. It is equal for a router that is as it was.
func (s *Stock) State() string {
	s.T.Helper()
	return s.Sh(`find /etc /usr/sbin /usr/bin /usr/lib/opkg /lib/apk /lib/upgrade /tmp -type l 2>/dev/null | sort
find /etc /usr/sbin /usr/lib/opkg /lib/apk /lib/upgrade /tmp -type f -size +0 2>/dev/null | sort | xargs md5sum
ls /etc /tmp; pidof uapi apply-confirm || true`)
}

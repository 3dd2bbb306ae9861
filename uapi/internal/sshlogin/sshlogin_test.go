package sshlogin_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/internal/sshlogin"
)

// The lab has a real dropbear. These are the cases in which the answer must not be a guess.

// router has a socket on each line: the process that holds it, its name, the local end, and the remote one if any.
const router = `
1 dropbear [::]:22
2 dropbear [::ffff:192.168.1.1]:22 [::ffff:192.168.1.50]:50000
2 dropbear 127.0.0.1:40000 127.0.0.1:8443
3 dropbear [fd00::1]:22 [fd00::50]:50001
3 dropbear 127.0.0.1:40001 127.0.0.1:8443
4 uapi 0.0.0.0:8443
4 uapi 127.0.0.1:8443 127.0.0.1:40000
5 socat 127.0.0.1:40002 127.0.0.1:8443
5 socat 192.168.1.1:22 192.168.1.51:50002`

func kernelForm(end netip.AddrPort) (text string) {
	for bytes := end.Addr().AsSlice(); len(bytes) > 0; bytes = bytes[4:] {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(bytes))
	}
	return fmt.Sprintf("%s:%04X", text, end.Port())
}

func procOf(t *testing.T, sockets string) string {
	t.Helper()
	dir := t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	tables := map[string]string{}
	for inode, line := range strings.Split(strings.TrimSpace(sockets), "\n") {
		words := strings.Fields(line)
		process := filepath.Join(dir, words[0])
		must(os.MkdirAll(process+"/fd", 0o755))
		must(os.WriteFile(process+"/comm", []byte(words[1]+"\n"), 0o644))
		must(os.Symlink(fmt.Sprintf("socket:[%d]", inode), fmt.Sprintf("%s/fd/%d", process, inode)))
		local := netip.MustParseAddrPort(words[2])
		remote, state, table := local, "0A", "tcp"
		if len(words) > 3 {
			remote, state = netip.MustParseAddrPort(words[3]), "01"
		}
		if local.Addr().Is6() {
			table = "tcp6"
		}
		ends := kernelForm(local) + " " + kernelForm(remote)
		tables[table] += fmt.Sprintf("0: %s %s 0:0 0:0 0 0 0 %d 1\n", ends, state, inode)
	}
	must(os.Mkdir(dir+"/net", 0o755))
	for name, text := range tables {
		must(os.WriteFile(dir+"/net/"+name, []byte(text), 0o644))
	}
	return dir
}

func TestFind(t *testing.T) {
	api := netip.MustParseAddrPort("127.0.0.1:8443")
	const first = "&{dropbear 192.168.1.50:50000 192.168.1.1:22}"
	for _, c := range []struct{ name, sockets, from, want string }{
		{"IPv4 on a listener of both families", router, "127.0.0.1:40000", first},
		{"IPv6", router, "127.0.0.1:40001", "&{dropbear [fd00::50]:50001 [fd00::1]:22}"},
		{"OpenSSH", strings.ReplaceAll(router, "2 dropbear", "2 sshd-session"), "127.0.0.1:40000",
			"&{sshd-session 192.168.1.50:50000 192.168.1.1:22}"},
		{"it has other tunnels", router + "\n2 dropbear 192.168.1.1:40009 192.168.1.9:80" +
			"\n2 dropbear 127.0.0.1:8080\n2 dropbear 127.0.0.1:8080 127.0.0.1:40010", "127.0.0.1:40000", first},
		{"another program relays", router, "127.0.0.1:40002", "<nil>"},
		{"the tunnel has closed", router, "127.0.0.1:40003", "<nil>"},
		{"the listener has moved", strings.Replace(router, "[::]:22", "[::]:2222", 1), "127.0.0.1:40000", "<nil>"},
		{"two could be the client's", router + "\n2 dropbear 10.0.0.1:22 10.0.0.2:50003", "127.0.0.1:40000", "<nil>"},
	} {
		got := sshlogin.Find(procOf(t, c.sockets), netip.MustParseAddrPort(c.from), api)
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

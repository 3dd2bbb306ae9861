package lab

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// ResolvConf is the router's file that names the DNS servers of its interfaces. The lab has no dnsmasq
// in between, and so no cache.
const ResolvConf = "/sandbox/resolv.conf"

// loadResolver writes in place, as the file may be mounted.
func loadResolver(p *uci.Package, root string) error {
	var text strings.Builder
	for _, iface := range p.OfType("interface") {
		if !isUp(iface) {
			continue
		}
		for server := range strings.FieldsSeq(iface.Get("dns")) {
			text.WriteString("nameserver " + server + "\n")
		}
	}
	name := filepath.Join(root, ResolvConf)
	if old, err := os.ReadFile(name); err == nil && string(old) == text.String() {
		return nil
	}
	return os.WriteFile(name, []byte(text.String()), 0o644)
}

// EnterResolving is Enter for a command that is to see a file as /etc/resolv.conf.
func (n *Namespace) EnterResolving(resolvConf string) []string {
	const mount = `mount --bind "$0" /etc/resolv.conf && exec "$@"`
	return append(n.Enter(), "unshare", "--mount", "sh", "-c", mount, resolvConf)
}

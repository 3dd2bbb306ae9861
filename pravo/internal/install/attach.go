package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/plugin"
)

// attached returns a provider that is running already, as under a debugger, or nil.
func (c *Catalog) attached(d config.Declaration) (*plugin.Provider, error) {
	p := &plugin.Provider{Source: d.Source, Version: devVersion}
	network, address, _ := strings.Cut(d.Address, "://")
	switch d.Protocol {
	case "tfplugin+reattach":
	case "", "tfplugin":
		var running map[string]struct {
			ProtocolVersion int
			Addr            struct{ Network, String string }
		}
		if text := c.Getenv("TF_REATTACH_PROVIDERS"); text != "" {
			if err := json.Unmarshal([]byte(text), &running); err != nil {
				return nil, fmt.Errorf("TF_REATTACH_PROVIDERS: %w", err)
			}
		}
		for name, r := range running {
			if strings.HasSuffix("/"+d.Source, "/"+strings.TrimPrefix(name, terraformHost+"/")) {
				network, address, p.Protocol = r.Addr.Network, r.Addr.String, cmp.Or(r.ProtocolVersion, 5)
			}
		}
		if p.Protocol == 0 {
			return nil, nil
		}
	default:
		return nil, errors.New(`$protocol must be "tfplugin" or "tfplugin+reattach"`)
	}
	// The connection is not encrypted, and carries secrets.
	at, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	switch {
	case network == "tcp" && err == nil && at.Addr().IsLoopback():
		p.Attach = net.TCPAddrFromAddrPort(at)
	case network == "unix" && address != "":
		p.Attach = &net.UnixAddr{Net: "unix", Name: address}
	default:
		return nil, errors.New("its address must be unix://PATH, or tcp:// on loopback")
	}
	return p, nil
}

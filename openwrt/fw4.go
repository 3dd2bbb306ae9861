package openwrt

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// FirewallInclude returns a file of nftables rules that fw4 loads without being told, or "".
//
// Deprecated: One file says little, since most includes never see a connection to the router.
func (r Root) FirewallInclude() string {
	patterns := []string{"/etc/nftables.d/*.nft", "/usr/share/nftables.d/*/*.nft", "/usr/share/nftables.d/*/*/*.nft"}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(r.Path(pattern))
		for _, file := range files {
			name := strings.TrimPrefix(file, r.dir)
			text, _ := r.ReadText(name)
			for line := range strings.Lines(text) {
				// The stock file has only comments.
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					return name
				}
			}
		}
	}
	return ""
}

// ServiceRules returns the firewall sections that services and protocol handlers
// gave fw4 at its last reload.
func (r Root) ServiceRules() (sections []*uci.Section) {
	var state struct {
		Rules []map[string]json.RawMessage `json:"ubus_rules"`
	}
	text, _ := r.ReadText("/var/run/fw4.state")
	_ = json.Unmarshal([]byte(text), &state) // without the file there are none
	for _, rule := range state.Rules {
		s := new(uci.Section)
		for name, value := range rule {
			s.Set(name, strings.NewReplacer("[", "", "]", "", `"`, "", ",", " ").Replace(string(value)))
		}
		s.Name, s.Type = s.Get("name"), s.Get("type")
		s.Delete("type")
		sections = append(sections, s)
	}
	return sections
}

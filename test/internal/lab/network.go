package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A link is a device as "ip -json address" shows it.
type link struct {
	Name      string `json:"ifname"`
	Master    string `json:"master"`
	Addresses []struct {
		Local string `json:"local"`
		Bits  int    `json:"prefixlen"`
		Scope string `json:"scope"`
	} `json:"addr_info"`
}

// loadNetwork knows bridges, static addresses and IPv4 routes. Like netifd, it leaves alone what has not changed.
func loadNetwork(p *uci.Package) error {
	masters := map[string]string{}
	var bridges []string
	for _, device := range p.OfType("device") {
		if device.Get("type") == "bridge" {
			// A bridge would otherwise change its MAC with its ports.
			bridges = append(bridges, fmt.Sprintf("link add %s up address 02:00:00:00:00:%02x type bridge", device.Get("name"), len(bridges)+1))
			for port := range strings.FieldsSeq(device.Get("ports")) {
				masters[port] = device.Get("name")
			}
		}
	}
	_ = feed(exec.Command("ip", "-force", "-batch", "-"), bridges) // most exist; a missing one fails below
	shown, err := exec.Command("ip", "-json", "address").Output()
	if err != nil {
		return err
	}
	var links []link
	if err := json.Unmarshal(shown, &links); err != nil {
		return err
	}
	var steps []string
	for _, l := range links {
		if master := masters[l.Name]; master == "" && l.Master != "" {
			steps = append(steps, "link set "+l.Name+" nomaster")
		} else if master != l.Master {
			steps = append(steps, "link set "+l.Name+" master "+master)
		}
		steps = append(steps, l.readdress(addressesOn(p, l.Name))...)
	}
	if err := feed(exec.Command("ip", "-batch", "-"), steps); err != nil {
		return err
	}
	return loadRoutes(p)
}

func (l link) readdress(wanted []string) (steps []string) {
	for _, a := range l.Addresses {
		if present := fmt.Sprintf("%s/%d", a.Local, a.Bits); a.Scope == "global" && !slices.Contains(wanted, present) {
			steps = append(steps, "address del "+present+" dev "+l.Name)
		}
	}
	for _, address := range wanted {
		step := "address replace " + address + " dev " + l.Name
		if strings.Contains(address, ":") {
			step += " nodad"
		}
		steps = append(steps, step)
	}
	return steps
}

func addressesOn(p *uci.Package, device string) (all []string) {
	for _, iface := range p.OfType("interface") {
		if iface.Get("device") != device || !isUp(iface) {
			continue
		}
		bits := prefixLength(iface)
		for address := range strings.FieldsSeq(iface.Get("ipaddr") + " " + iface.Get("ip6addr")) {
			if !strings.Contains(address, "/") {
				address = fmt.Sprintf("%s/%d", address, bits)
			}
			all = append(all, address)
		}
	}
	return all
}

func isUp(iface *uci.Section) bool {
	return iface.Get("proto") == "static" && iface.Get("disabled") != "1"
}

func prefixLength(s *uci.Section) int {
	bits, _ := net.IPMask(net.ParseIP(cmp.Or(s.Get("netmask"), "255.255.255.255")).To4()).Size()
	return bits
}

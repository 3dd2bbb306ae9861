package live

import (
	"cmp"
	"errors"
	"slices"

	"github.com/uapi/uapi/openwrt/leases"
	"github.com/uapi/uapi/openwrt/uci"
)

type leaseFiles struct {
	v4  []leases.V4
	v6  []leases.V6
	err error
}

// Leases returns those of every dnsmasq instance, and odhcpd's.
func (s *State) Leases() ([]leases.V4, []leases.V6, error) {
	all := s.leases.get(s.readLeases)
	return all.v4, all.v6, all.err
}

func (s *State) readLeases() leaseFiles {
	dnsmasq, dnsmasqErr := s.readLeaseFiles("dnsmasq", "/tmp/dhcp.leases")
	odhcpd, odhcpdErr := s.readLeaseFiles("odhcpd", "/tmp/odhcpd.leases")
	all := leaseFiles{err: errors.Join(dnsmasqErr, odhcpdErr)}
	for _, text := range odhcpd {
		all.v4 = append(all.v4, leases.ParseOdhcpdV4(text)...)
		all.v6 = append(all.v6, leases.ParseV6(text)...)
	}

	// dnsmasq's file stays behind when odhcpd takes over.
	taken := map[string]bool{}
	for _, lease := range all.v4 {
		taken[lease.IP] = true
	}
	for _, text := range dnsmasq {
		current := slices.DeleteFunc(leases.ParseV4(text), func(l leases.V4) bool { return taken[l.IP] })
		all.v4 = append(all.v4, current...)
	}
	return all
}

// readLeaseFiles returns the text of each file that an instance of the daemon writes.
func (s *State) readLeaseFiles(daemon, usual string) ([]string, error) {
	var files []string
	for _, section := range s.sections("dhcp", daemon) {
		files = append(files, cmp.Or(section.Get("leasefile"), usual))
	}
	if files == nil {
		files = []string{usual}
	}
	var texts []string
	var failures []error
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		text, err := s.root.ReadText(file)
		texts = append(texts, text)
		failures = append(failures, err)
	}
	return texts, errors.Join(failures...)
}

type serverRuntime struct {
	// dnsmasq does not note the interface of a lease.
	V4 int `json:"active_leases_v4_box_total"`
	V6 int `json:"active_leases_v6_iface"`
}

func (s *State) ofServer(section *uci.Section) *serverRuntime {
	v4, v6, err := s.Leases()
	if err != nil || len(v4)+len(v6) == 0 && s.status(section.Get("interface")) == nil {
		return nil
	}
	runtime := &serverRuntime{V4: len(v4)}
	for _, iface := range s.sections("network", "interface") {
		for _, lease := range v6 {
			if iface.Name == section.Get("interface") && lease.Interface == s.deviceOf(iface) {
				runtime.V6++
			}
		}
	}
	return runtime
}

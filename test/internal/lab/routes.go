package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A route is one of the main table, as "ip -json route" shows it.
type route struct {
	Target  string `json:"dst"`
	Gateway string `json:"gateway"`
	Device  string `json:"dev"`
	Metric  int    `json:"metric"`
}

func (r route) String() string {
	text := fmt.Sprintf("%s dev %s metric %d proto static", r.Target, r.Device, r.Metric)
	if r.Gateway != "" {
		text += " via " + r.Gateway
	}
	return text
}

// loadRoutes knows the gateways of interfaces, and unicast routes of the main table.
func loadRoutes(p *uci.Package) error {
	shown, err := exec.Command("ip", "-json", "-4", "route", "show", "proto", "static").Output()
	if err != nil {
		return err
	}
	var present []route
	if err := json.Unmarshal(shown, &present); err != nil {
		return err
	}
	wanted := routesOf(p)
	var steps []string
	for _, r := range present {
		if !slices.Contains(wanted, r) {
			steps = append(steps, "route del "+r.String())
		}
	}
	for _, r := range wanted {
		steps = append(steps, "route replace "+r.String())
	}
	// Like netifd, it goes on without a route that the kernel refuses, such as one whose gateway is on no link.
	_ = feed(exec.Command("ip", "-force", "-batch", "-"), steps)
	return nil
}

func routesOf(p *uci.Package) (all []route) {
	add := func(target string, s, iface *uci.Section) {
		metric, _ := strconv.Atoi(cmp.Or(s.Get("metric"), iface.Get("metric")))
		if strings.HasSuffix(target, "/0") {
			target = "default"
		}
		all = append(all, route{strings.TrimSuffix(target, "/32"), s.Get("gateway"), iface.Get("device"), metric})
	}
	for _, iface := range p.OfType("interface") {
		if isUp(iface) && iface.Get("gateway") != "" && iface.Get("defaultroute") != "0" {
			add("default", iface, iface)
		}
	}
	for _, s := range p.OfType("route") {
		iface := p.Section(s.Get("interface"))
		if !isUp(iface) || s.Get("disabled") == "1" || s.Get("type")+s.Get("table") != "" {
			continue
		}
		target := s.Get("target")
		if !strings.Contains(target, "/") {
			target = fmt.Sprintf("%s/%d", target, prefixLength(s))
		}
		add(target, s, iface)
	}
	return all
}

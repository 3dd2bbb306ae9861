package openwrt

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Route is the kernel's way to an address.
type Route struct {
	Device string
	// NextHop is a gateway, or on a local link the address itself.
	NextHop netip.Addr
	// Default is set if it is a default route.
	Default bool
}

// DeviceTo asks the kernel which device its route to an address goes through.
func DeviceTo(addr netip.Addr) (string, error) {
	route, err := RouteTo(addr, netip.Addr{})
	return route.Device, err
}

// RouteTo asks the kernel for its route to an address. from is one of the router's own, or the zero Addr.
// OpenWrt's default routes for IPv6 apply only to certain sources.
func RouteTo(addr, from netip.Addr) (Route, error) {
	if addr.Zone() != "" {
		return Route{Device: addr.Zone(), NextHop: addr.WithZone("")}, nil
	}
	answer, err := askKernel(unix.RTM_GETROUTE, 0, routeRequest(addr, from, 0))
	if err != nil {
		return Route{}, fmt.Errorf("route to %s: %w", addr, err)
	}
	route := Route{NextHop: addr}
	for _, message := range answer {
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, a := range attributes {
			switch {
			case a.Attr.Type == unix.RTA_OIF && len(a.Value) == 4:
				route.Device, err = deviceName(binary.NativeEndian.Uint32(a.Value))
			case a.Attr.Type == unix.RTA_GATEWAY:
				route.NextHop, _ = netip.AddrFromSlice(a.Value)
			}
		}
	}
	if route.Device == "" {
		return Route{}, cmp.Or(err, fmt.Errorf("there is no route to %s", addr))
	}
	// The first answer is about the one address. This is about the entry that it came from.
	const lengthAt = 1 // in an RtMsg
	entries, _ := askKernel(unix.RTM_GETROUTE, 0, routeRequest(addr, from, unix.RTM_F_FIB_MATCH))
	for _, entry := range entries {
		isRoute := entry.Header.Type == unix.RTM_NEWROUTE && len(entry.Data) > lengthAt
		route.Default = isRoute && entry.Data[lengthAt] == 0
	}
	return route, nil
}

func deviceName(index uint32) (string, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	device, _ := unix.NewIfreq("") // fails only for a long name
	device.SetUint32(index)
	err = unix.IoctlIfreq(fd, unix.SIOCGIFNAME, device)
	return device.Name(), err
}

func routeRequest(addr, from netip.Addr, flags uint32) []byte {
	attribute := unix.SizeofRtAttr + addr.BitLen()/8
	family := uint8(unix.AF_INET6)
	if addr.Is4() {
		family = unix.AF_INET
	}
	request := slices.Concat(
		packed(unix.RtMsg{Family: family, Dst_len: uint8(addr.BitLen()), Src_len: uint8(from.BitLen()), Flags: flags}),
		packed(unix.RtAttr{Len: uint16(attribute), Type: unix.RTA_DST}), addr.AsSlice())
	if !from.IsValid() {
		return request
	}
	return slices.Concat(request, packed(unix.RtAttr{Len: uint16(attribute), Type: unix.RTA_SRC}), from.AsSlice())
}

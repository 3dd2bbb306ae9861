package openwrt

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// DeviceTo asks the kernel which device its route to an address goes through.
func DeviceTo(addr netip.Addr) (string, error) {
	if addr.Zone() != "" {
		return addr.Zone(), nil
	}
	answer, err := askKernel(unix.RTM_GETROUTE, 0, routeRequest(addr))
	if err != nil {
		return "", fmt.Errorf("route to %s: %w", addr, err)
	}
	for _, message := range answer {
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, a := range attributes {
			if a.Attr.Type == unix.RTA_OIF && len(a.Value) == 4 {
				return deviceName(binary.NativeEndian.Uint32(a.Value))
			}
		}
	}
	return "", fmt.Errorf("there is no route to %s", addr)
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

func routeRequest(addr netip.Addr) []byte {
	attribute := unix.SizeofRtAttr + addr.BitLen()/8
	family := uint8(unix.AF_INET6)
	if addr.Is4() {
		family = unix.AF_INET
	}
	return slices.Concat(
		packed(unix.RtMsg{Family: family, Dst_len: uint8(addr.BitLen())}),
		packed(unix.RtAttr{Len: uint16(attribute), Type: unix.RTA_DST}), addr.AsSlice())
}

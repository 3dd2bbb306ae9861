package openwrt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// DeviceTo asks the kernel which device its route to an address goes through.
func DeviceTo(addr netip.Addr) (string, error) {
	if addr.Zone() != "" {
		return addr.Zone(), nil
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, routeRequest(addr), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return "", err
	}
	// The kernel has answered by the time that the send returns.
	answer := make([]byte, 4096)
	n, _, err := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT)
	if err != nil {
		return "", err
	}
	index, err := outgoingIndex(answer[:n])
	if err != nil {
		return "", fmt.Errorf("route to %s: %w", addr, err)
	}
	return deviceName(index)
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
	family, attribute := uint8(unix.AF_INET6), unix.SizeofRtAttr+addr.BitLen()/8
	if addr.Is4() {
		family = unix.AF_INET
	}
	request, _ := binary.Append(nil, binary.NativeEndian, struct { // every member has a fixed size
		unix.NlMsghdr
		unix.RtMsg
		unix.RtAttr
	}{
		unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + unix.SizeofRtMsg + attribute), Type: unix.RTM_GETROUTE, Flags: unix.NLM_F_REQUEST},
		unix.RtMsg{Family: family, Dst_len: uint8(addr.BitLen())},
		unix.RtAttr{Len: uint16(attribute), Type: unix.RTA_DST},
	})
	return append(request, addr.AsSlice()...)
}

func outgoingIndex(answer []byte) (uint32, error) {
	messages, err := syscall.ParseNetlinkMessage(answer)
	for _, message := range messages {
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, a := range attributes {
			if a.Attr.Type == unix.RTA_OIF && len(a.Value) == 4 {
				return binary.NativeEndian.Uint32(a.Value), nil
			}
		}
	}
	return 0, errors.Join(errors.New("there is none"), err)
}

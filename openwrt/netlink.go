package openwrt

import (
	"encoding/binary"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// askKernel sends one routing request, and returns the whole answer.
func askKernel(kind, flags uint16, body []byte) ([]syscall.NetlinkMessage, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	size := uint32(unix.SizeofNlMsghdr + len(body))
	header := packed(unix.NlMsghdr{Len: size, Type: kind, Flags: unix.NLM_F_REQUEST | flags})
	if err := unix.Sendto(fd, append(header, body...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	var answer []syscall.NetlinkMessage
	for {
		// Each part is ready by the time that the send, or the read before it, returns.
		part := make([]byte, 8192)
		n, _, err := unix.Recvfrom(fd, part, unix.MSG_DONTWAIT)
		if errors.Is(err, unix.EAGAIN) {
			return answer, nil
		} else if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(part[:n])
		if err != nil {
			return nil, err
		}
		answer = append(answer, messages...)
	}
}

func packed[T unix.NlMsghdr | unix.IfInfomsg | unix.NdMsg | unix.RtMsg | unix.RtAttr](header T) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, header) // each has a fixed size
	return data
}

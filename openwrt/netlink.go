package openwrt

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// askKernel sends one routing request, and returns the whole answer.
func askKernel(kind, flags uint16, body []byte) ([]syscall.NetlinkMessage, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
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
		n, err := unix.Read(fd, part) // Recvfrom would link a parser for every kind of address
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

// packed returns a header as the kernel has it in memory. binary.Append would link 25 KB of reflection to do so.
func packed[T unix.NlMsghdr | unix.IfInfomsg | unix.NdMsg | unix.RtMsg | unix.RtAttr](header T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Sizeof(header))
}

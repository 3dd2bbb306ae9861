package openwrt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"
)

// Neighbour returns the MAC of an address on a local link and, if that link is a
// bridge, the port behind which it is. What the kernel does not know is "".
func Neighbour(addr netip.Addr) (mac, port string) {
	var hardware []byte
	for _, attributes := range neighbours(unix.AF_UNSPEC) {
		if bytes.Equal(attributes[unix.NDA_DST], addr.AsSlice()) && len(attributes[unix.NDA_LLADDR]) == 6 {
			hardware = attributes[unix.NDA_LLADDR]
		}
	}
	if hardware == nil {
		return "", ""
	}
	ports := map[uint32]bool{}
	for index, attributes := range neighbours(unix.AF_BRIDGE) {
		if bytes.Equal(attributes[unix.NDA_LLADDR], hardware) && attributes[unix.NDA_MASTER] != nil {
			ports[index] = true
		}
	}
	for index := range ports {
		if len(ports) == 1 {
			port, _ = deviceName(index)
		}
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", hardware), " ", ":"), port
}

// neighbours yields the device index and the attributes of each entry in a table.
func neighbours(family uint8) iter.Seq2[uint32, map[uint16][]byte] {
	// Each table has its own header. The kernel logs a warning for one that is too long,
	// and dumps no bridge's table for one as short as syscall.NetlinkRIB's.
	request := packed(unix.NdMsg{Family: family})
	if family == unix.AF_BRIDGE {
		request = packed(unix.IfInfomsg{Family: family})
	}
	messages, _ := askKernel(unix.RTM_GETNEIGH, unix.NLM_F_DUMP, request)
	return func(yield func(uint32, map[uint16][]byte) bool) {
		for _, m := range messages {
			if m.Header.Type != unix.RTM_NEWNEIGH || len(m.Data) < unix.SizeofNdMsg {
				continue
			}
			attributes := map[uint16][]byte{}
			for rest := m.Data[unix.SizeofNdMsg:]; len(rest) >= unix.SizeofRtAttr; {
				size := min(max(int(binary.NativeEndian.Uint16(rest)), unix.SizeofRtAttr), len(rest))
				attributes[binary.NativeEndian.Uint16(rest[2:])] = rest[unix.SizeofRtAttr:size]
				rest = rest[min((size+3)&^3, len(rest)):]
			}
			if !yield(binary.NativeEndian.Uint32(m.Data[4:]), attributes) {
				return
			}
		}
	}
}

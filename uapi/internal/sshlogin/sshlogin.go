// Package sshlogin finds the SSH connection behind a tunnel that ends on the router.
//
// An SSH server dials a tunnel's target itself, and tells it nothing of the client. But the
// process that does so also holds the client's connection, and /proc shows both.
// What it finds serves only to foresee and to explain: it grants nothing.
package sshlogin

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Session is a client's connection to an SSH server.
type Session struct {
	// Program is dropbear, sshd or sshd-session.
	Program        string
	Client, Server netip.AddrPort
}

// Find returns the session whose process has dialled from one address to another, or nil if that is not certain.
// proc is where procfs is mounted.
func Find(proc string, from, to netip.AddrPort) *Session {
	processes := servers(proc)
	var held []string
	for _, p := range processes {
		held = append(held, p.inodes...)
	}
	if len(held) == 0 {
		return nil
	}
	sockets := append(readTable(proc+"/net/tcp", held), readTable(proc+"/net/tcp6", held)...)
	for _, tunnel := range sockets {
		if tunnel.local != from || tunnel.remote != to {
			continue
		}
		for _, p := range processes {
			if slices.Contains(p.inodes, tunnel.inode) {
				return p.session(sockets)
			}
		}
	}
	return nil
}

// A process is one of an SSH server, with the sockets that it holds.
type process struct {
	program string
	inodes  []string
}

func servers(proc string) (all []process) {
	for _, pid := range list(proc) {
		if pid[0] > '9' {
			continue
		}
		name, _ := os.ReadFile(proc + "/" + pid + "/comm")
		p := process{program: strings.TrimSpace(string(name))}
		if p.program != "dropbear" && p.program != "sshd" && p.program != "sshd-session" {
			continue
		}
		for _, fd := range list(proc + "/" + pid + "/fd") {
			target, _ := os.Readlink(proc + "/" + pid + "/fd/" + fd)
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				p.inodes = append(p.inodes, strings.TrimSuffix(inode, "]"))
			}
		}
		all = append(all, p)
	}
	return all
}

// list returns nothing for a process that has ended meanwhile.
func list(name string) []string {
	dir, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

// session picks the one connection that another process has accepted for this one.
// Its other tunnels it has dialled, or accepted on a port of its own.
func (p process) session(sockets []socket) (found *Session) {
	for _, s := range sockets {
		if s.state != established || !slices.Contains(p.inodes, s.inode) || !p.inherited(s, sockets) {
			continue
		}
		if found != nil {
			return nil
		}
		found = &Session{p.program, s.remote, s.local}
	}
	return found
}

func (p process) inherited(s socket, sockets []socket) bool {
	for _, listener := range sockets {
		at := listener.local.Addr()
		covers := listener.local.Port() == s.local.Port() && (at.IsUnspecified() || at == s.local.Addr())
		if listener.state == listening && covers && !slices.Contains(p.inodes, listener.inode) {
			return true
		}
	}
	return false
}

// The states of a socket, as the kernel writes them.
const (
	established = "01"
	listening   = "0A"
)

type socket struct {
	local, remote netip.AddrPort
	state, inode  string
}

// readTable returns the listeners, and the connections with some inodes.
// A proxy on the router may have so many others that they would not fit in memory.
func readTable(name string, inodes []string) (all []socket) {
	const localColumn, remoteColumn, stateColumn, inodeColumn = 1, 2, 3, 9
	file, err := os.Open(name)
	if err != nil {
		return nil // tcp6 is absent without IPv6
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for err == nil {
		var line string
		line, err = lines.ReadString('\n')
		f := strings.Fields(line)
		if len(f) > inodeColumn && (f[stateColumn] == listening || slices.Contains(inodes, f[inodeColumn])) {
			all = append(all, socket{parse(f[localColumn]), parse(f[remoteColumn]), f[stateColumn], f[inodeColumn]})
		}
	}
	return all
}

// parse reads ADDRESS:PORT in hexadecimal. The address is in words of 32 bits, each in the machine's own order.
func parse(text string) netip.AddrPort {
	words, portText, _ := strings.Cut(text, ":")
	bytes, _ := hex.DecodeString(words)
	for rest := bytes; len(rest) >= 4; rest = rest[4:] {
		binary.NativeEndian.PutUint32(rest, binary.BigEndian.Uint32(rest))
	}
	addr, _ := netip.AddrFromSlice(bytes)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}

package hub

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// maxStrangers bounds the memory and the descriptors that anyone on the internet can take.
	maxStrangers = 1024
	// helloWait is ample for a router, whose hello follows its TCP handshake at once.
	helloWait = 500 * time.Millisecond
)

// strangers are the connections that have not proved yet who they are.
//
// A plain cap would let a flood keep routers out. So at the cap a stranger is dropped to make room: one that
// has said nothing if there is such, and otherwise the oldest from the source that has the most.
type strangers struct {
	mu        sync.Mutex
	all       map[net.Conn]*stranger
	perSource map[netip.Prefix]int
}

type stranger struct {
	source netip.Prefix
	since  time.Time
	// hubKey is the one that it was shown, and empty before its hello.
	hubKey string
}

func newStrangers() *strangers {
	return &strangers{all: map[net.Conn]*stranger{}, perSource: map[netip.Prefix]int{}}
}

func sourceOf(conn net.Conn) netip.Addr {
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // it is TCP
	return from.Addr().Unmap()
}

func (s *strangers) add(conn net.Conn) {
	if s.count() >= maxStrangers {
		s.evict()
	}
	from := sourceOf(conn)
	source, _ := from.Prefix(min(from.BitLen(), 56)) // one customer has a whole IPv6 prefix
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all[conn] = &stranger{source: source, since: time.Now()}
	s.perSource[source]++
}

func (s *strangers) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.all)
}

func (s *strangers) noteHello(conn net.Conn, hubKey string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if one := s.all[conn]; one != nil {
		one.hubKey = hubKey
	}
}

// keyShownTo returns "" for one that has been dropped.
func (s *strangers) keyShownTo(conn net.Conn) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if one := s.all[conn]; one != nil {
		return one.hubKey
	}
	return ""
}

// remove does nothing to a connection that is not among them.
func (s *strangers) remove(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	one := s.all[conn]
	if one == nil {
		return
	}
	delete(s.all, conn)
	s.perSource[one.source]--
	if s.perSource[one.source] == 0 {
		delete(s.perSource, one.source)
	}
}

func (s *strangers) evict() {
	if victim := s.leastDeserving(); victim != nil {
		s.remove(victim)
		victim.Close()
	}
}

func (s *strangers) leastDeserving() (victim net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	var worst int
	var oldest time.Time
	for conn, one := range s.all {
		rank := s.perSource[one.source]
		if one.hubKey == "" && now.Sub(one.since) > helloWait {
			rank += maxStrangers
		}
		if rank > worst || rank == worst && one.since.Before(oldest) {
			victim, worst, oldest = conn, rank, one.since
		}
	}
	return victim
}

package api

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/leases"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/live"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) liveRoutes() []*route {
	v4 := liveCollection[leases.V4]{
		path: "dhcp/leases",
		noun: "DHCPv4 leases",
		load: func(state *live.State) ([]leases.V4, error) {
			all, _, err := state.Leases()
			return all, err
		},
		id:     func(l leases.V4) string { return l.MAC },
		cursor: func(l leases.V4) string { return l.IP },
	}
	v6 := liveCollection[leases.V6]{
		path: "dhcp/leases6",
		noun: "DHCPv6 leases",
		load: func(state *live.State) ([]leases.V6, error) {
			_, all, err := state.Leases()
			return all, err
		},
		id:     func(l leases.V6) string { return l.IP },
		cursor: func(l leases.V6) string { return l.IP },
	}
	peers := liveCollection[live.StrayPeer]{
		path:   "network/wireguard_kernel_peers",
		noun:   "WireGuard peers that no section claims",
		load:   (*live.State).StrayPeers,
		id:     func(p live.StrayPeer) string { return p.ID },
		cursor: func(p live.StrayPeer) string { return p.ID },
	}
	return slices.Concat(v4.routes(), v6.routes(), peers.routes())
}

// A liveCollection is running state that can only be read.
type liveCollection[T any] struct {
	path, noun string
	load       func(*live.State) ([]T, error)
	// id names an item in its route, and cursor at the end of a page.
	id, cursor func(T) string
}

func (c liveCollection[T]) routes() []*route {
	scope := scopes.Path(strings.ReplaceAll(c.path, "/", ":"))
	return []*route{
		{pattern: "/" + c.path, scope: scope, methods: methods{
			"GET": jsonOp("List "+c.noun, c.list).withParams("limit", "cursor"),
		}},
		{pattern: "/" + c.path + "/:id", scope: scope, methods: methods{
			"GET": jsonOp("Read one of the "+c.noun, c.get),
		}},
	}
}

func (c liveCollection[T]) list(req *request) ([]T, error) {
	items, err := c.load(req.state())
	if err != nil {
		return nil, err
	}
	return paginate(req, orEmpty(items), c.cursor, req.reply)
}

func (c liveCollection[T]) get(req *request) (T, error) {
	items, err := c.load(req.state())
	return pick(items, err, func(item T) bool { return strings.EqualFold(c.id(item), req.params.ByName("id")) })
}

// pick returns the first item that is wanted, unless loading them failed.
func pick[T any](items []T, err error, wanted func(T) bool) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], nil
	}
	return none, problem.NotFound.New("there is no such item")
}

package api

import (
	"strings"

	"github.com/uapi/uapi/openwrt/leases"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/live"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) liveRoutes() (all []*route) {
	all = append(all, readOnly("dhcp/leases", "DHCPv4 leases",
		func(state *live.State) ([]leases.V4, error) { v4, _, err := state.Leases(); return v4, err },
		func(l leases.V4) (string, string) { return l.MAC, l.IP })...)
	all = append(all, readOnly("dhcp/leases6", "DHCPv6 leases",
		func(state *live.State) ([]leases.V6, error) { _, v6, err := state.Leases(); return v6, err },
		func(l leases.V6) (string, string) { return l.IP, l.IP })...)
	return append(all, readOnly("network/wireguard_kernel_peers", "WireGuard peers that no section claims",
		(*live.State).StrayPeers, func(p live.StrayPeer) (string, string) { return p.ID, p.ID })...)
}

// readOnly makes the routes of a collection whose items have an id, and a cursor that may differ.
func readOnly[T any](path, noun string, load func(*live.State) ([]T, error), keys func(T) (id, cursor string)) []*route {
	list := func(req *request) ([]T, error) {
		items, err := load(req.state())
		if err != nil {
			return nil, err
		}
		return paginate(req, orEmpty(items), func(item T) string { _, cursor := keys(item); return cursor }, req.reply)
	}
	get := func(req *request) (T, error) {
		items, err := load(req.state())
		return pick(items, err, func(item T) bool { id, _ := keys(item); return strings.EqualFold(id, req.params.ByName("id")) })
	}
	scope := scopes.Path(strings.ReplaceAll(path, "/", ":"))
	return []*route{
		{pattern: "/" + path, scope: scope, methods: methods{"GET": gives("List "+noun, list).with("limit", "cursor")}},
		{pattern: "/" + path + "/:id", scope: scope, methods: methods{"GET": gives("Read one of the "+noun, get)}},
	}
}

// pick returns the first item that is wanted, unless loading them failed.
func pick[T any](items []T, err error, wanted func(T) bool) (none T, _ error) {
	for _, item := range items {
		if err == nil && wanted(item) {
			return item, nil
		}
	}
	if err == nil {
		err = problem.NotFound.New("there is no such item")
	}
	return none, err
}

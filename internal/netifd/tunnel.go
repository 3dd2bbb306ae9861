package netifd

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"

	"github.com/uapi/uapi/internal/bus"
)

// The actions of notify_proto, by which a protocol's script reports to netifd.
const (
	actionUpdate         = 0
	actionHostDependency = 6
)

// A Tunnel is all that the protocol of an interface reports. The interface and its
// device have the same name.
type Tunnel struct {
	Name              string
	Addresses, Routes []netip.Prefix
	// Delegated lists the IPv6 prefixes that netifd hands on to other interfaces.
	Delegated []string
	// Endpoints need a route outside the tunnel, through the interface Over if that is set.
	Endpoints []netip.Addr
	Over      string
}

// Update reports afresh on a tunnel that is up. netifd then adds and removes only what
// differs, with the interface's own table and metric, and the device stays.
func (t Tunnel) Update(root string) error {
	conn, err := bus.Dial(root)
	if err != nil {
		return err
	}
	defer conn.Close()
	if len(t.Endpoints) > 0 {
		// netifd pins the way that it has to an endpoint now, so that must not be the tunnel.
		outside := slices.DeleteFunc(slices.Clone(t.Routes), func(route netip.Prefix) bool {
			return slices.ContainsFunc(t.Endpoints, route.Contains)
		})
		if err := t.report(conn, outside); err != nil {
			return err
		}
	}
	for _, host := range t.Endpoints {
		err := t.notify(conn, actionHostDependency, bus.String("host", host.String()), bus.String("ifname", t.Over))
		if errors.Is(err, bus.ErrNotFound) {
			// There is no way yet. netifd sets the tunnel up from its file once there is one.
			return nil
		} else if err != nil {
			return err
		}
	}
	return t.report(conn, t.Routes)
}

func (t Tunnel) report(conn *bus.Conn, routes []netip.Prefix) error {
	addresses4, addresses6 := byFamily(t.Addresses, "ipaddr", "mask")
	routes4, routes6 := byFamily(routes, "target", "netmask")
	var delegated []bus.Value
	for _, prefix := range t.Delegated {
		delegated = append(delegated, bus.String("", prefix))
	}
	return t.notify(conn, actionUpdate, bus.String("ifname", t.Name), bus.True("link-up"),
		bus.Array("ipaddr", addresses4...), bus.Array("ip6addr", addresses6...),
		bus.Array("routes", routes4...), bus.Array("routes6", routes6...),
		bus.Array("ip6prefix", delegated...))
}

func (t Tunnel) notify(conn *bus.Conn, action int32, args ...bus.Value) error {
	args = append(args, bus.String("interface", t.Name), bus.Int("action", action))
	_, err := conn.Call(object, "notify_proto", args...)
	return err
}

// byFamily makes a table of each prefix, with its address and its length under the given keys.
func byFamily(prefixes []netip.Prefix, addressKey, lengthKey string) (v4, v6 []bus.Value) {
	for _, prefix := range prefixes {
		address, length := prefix.Addr().String(), strconv.Itoa(prefix.Bits())
		table := bus.Table("", bus.String(addressKey, address), bus.String(lengthKey, length))
		if prefix.Addr().Is4() {
			v4 = append(v4, table)
		} else {
			v6 = append(v6, table)
		}
	}
	return v4, v6
}

package lockout_test

import (
	"net/netip"
	"testing"

	"github.com/uapi/uapi/uapi/internal/lockout"
)

const admitSSH = "firewall rule login src=wan proto=tcp dest_port=22 target=ACCEPT"

func loggedIn(p lockout.Path, login lockout.Login) lockout.Path {
	login.ToLoopback = true
	p.To, p.Login, p.OtherPorts = netip.AddrPortFrom(p.To.Addr(), 22), &login, true
	p.Devices = map[string]string{"lan": "br-lan.10", "guest": "br-lan.20", "wan": "eth0"}
	return p
}

func TestTheWayInThroughSSH(t *testing.T) {
	var (
		root    = loggedIn(cabled, lockout.Login{Dropbear: true, Root: true})
		someone = loggedIn(cabled, lockout.Login{Dropbear: true})
		withKey = loggedIn(cabled, lockout.Login{Dropbear: true, Root: true, ByKey: true})
		masked  = loggedIn(cabled, lockout.Login{Dropbear: true, Masked: true})
		afar    = loggedIn(remote, lockout.Login{Dropbear: true, Root: true})
		openSSH = loggedIn(cabled, lockout.Login{})
		unseen  = path("127.0.0.1", "127.0.0.1", "lo", "")
	)
	routed := afar
	routed.Holder, routed.NextHop = "eth0", netip.MustParseAddr("203.0.113.254")
	toLAN := routed
	toLAN.Login = &lockout.Login{Dropbear: true}
	aliased := root
	aliased.Devices = map[string]string{"lan": "br-lan.10", "staff": "br-lan.10"}
	const spare = "dropbear dropbear spare Port=2222"
	for _, c := range []change{
		{"its port closes", root, "", otherRule, "lockout firewall.ssh"},
		{"the API's port closes", root, "", dropAPI, "safe"},
		{"loopback goes", root, loopback, "-loopback", "unknown"},
		{"the device goes to which the tunnel leads", toLAN, admitSSH, "-bridge", "unknown"},

		{"it is disabled", root, "", "main enable=off", "lockout dropbear.main"},
		{"it is removed", root, spare + " enable=0", "-main", "lockout dropbear.main"},
		{"another takes its place", root, "", "-main; dropbear dropbear next Port=22", "safe"},
		{"another is removed", root, spare, "-spare", "safe"},
		{"another is left", root, spare, "-main", "moved dropbear.spare"},
		{"one is left that forwards nothing", root, spare + " LocalPortForward=0", "-main", "lockout dropbear.main"},
		{"a rival for the port", root, "", "dropbear dropbear rival RootLogin=0", "unknown"},
		{"no forwarding", someone, "", "main LocalPortForward=off", "lockout dropbear.main"},
		{"no forwarding here", someone, spare, "main LocalPortForward=off", "unknown"},
		{"no root", root, "", "main RootLogin=0", "lockout dropbear.main"},
		{"no root, and there are other accounts", someone, "", "main RootLogin=0", "unknown"},
		{"no password", root, "", "main PasswordAuth=off", "unknown"},
		{"none for root", root, "", "main RootPasswordAuth=off", "unknown"},
		{"no password, and root has none", withKey, "", "main PasswordAuth=off", "safe"},
		{"passwords again", root, "main PasswordAuth=off", "main PasswordAuth=on", "safe"},
		{"a timeout", root, "", "main IdleTimeout=600 GatewayPorts=1", "safe"},
		{"a value that stops it", root, "", "main IdleTimeout=soon", "unknown"},
		{"another host key", root, "", "main keyfile=/etc/key", "unknown"},
		{"an override", masked, "", "main enable=0", "unknown"},

		{"another port", root, "", "main Port=2222", "moved dropbear.main"},
		{"no port at all", root, "", "main Port=ssh", "unknown"},
		{"a port that the firewall shuts", afar, admitSSH, "main Port=2222", "lockout firewall.outside"},
		{"a forward follows", afar, admitSSH,
			"main Port=2222; firewall redirect back src=wan src_dport=22 dest_port=2222", "unknown"},
		{"the firewall follows", afar, admitSSH, "main Port=2222; login dest_port=2222", "moved dropbear.main"},

		{"the caller's interface", root, "", "main Interface=lan", "safe"},
		{"another interface", root, "", "main Interface=guest", "lockout dropbear.main"},
		{"both", root, "", "main Interface=guest,lan", "safe"},
		{"one without an address means all", root, "", "main Interface=gone", "safe"},
		{"which then gets one", root, "main Interface=attic",
			"network interface attic device=eth5 proto=static ipaddr=10.5.0.1/24", "unknown"},
		{"or is mended", routed, admitSSH + "; main Interface=wg0", "wg0 private_key=right", "unknown"},
		{"another address on the caller's link", aliased,
			"network interface staff device=br-lan.10 proto=static ipaddr=192.168.1.2/24",
			"main Interface=staff", "unknown"},
		{"the uplink", afar, admitSSH, "main Interface=wan", "safe"},
		{"only the LAN", afar, admitSSH, "main Interface=lan", "lockout dropbear.main"},
		{"its address moves", root, "main Interface=lan", "lan ipaddr=192.168.1.2/24", "moved network.lan"},
		{"the caller's device", root, "", "main DirectInterface=lan Interface=guest", "safe"},
		{"another device", root, "", "main DirectInterface=guest", "lockout dropbear.main"},
		{"a device that is missing", root, "", "main DirectInterface=gone", "lockout dropbear.main"},

		{"OpenSSH needs no dropbear", openSSH, "main Port=2222", "main enable=0", "safe"},
		{"but may lose its port to one", openSSH, "main Port=2222", "main Port=22", "unknown"},
		{"a direct caller needs none", cabled, "", "main enable=0", "safe"},
		{"a caller on loopback may", unseen, "", "main enable=0", "unknown"},
	} {
		c.check(t)
	}
}

package catalogue

var wireguardPeers = &Resource{
	Path:    "network/wireguard_peers",
	Package: "network",
	Type:    "wireguard_*",
	Prefix:  "g",
	Reloads: reloadNetwork,
	Across:  checkPeerKeyIsAlone,
	Doc:     "Peers of WireGuard interfaces.",
	Fields: []Field{
		{
			Name: "interface", Required: true, Quirks: &Quirks{InType: true}, Refers: wireguardID,
			Doc: "Interface that the peer belongs to.",
		},
		{Name: "description", Doc: "Label."},
		{Name: "public_key", Required: true, Format: wireguardKey, Doc: "The peer's public key."},
		{Name: "preshared_key", Secret: true, Format: wireguardKey, Doc: "Preshared key."},
		{Name: "allowed_ips", Kind: List, Format: ipNetwork, Doc: "Addresses reached through the peer."},
		{Name: "endpoint_host", Format: hostOrIP, Doc: "Where the peer is."},
		{Name: "endpoint_port", Kind: Int, Default: "51820", Range: portNumber, Doc: "The peer's UDP port."},
		{
			Name: "persistent_keepalive", Kind: Int, Default: "0", Range: portOrZero,
			Doc: "Seconds between keepalives; 0 sends none.",
		},
		{Name: "route_allowed_ips", Kind: Bool, Default: off, Doc: "Add routes for `allowed_ips`."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the peer."},
	},
	LaterFields: []Field{
		{Name: "private_key", Secret: true, Format: wireguardKey, Doc: "The peer's own key, which only LuCI reads."},
	},
}

// checkPeerKeyIsAlone lets a key be in several interfaces, and in peers that are disabled.
func checkPeerKeyIsAlone(d Draft) {
	key := d.Value("public_key")
	if key == "" || d.Value("disabled") == on {
		return
	}
	for _, other := range d.Others() {
		same := other.Type == d.Section().Type && other.Get("public_key") == key
		if same && !networkShellTrue.Has(other.Get("disabled")) {
			d.Conflict("public_key", "is already used by %s, and WireGuard would make one peer of both", other.Name)
			return
		}
	}
}

const networkShellTrue Words = "1 true on yes enabled"

var wireguardID = &Reference{
	Package: "network", Type: "interface", Where: [2]string{"proto", "wireguard"},
	Noun: "a WireGuard interface",
}

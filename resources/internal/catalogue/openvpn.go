package catalogue

import (
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var openvpn = []*Resource{openvpnInstances}

var openvpnInstances = &Resource{
	Path:    "openvpn/instances",
	Package: "openvpn",
	Type:    "openvpn",
	Prefix:  "o",
	Reloads: "openvpn",
	Tidy:    openvpnTidy,
	Rules:   openvpnCheck,
	Across:  openvpnCheckConfig,
	V2:      openvpnInV2,
	Doc:     "OpenVPN servers and clients. Fields are OpenVPN's options of the same name.",
	Fields: []Field{
		{
			Name: "enabled", Kind: Bool, Default: off, Quirks: &Quirks{InForce: openvpnRuns},
			Doc: "Whether the instance runs. The option `enable` also starts it.",
		},
		{Name: "client", Kind: Bool, Default: off, Doc: "Be a client."},
		{Name: "dev", Format: deviceName, Doc: "Tunnel device. An enabled instance needs it, or `config`."},
		{Name: "dev_type", Enum: "tun tap", Doc: "Kind of device."},
		{
			Name: "proto",
			Format: &Format{
				Noun: "a protocol such as udp or tcp-client", Pattern: `udp[46]?|tcp[46]?(-client|-server)?`,
			},
			Doc: "Transport.",
		},
		{Name: "port", Kind: Int, Range: portNumber, Doc: "Local and remote port."},
		{Name: "lport", Kind: Int, Range: portOrZero, Doc: "Local port."},
		{Name: "rport", Kind: Int, Range: portNumber, Doc: "Remote port."},
		{Name: "local", Format: word, Doc: "Address to bind to."},
		{Name: "remote", Kind: List, Unsplit: true, Doc: "Servers, each with an optional port."},
		{Name: "nobind", Kind: Bool, Default: off, Doc: "Use any local port."},
		{Name: "float", Kind: Bool, Default: off, Doc: "Let the peer change address."},
		{
			Name: "topology", Enum: "net30 p2p subnet",
			Doc: "Addressing. Unset, a server has subnet in 25.12 and net30 in 24.10.",
		},
		{Name: "server", Doc: "Network and netmask to serve."},
		{Name: "server_bridge", Doc: "Gateway, netmask and pool of a bridged server."},
		{Name: "push", Kind: List, Unsplit: true, Doc: "Options to push to clients."},
		{Name: "route", Kind: List, Unsplit: true, Doc: "Routes to add."},
		{Name: "route_gateway", Doc: "Gateway for those routes."},
		{Name: "ifconfig", Doc: "Addresses of the tunnel."},
		{Name: "ifconfig_pool", Doc: "Addresses for clients."},
		{Name: "client_to_client", Kind: Bool, Default: off, Doc: "Let clients reach each other."},
		{Name: "duplicate_cn", Kind: Bool, Default: off, Doc: "Let clients share a certificate."},
		{Name: "keepalive", Doc: "Seconds between pings, and until a restart."},
		{Name: "ping", Kind: Int, Doc: "Seconds between pings."},
		{Name: "ping_restart", Kind: Int, Doc: "Seconds of silence until a restart."},
		{Name: "persist_key", Kind: Bool, Default: off, Doc: "Keep the keys across restarts."},
		{Name: "persist_tun", Kind: Bool, Default: off, Doc: "Keep the device across restarts."},
		{Name: "comp_lzo", Format: word, Doc: "LZO compression."},
		{Name: "compress", Format: word, Doc: "Compression algorithm."},
		{Name: "cipher", Format: word, Doc: "Data cipher."},
		{Name: "auth", Format: word, Doc: "Digest."},
		{Name: "ncp_disable", Kind: Bool, Default: off, Doc: "Gone from OpenVPN, so true is refused."},
		{Name: "ncp_ciphers", ListOnly: true, Doc: "Older `data_ciphers`, with colons between them."},
		{Name: "tls_server", Kind: Bool, Default: off, Doc: "Be the TLS server."},
		{Name: "tls_client", Kind: Bool, Default: off, Doc: "Be the TLS client."},
		{Name: "ca", Format: filePath, Doc: "CA certificate."},
		{Name: "cert", Format: filePath, Doc: "Certificate."},
		{Name: "key", Secret: true, Format: filePath, Doc: "Path of the private key."},
		{
			Name: "dh", Format: &Format{Noun: "an absolute path, or none", Pattern: `/.*|none`},
			Doc: "Diffie-Hellman parameters.",
		},
		{Name: "pkcs12", Secret: true, Format: filePath, Doc: "Path of a PKCS #12 bundle."},
		{
			Name: "tls_auth", Secret: true, Format: filePath,
			Doc: "Path of the key that authenticates the control channel.",
		},
		{Name: "tls_crypt", Format: filePath, Doc: "Path of the key that encrypts the control channel."},
		{Name: "crl_verify", Format: filePath, Doc: "Revocation list."},
		{Name: "remote_cert_tls", Enum: "client server", Doc: "Role that the peer's certificate must have."},
		{Name: "verify_x509_name", Doc: "Name that the peer's certificate must have."},
		{Name: "user", Format: word, Doc: "User to run as."},
		{Name: "group", Format: word, Doc: "Group to run as."},
		{Name: "status", Format: filePath, Doc: "Status file."},
		{Name: "log", Format: filePath, Doc: "Log file, emptied at start."},
		{Name: "log_append", Format: filePath, Doc: "Log file, appended to."},
		{Name: "verb", Kind: Int, Range: &Range{0, 11}, Doc: "How much to log."},
		{Name: "mute", Kind: Int, Doc: "Repeats of a message to log."},
	},
	LaterFields: []Field{
		{
			Name: "config", Format: filePath, Root: true,
			Doc: "File that replaces all fields but the device, the login and the scripts.",
		},
		{Name: "username", Doc: "User to log in as."},
		{Name: "password", Secret: true, Doc: "That user's password."},
		{Name: "cert_password", Secret: true, Doc: "Password of the private key."},
		{Name: "auth_user_pass", Format: plainPath, Doc: "File with a user and a password."},
		{Name: "auth_nocache", Kind: Bool, Default: off, Doc: "Keep no password in memory."},
		{Name: "data_ciphers", Kind: List, ListOnly: true, Format: openvpnCipher, Doc: "Ciphers to negotiate."},
		{Name: "data_ciphers_fallback", Format: openvpnCipher, Doc: "Cipher for a peer that cannot negotiate."},
		{Name: "key_direction", Kind: Int, Range: &Range{0, 1}, Doc: "Side of `tls_auth`; a client has 1."},
		{Name: "tls_crypt_v2", Format: plainPath, Doc: "Path of a tls-crypt-v2 key."},
		{
			Name: "tls_version_min", Format: &Format{Noun: "a version such as 1.2", Pattern: `1\.[0-3]( or-highest)?`},
			Doc: "Oldest TLS.",
		},
		{Name: "reneg_sec", Kind: Int, Doc: "Seconds until new keys; 0 is never."},
		{Name: "resolv_retry", Kind: IntOrString, Enum: "infinite", Doc: "Seconds to keep resolving `remote`."},
		{Name: "remote_random", Kind: Bool, Default: off, Doc: "Try the servers in random order."},
		{Name: "route_nopull", Kind: Bool, Default: off, Doc: "Ignore routes that the server pushes."},
		{
			Name: "redirect_gateway", Format: &Format{Noun: "flags such as def1", Pattern: `[a-z0-9! -]+`},
			Doc: "Send all traffic through the tunnel.",
		},
		{Name: "mode", Enum: "p2p server", Doc: "Whether to serve many clients. `server` implies it."},
		{Name: "server_ipv6", Format: ipv6Network, Doc: "IPv6 network to serve."},
		{Name: "max_clients", Kind: Int, Range: atLeastOne, Doc: "Clients at once."},
		{Name: "client_config_dir", Format: plainPath, Doc: "Directory with a file for each client."},
		{
			Name:   "ifconfig_pool_persist",
			Format: &Format{Noun: "an absolute path, then perhaps seconds", Pattern: `/\S+( [0-9]+)?`},
			Doc:    "File in which clients' addresses are kept.",
		},
		{Name: "tun_mtu", Kind: Int, Range: &Range{100, 65535}, Doc: "MTU of the tunnel."},
		{
			Name: "mssfix", Kind: IntOrString,
			Format: &Format{Noun: "bytes, then mtu or fixed", Pattern: `[0-9]+ (mtu|fixed)`},
			Doc:    "Bytes that TCP packets are held to.",
		},
		{
			Name: "script_security", Kind: Int, Range: &Range{0, 3}, Root: true,
			Doc: "Scripts run from 2 up. Unset means 2.",
		},
		{Name: "up", Root: true, Doc: "Command to run when the tunnel is up."},
		{Name: "down", Root: true, Doc: "Command to run when it is down."},
	},
}

var openvpnCipher = &Format{Noun: "a cipher such as AES-256-GCM", Pattern: `[A-Za-z0-9?:-]+`}

func openvpnRuns(s *uci.Section, stored string) string {
	if servicesTrue.Has(s.Get("enable")) {
		return on
	}
	return stored
}

// openvpnTidy lets enabled: false stop an instance that the other spelling has started.
func openvpnTidy(d Draft) {
	if enabled := d.Section().Get("enabled"); d.Changed("enabled") && enabled != "" && !servicesTrue.Has(enabled) {
		d.Section().Delete("enable")
	}
}

func openvpnCheck(d Draft) {
	if d.Has("password") {
		d.Require("username", "beside password, or the init script passes on neither")
	}
	if d.Has("cert_password") && d.Has("username") {
		d.Conflict("cert_password", "is dropped by the init script beside username; log in with auth_user_pass")
	}
	if d.Has("config") {
		return // the other options are not read
	}
	if d.Value("ncp_disable") == on {
		d.Conflict("ncp_disable", "is gone since OpenVPN 2.6, which exits on it; name one cipher in data_ciphers")
	}
	hasSpace := func(ciphers string) bool { return strings.Contains(ciphers, " ") }
	if o, _ := d.Section().Option("ncp_ciphers"); o.List && slices.ContainsFunc(o.Values, hasSpace) {
		d.InvalidFormat("ncp_ciphers", "must have colons between the ciphers, or OpenVPN exits")
	}
	if len(strings.Fields(d.Value("server"))) == 1 {
		d.InvalidFormat("server", "must be a network and a netmask, such as 10.8.0.0 255.255.255.0, or OpenVPN exits")
	}
	if keepalive := d.Value("keepalive"); keepalive != "" && !openvpnIsKeepalive(keepalive) {
		d.InvalidFormat("keepalive", "must be two numbers, the second at least twice the first, or OpenVPN exits")
	}
}

func openvpnIsKeepalive(value string) bool {
	seconds := strings.Fields(value)
	if len(seconds) != 2 {
		return false
	}
	ping, _ := strconv.Atoi(seconds[0])
	restart, _ := strconv.Atoi(seconds[1])
	return ping > 0 && restart/2 >= ping
}

func openvpnCheckConfig(d Draft) {
	if path := d.Value("config"); path != "" && d.Value("enabled") == on && d.Lacks(path) {
		d.Conflict("config", "names a file that does not exist, so OpenVPN would exit; create the file first")
	}
}

package catalogue

// defaultsInV2 is all that API v2 shows for unset options, as FIELD=VALUE. Its clients keep these in their state,
// so they stay even where OpenWrt does something else.
var defaultsInV2 = map[string]Words{
	"firewall/zones":          "input=REJECT output_policy=REJECT forward=REJECT masq=0 mtu_fix=0 family=any",
	"firewall/rules":          "enabled=1 match.family=any",
	"firewall/redirects":      "target=DNAT enabled=1 match.family=any",
	"firewall/nat":            "target=MASQUERADE enabled=1",
	"firewall/forwardings":    "family=any enabled=1",
	"firewall/ipsets":         "counters=0 enabled=1",
	"firewall/defaults":       `syn_flood=0 drop_invalid=0 tcp_syncookies=0 flow_offloading=0 flow_offloading_hw=0`,
	"network/interfaces":      "proto=none auto=1 disabled=0 nohostroute=0",
	"network/devices":         "ipv6=1",
	"network/routes":          "type=unicast disabled=0",
	"network/rules":           "action=lookup invert=0 disabled=0",
	"network/wireguard_peers": "route_allowed_ips=0 disabled=0",
	"wireless/devices":        "disabled=0",
	"wireless/interfaces":     "mode=ap encryption=none disabled=0 hidden=0 isolate=0",
	"dhcp/hosts":              "dns=0",
	"dhcp/servers":            "ignore=0 force=0 dynamicdhcp=1 ra_slaac=1",
	"dhcp/dnsmasq": `noresolv=0 expandhosts=0 filterwin2k=0 rebind_protection=1 domainneeded=1
		boguspriv=1 authoritative=1 readethers=1 nonwildcard=1`,
	"dhcp/odhcpd":        "maindhcp=0",
	"system":             "log_remote=0",
	"system/timeservers": "enabled=1 enable_server=0 use_dhcp=1",
	"dropbear/instances": "enable=1 password_auth=1 root_password_auth=1 root_login=1 gateway_ports=0",
	"uhttpd/instances":   "no_dirlists=0 no_symlinks=0 rfc1918_filter=0",
	"unbound/server":     "dnssec_enabled=0 query_minimize=0",
	"unbound/srv":        "enabled=0",
	"unbound/ext":        "enabled=0",
	"sqm/queues":         "enabled=1",
	"lldpd/config":       "enable_cdp=0 enable_fdp=0 enable_sonmp=0 enable_edp=0 lldp_capabilities=1",
	"mwan3/globals":      "logging=0",
	"mwan3/interfaces":   "enabled=1 check_quality=0 keep_failure_interval=0",
	"mwan3/rules":        "sticky=0 logging=0",
	"usteer/config":      "enabled=1 syslog=1 ipv6=0 assoc_steering=0",
	"openvpn/instances": `enabled=1 client=0 nobind=0 float=0 client_to_client=0 duplicate_cn=0 persist_key=0
		persist_tun=0 ncp_disable=0 tls_server=0 tls_client=0`,
}

// relationsInV2 lists the fields whose reference or uniqueness API v2 checks. Its clients create sections in an
// order that no further check allows for.
var relationsInV2 = map[string]Words{
	"firewall/zones":          "name",
	"firewall/rules":          "match.src_zone match.dest_zone",
	"firewall/redirects":      "match.src_zone match.dest_zone",
	"firewall/nat":            "match.src_zone",
	"firewall/forwardings":    "src dest",
	"firewall/ipsets":         "name",
	"network/devices":         "name",
	"network/routes":          "interface",
	"network/bridge_vlans":    "device",
	"network/wireguard_peers": "interface",
	"dhcp/hosts":              "ip instance",
	"dhcp/domains":            "instance",
	"dhcp/servers":            "interface",
	"sqm/queues":              "interface",
	"snmpd/accesses":          "group",
	"mwan3/members":           "interface",
	"mwan3/policies":          "use_members",
	"mwan3/rules":             "use_policy",
}

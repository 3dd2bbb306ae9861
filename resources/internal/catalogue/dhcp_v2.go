package catalogue

// dhcpHostsInV2 knows no ip "ignore", and keeps each address to one host whatever its instance.
func dhcpHostsInV2(r *Resource) {
	ip := r.field("ip")
	ip.Format = ipv4Address
	ip.Unique = true
	ip.Doc = "IPv4 address."
}

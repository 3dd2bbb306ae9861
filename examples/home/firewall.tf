resource "uapi_firewall_zone" "isolated" {
  for_each      = uapi_network_interface.isolated
  name          = each.key
  network       = [each.value.id]
  input         = "REJECT"
  output_policy = "ACCEPT"
  forward       = "REJECT"
}

resource "uapi_firewall_rule" "dns_and_dhcp" {
  for_each = uapi_firewall_zone.isolated
  name     = "DNS and DHCP for ${each.key}"
  target   = "ACCEPT"
  match    = { src_zone = each.value.name, proto = ["tcp", "udp"], dest_port = ["53", "67"] }
}

resource "uapi_firewall_forwarding" "guest" {
  src  = uapi_firewall_zone.isolated["guest"].name
  dest = "wan"
}

# Things may ask the time, and nothing else. These two work only in this order.
resource "uapi_firewall_rule" "iot_ntp" {
  target = "ACCEPT"
  match  = { src_zone = uapi_firewall_zone.isolated["iot"].name, dest_zone = "wan", proto = ["udp"], dest_port = ["123"] }
}

resource "uapi_firewall_rule" "iot_rest" {
  target = "DROP"
  match  = { src_zone = uapi_firewall_zone.isolated["iot"].name, dest_zone = "wan", proto = ["all"] }
}

resource "uapi_firewall_rule_order" "iot" {
  ids = [uapi_firewall_rule.iot_ntp.id, uapi_firewall_rule.iot_rest.id]
}

resource "uapi_firewall_zone" "vpn" {
  name          = "vpn"
  network       = [uapi_network_interface.vpn.id]
  input         = "ACCEPT"
  output_policy = "ACCEPT"
}

resource "uapi_firewall_forwarding" "vpn" {
  src  = uapi_firewall_zone.vpn.name
  dest = "lan"
}

resource "uapi_firewall_rule" "wireguard" {
  target = "ACCEPT"
  match  = { src_zone = "wan", proto = ["udp"], dest_port = [uapi_network_interface.vpn.listen_port] }
}

resource "uapi_firewall_redirect" "nas" {
  name  = "HTTPS to the NAS"
  match = { src_zone = "wan", src_dport = "443", dest_zone = "lan", dest_ip = uapi_dhcp_host.nas.ip, proto = ["tcp"] }
}

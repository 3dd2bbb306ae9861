# The first VLAN turns filtering on, which cuts off lan until it has moved to br-lan.1.
# Under a guard the router never runs that half-way state.

resource "uapi_network_bridge_vlan" "lan" {
  device = "br-lan"
  vlan   = 1
  ports  = ["lan1:u*", "lan2:u*", "lan3:u*"]
}

resource "uapi_network_bridge_vlan" "iot" {
  device = "br-lan"
  vlan   = 20
  ports  = ["lan3:t", "lan4:u*"]
}

# The router has this one already, so it is taken over. Its other options stay.
resource "uapi_network_interface" "lan" {
  id     = "lan"
  proto  = "static"
  device = "br-lan.${uapi_network_bridge_vlan.lan.vlan}"
}

resource "uapi_network_device" "guest" {
  name = "br-guest"
  type = "bridge"
}

locals {
  isolated = {
    iot   = { device = "br-lan.${uapi_network_bridge_vlan.iot.vlan}", address = "192.168.20.1/24" }
    guest = { device = uapi_network_device.guest.name, address = "192.168.30.1/24" }
  }
}

resource "uapi_network_interface" "isolated" {
  for_each = local.isolated
  id       = each.key
  proto    = "static"
  device   = each.value.device
  ipaddrs  = [each.value.address]
}

resource "uapi_dhcp_server" "isolated" {
  for_each  = uapi_network_interface.isolated
  interface = each.value.id
  start     = 100
  limit     = 100
  leasetime = "2h"
}

resource "uapi_dhcp_host" "nas" {
  name = "nas"
  macs = ["02:00:00:00:00:20"]
  ip   = "192.168.1.30"
}

resource "uapi_wireless_interface" "guest" {
  device     = "radio0"
  network    = uapi_network_interface.isolated["guest"].id
  mode       = "ap"
  ssid       = "Guests"
  encryption = "sae-mixed"
  isolate    = true

  key_wo         = var.guest_passphrase
  key_wo_version = 1
}

resource "uapi_network_interface" "vpn" {
  id          = "vpn"
  proto       = "wireguard"
  addresses   = ["10.8.0.1/24"]
  listen_port = 51821

  private_key_wo         = var.wireguard_private_key
  private_key_wo_version = 1
}

resource "uapi_network_wireguard_peer" "device" {
  for_each    = var.wireguard_peers
  interface   = uapi_network_interface.vpn.id
  description = each.key
  public_key  = each.value.public_key
  allowed_ips = ["10.8.0.${each.value.host}/32"]
}

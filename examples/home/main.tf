# A home router: an IoT VLAN, guest Wi-Fi, WireGuard and a port forward.
#
#   tofu init
#   uapictl guard -- tofu apply

terraform {
  required_providers {
    uapi = { source = "pravo.dev/builtin/uapi" }
  }
}

# The router is named by UAPI_ENDPOINT, UAPI_TOKEN and UAPI_FINGERPRINT, as for uapictl.
provider "uapi" {}

variable "guest_passphrase" {
  type      = string
  ephemeral = true
}

variable "wireguard_private_key" {
  description = "From wg genkey."
  type        = string
  ephemeral   = true
}

variable "wireguard_peers" {
  description = "Each device's public key, and the last part of its address."
  type        = map(object({ public_key = string, host = number }))
  default     = {}
}

resource "uapi_system" "this" {
  hostname = "home"
}

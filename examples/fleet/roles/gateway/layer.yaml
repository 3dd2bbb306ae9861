datum: v1alpha1
type: Layer
name: gateway
precedence: 20
match:
  labels: {role: gateway}
---
datum: v1alpha1
type: FirewallRule
name: allow_wireguard
desired:
  target: ACCEPT
  match: {src_zone: wan, proto: [udp], dest_port: ["51820"]}

datum: v1alpha1
type: Layer
name: ap
precedence: 20
match:
  labels: {role: ap}
---
datum: v1alpha1
type: WirelessInterface
name: default_radio0
desired:
  device: radio0
  network: lan
  mode: ap
  ssid: "office-{{ labels.site }}"
  encryption: sae
  key: {secret: wifi}
---
datum: v1alpha1
type: FirewallRule
name: allow_metrics
desired:
  target: ACCEPT
  match: {src_zone: lan, proto: [tcp], dest_port: ["9100"]}

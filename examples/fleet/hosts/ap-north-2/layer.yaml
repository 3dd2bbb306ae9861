datum: v1alpha1
type: Layer
name: ap-north-2
precedence: 50
match:
  labels: {datum/host: ap-north-2}
---
datum: v1alpha1
type: FirewallRule
name: allow_metrics
desired:
  match:
    dest_port: {append: ["9101"]}

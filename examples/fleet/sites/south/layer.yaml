datum: v1alpha1
type: Layer
name: south
precedence: 30
match:
  labels: {site: south}
---
datum: v1alpha1
type: System
name: main
desired:
  zonename: Europe/Rome
  timezone: CET-1CEST,M3.5.0,M10.5.0/3

datum: v1alpha1
type: Host
name: gw-south
labels: {role: gateway, site: south}
---
datum: v1alpha1
type: Host
name: ap-south-1
labels: {role: ap, site: south}

datum: v1alpha1
type: Host
name: gw-north
labels: {role: gateway, site: north}
---
datum: v1alpha1
type: Host
name: ap-north-1
labels: {role: ap, site: north}
---
datum: v1alpha1
type: Host
name: ap-north-2
labels: {role: ap, site: north}

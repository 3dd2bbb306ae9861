datum: v1alpha1
type: Layer
name: base
---
datum: v1alpha1
type: System
name: main
desired:
  hostname: "{{ host }}"
  zonename: UTC
---
datum: v1alpha1
type: File
name: banner
desired:
  path: /etc/banner
  mode: "0644"
  source: banner.txt

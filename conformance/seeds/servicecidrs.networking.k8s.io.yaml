apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: single}
spec: {cidrs: [198.51.100.0/24]}
status:
  conditions:
    - {type: Ready, status: "False", reason: Terminating, message: draining, observedGeneration: 1, lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: dual}
spec: {cidrs: ["2001:db8:5::/112", 203.0.113.0/24]}

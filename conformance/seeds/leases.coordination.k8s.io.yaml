apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: free
spec: {}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: held
spec: {holderIdentity: a, leaseDurationSeconds: 15, acquireTime: '2025-01-01T00:00:00.000001Z', renewTime: '2025-01-01T00:00:00.000001Z',
  leaseTransitions: 2, strategy: OldestEmulationVersion, preferredHolder: b}

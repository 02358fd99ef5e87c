apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: plain.example.com
spec: {}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: full.example.com
spec:
  attachRequired: false
  podInfoOnMount: true
  volumeLifecycleModes: [Persistent, Ephemeral]
  storageCapacity: true
  fsGroupPolicy: File
  tokenRequests:
  - {audience: vault, expirationSeconds: 3600}
  - {audience: ''}
  requiresRepublish: true
  seLinuxMount: true
  nodeAllocatableUpdatePeriodSeconds: 60
  serviceAccountTokenInSecrets: true
  preventPodSchedulingIfMissing: true

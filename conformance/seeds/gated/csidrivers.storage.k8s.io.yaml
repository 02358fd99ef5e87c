apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: periodic}
spec: {nodeAllocatableUpdatePeriodSeconds: 60}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: tokens}
spec: {tokenRequests: [{audience: vault}], serviceAccountTokenInSecrets: true, preventPodSchedulingIfMissing: true}

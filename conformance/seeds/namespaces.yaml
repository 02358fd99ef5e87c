apiVersion: v1
kind: Namespace
metadata:
  name: plain
  labels: {team: a}
---
apiVersion: v1
kind: Namespace
metadata:
  name: finalized
spec:
  finalizers: [example.com/cleanup, kubernetes]
status:
  phase: Active
  conditions:
  - {type: NamespaceContentRemaining, status: 'False', lastTransitionTime: '2025-01-01T00:00:00Z', reason: ContentRemoved,
    message: nothing is left}

apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata:
  name: worn
spec:
  deviceSelector: {driver: gpu.example.com, pool: rack/one, device: gpu-0}
  taint: {key: example.com/worn, value: 'yes', effect: NoExecute, timeAdded: '2025-01-01T00:00:00Z'}
status:
  conditions:
  - {type: EvictionInProgress, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata:
  name: idle
spec:
  taint: {key: note, effect: None, timeAdded: '2025-01-01T00:00:00Z'}

apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata:
  name: plain
storageClassName: fast
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata:
  name: zonal
storageClassName: fast
nodeTopology:
  matchLabels: {rack: '1'}
  matchExpressions:
  - key: topology.kubernetes.io/zone
    operator: In
    values: [a]
capacity: 1Ti
maximumVolumeSize: 100Gi

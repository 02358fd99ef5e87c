apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: plain
provisioner: csi.example.com
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: zonal
provisioner: example.com/disk
parameters: {tier: gold}
reclaimPolicy: Retain
mountOptions: [noatime]
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies:
- matchLabelExpressions:
  - key: topology.kubernetes.io/zone
    values: [a, b]
  - key: rack
    values: ['1']

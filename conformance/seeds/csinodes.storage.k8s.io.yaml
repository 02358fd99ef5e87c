apiVersion: storage.k8s.io/v1
kind: CSINode
metadata:
  name: node-1
spec:
  drivers:
  - name: csi.example.com
    nodeID: i-1
    topologyKeys: [topology.kubernetes.io/zone]
    allocatable: {count: 16}
  - {name: other.example.com, nodeID: '1'}
status:
  storageHealth:
  - name: csi.example.com
    healthConditions:
    - {status: StorageDegraded, reason: Slow, message: slow, accessMode: ReadWriteOnce, volumeMode: Block, lastTransitionTime: '2025-01-01T00:00:00Z'}

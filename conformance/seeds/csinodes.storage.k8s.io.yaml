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

apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: selecting
spec:
  accessModes: [ReadWriteMany, ReadOnlyMany]
  selector:
    matchLabels: {disk: fast}
    matchExpressions:
    - key: zone
      operator: In
      values: [a]
  resources:
    requests: {storage: 1Gi}
    limits: {storage: 2Gi}
  storageClassName: fast
  volumeMode: Block
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bound
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  volumeName: disk
  volumeAttributesClassName: gold
status:
  phase: Bound
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  conditions:
  - {type: Resizing, status: 'True', lastProbeTime: '2025-01-01T00:00:00Z', lastTransitionTime: '2025-01-01T00:00:00Z',
    reason: Growing, message: growing}
  allocatedResources: {storage: 2Gi}
  allocatedResourceStatuses: {storage: NodeResizePending}
  currentVolumeAttributesClassName: silver
  modifyVolumeStatus: {targetVolumeAttributesClassName: gold, status: InProgress}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cloned
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  dataSource: {kind: PersistentVolumeClaim, name: origin}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: restored
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
  dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: populated
  annotations: {volume.beta.kubernetes.io/storage-class: fast}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  dataSourceRef: {apiGroup: example.com, kind: Image, name: base}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: borrowed
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  dataSourceRef: {kind: PersistentVolumeClaim, name: origin, namespace: other}

apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: from-elsewhere}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {kind: PersistentVolumeClaim, name: origin, namespace: other}

apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-1
  labels: {controller.kubernetes.io/hash: 5f7b9}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 6d1f3c1e-0000-4000-8000-000000000002, controller: true}
revision: 1
data: {spec: {template: {$patch: replace, metadata: {labels: {app: db}}}}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: empty}
data: {}

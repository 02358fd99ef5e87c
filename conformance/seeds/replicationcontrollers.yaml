apiVersion: v1
kind: ReplicationController
metadata: {name: plain}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]
status:
  replicas: 3
  fullyLabeledReplicas: 2
  readyReplicas: 2
  availableReplicas: 2
  observedGeneration: 1
  conditions: [{type: ReplicaFailure, status: "False", reason: Fine, message: Fine., lastTransitionTime: "2025-01-01T00:00:00Z"}]
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: sized.example
  labels: {owner: shop}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {app: web}
  template:
    metadata: {labels: {app: web, version: v1}}
    spec:
      containers: [{name: app, image: example.com/app, volumeMounts: [{name: keys, mountPath: /keys}]}]
      volumes: [{name: keys, secret: {secretName: keys}}]

apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]
status:
  replicas: 3
  fullyLabeledReplicas: 3
  readyReplicas: 2
  availableReplicas: 1
  terminatingReplicas: 1
  observedGeneration: 1
  conditions:
    - {type: ReplicaFailure, status: "True", reason: Quota, message: No room., lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: sized.example
  labels: {app: web}
  annotations: {deployment.kubernetes.io/revision: "2"}
spec:
  replicas: 3
  minReadySeconds: 5
  selector: {matchExpressions: [{key: tier, operator: NotIn, values: [back]}]}
  template:
    metadata: {name: pod, labels: {app: web, tier: front}}
    spec:
      tolerations: [{key: example.com/spot, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]
      containers:
        - {name: app, image: example.com/app, resources: {requests: {cpu: "0.1"}}, livenessProbe: {tcpSocket: {port: 80}}}

apiVersion: apps/v1
kind: Deployment
metadata: {name: image-volume}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "example.com/app:1", volumeMounts: [{name: model, mountPath: /model}]}
      volumes:
      - {name: model, image: {reference: "example.com/model:1"}}
status: {replicas: 1, terminatingReplicas: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: relabeling}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      securityContext: {seLinuxChangePolicy: Recursive}
      containers: [{name: app, image: "example.com/app:1"}]

apiVersion: apps/v1
kind: StatefulSet
metadata: {name: max-unavailable}
spec:
  selector: {matchLabels: {app: web}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "example.com/app:1", volumeMounts: [{name: model, mountPath: /model}]}
      volumes:
      - {name: model, image: {reference: "example.com/model:1"}}

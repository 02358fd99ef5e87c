apiVersion: v1
kind: ReplicationController
metadata: {name: image-volume}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "example.com/app:1", volumeMounts: [{name: model, mountPath: /model}]}
      volumes:
      - {name: model, image: {reference: "example.com/model:1"}}

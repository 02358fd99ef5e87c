apiVersion: batch/v1
kind: Job
metadata: {name: image-volume}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      restartPolicy: Never
      containers:
      - {name: app, image: "example.com/app:1", volumeMounts: [{name: model, mountPath: /model}]}
      volumes:
      - {name: model, image: {reference: "example.com/model:1"}}

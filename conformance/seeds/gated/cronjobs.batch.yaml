apiVersion: batch/v1
kind: CronJob
metadata: {name: image-volume}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: web}}
        spec:
          restartPolicy: Never
          containers:
          - {name: app, image: "example.com/app:1", volumeMounts: [{name: model, mountPath: /model}]}
          volumes:
          - {name: model, image: {reference: "example.com/model:1"}}

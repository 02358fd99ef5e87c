apiVersion: batch/v1
kind: CronJob
metadata: {name: plain}
spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: task, image: "example.com/task:1"}]
status:
  active: [{apiVersion: batch/v1, kind: Job, namespace: shop, name: plain-1}]
  lastScheduleTime: "2025-01-01T00:05:00Z"
  lastSuccessfulTime: "2025-01-01T00:01:00Z"
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly.example}
spec:
  schedule: 0,30 1-5/2 ? jan-Jun MON
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  suspend: true
  successfulJobsHistoryLimit: 0
  failedJobsHistoryLimit: 5
  jobTemplate:
    metadata: {labels: {app: task}}
    spec:
      completionMode: Indexed
      completions: 4
      backoffLimitPerIndex: 1
      manualSelector: false
      podFailurePolicy:
        rules:
          - {action: FailJob, onExitCodes: {operator: NotIn, values: [0, 3]}}
          - {action: Count, onPodConditions: [{type: DisruptionTarget}]}
      successPolicy: {rules: [{succeededIndexes: 0-1}]}
      template:
        spec:
          restartPolicy: Never
          containers: [{name: task, image: "example.com/task:1"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: hourly}
spec:
  schedule: "@every 1h"
  timeZone: Etc/UTC
  concurrencyPolicy: Replace
  jobTemplate:
    spec:
      ttlSecondsAfterFinished: 60
      template:
        spec:
          restartPolicy: Never
          containers: [{name: task, image: example.com/task}]

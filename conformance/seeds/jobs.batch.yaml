apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: task, image: "example.com/task:1"}]
status:
  startTime: "2025-01-01T00:00:00Z"
  active: 2
  ready: 1
  failed: 1
  terminating: 1
  uncountedTerminatedPods: {succeeded: [pod-a], failed: [pod-b]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 10
  parallelism: 3
  backoffLimitPerIndex: 1
  maxFailedIndexes: 5
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: task, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}, {type: example.com/Lost, status: "False"}]}
  successPolicy:
    rules: [{succeededIndexes: "0,2-4", succeededCount: 2}, {succeededCount: 8}]
  template:
    metadata: {labels: {app: task}}
    spec:
      restartPolicy: Never
      containers: [{name: task, image: "example.com/task:1"}]
status:
  startTime: "2025-01-01T00:00:00Z"
  completionTime: "2025-01-01T00:05:00Z"
  succeeded: 3
  failed: 2
  completedIndexes: 0,2-3
  failedIndexes: "7"
  conditions:
    - {type: SuccessCriteriaMet, status: "True", reason: SuccessPolicy, message: A rule is met.,
       lastProbeTime: "2025-01-01T00:05:00Z", lastTransitionTime: "2025-01-01T00:05:00Z"}
    - {type: Complete, status: "True"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: queued
  labels: {app: task}
spec:
  suspend: true
  managedBy: example.com/queue
  parallelism: 2
  activeDeadlineSeconds: 600
  backoffLimit: 2
  ttlSecondsAfterFinished: 60
  template:
    metadata: {labels: {app: task}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: batch}
      tolerations: [{key: batch, operator: Exists}]
      containers: [{name: task, image: "example.com/task:1"}]
status:
  conditions: [{type: Suspended, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: selected.example}
spec:
  manualSelector: true
  selector: {matchLabels: {app: task}}
  completions: 3
  template:
    metadata: {labels: {app: task}}
    spec:
      restartPolicy: Never
      containers: [{name: task, image: "example.com/task:1"}]
status:
  startTime: "2025-01-01T00:00:00Z"
  succeeded: 1
  failed: 7
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]

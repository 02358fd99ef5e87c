apiVersion: apps/v1
kind: DaemonSet
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]
status:
  currentNumberScheduled: 3
  numberMisscheduled: 1
  desiredNumberScheduled: 4
  numberReady: 2
  observedGeneration: 1
  updatedNumberScheduled: 3
  numberAvailable: 2
  numberUnavailable: 2
  collisionCount: 1
  conditions: [{type: Settled, status: "False", reason: Busy, message: Busy., lastTransitionTime: "2025-01-01T00:00:00Z"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: surging.example}
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 10%}}
  selector: {matchExpressions: [{key: app, operator: In, values: [agent]}]}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: example.com/agent:1
          ports: [{containerPort: 9100}]
          securityContext: {privileged: true}
          volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]
      volumes: [{name: logs, hostPath: {path: /var/log}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: manual
  annotations: {example.com/note: any text}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]

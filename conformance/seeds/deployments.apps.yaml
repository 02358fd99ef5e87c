apiVersion: apps/v1
kind: Deployment
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 2
  readyReplicas: 2
  availableReplicas: 1
  unavailableReplicas: 2
  terminatingReplicas: 1
  collisionCount: 1
  conditions:
    - {type: Available, status: "True", reason: Enough, message: Enough pods are up.,
       lastUpdateTime: "2025-01-01T00:00:00Z", lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rolling.example
  labels: {app: web}
  annotations: {example.com/note: any text}
spec:
  replicas: 3
  minReadySeconds: 10
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 2
  paused: true
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front, edge]}, {key: canary, operator: DoesNotExist}]
  template:
    metadata:
      labels: {app: web, tier: front}
      annotations: {example.com/checksum: abc}
    spec:
      serviceAccountName: web
      securityContext: {runAsNonRoot: true, fsGroup: 2000}
      initContainers: [{name: setup, image: example.com/setup, command: [setup]}]
      containers:
        - name: app
          image: example.com/app:1
          ports: [{name: http, containerPort: 8080}]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          resources: {limits: {cpu: 500m, memory: 128Mi}}
          readinessProbe: {httpGet: {port: http}}
          volumeMounts: [{name: settings, mountPath: /etc/app}]
      volumes: [{name: settings, configMap: {name: settings}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreated}
spec:
  replicas: 0
  strategy: {type: Recreate}
  selector: {matchExpressions: [{key: app, operator: Exists}]}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "example.com/app:1"}]

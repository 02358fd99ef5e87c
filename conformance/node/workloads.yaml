apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {value: first}
---
apiVersion: v1
kind: Secret
metadata: {name: password}
stringData: {value: first}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  progressDeadlineSeconds: 1800
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: web
        image: 10.0.2.2:5000/busybox:1
        command: [sh, -c, 'mkdir /www && hostname >/www/index.html && echo $EDITION >/www/edition && exec httpd -f -h /www']
        env:
        - {name: EDITION, value: first}
        ports:
        - containerPort: 80
        readinessProbe:
          httpGet: {path: /, port: 80}
          timeoutSeconds: 30
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  clusterIP: 10.96.0.80
  selector: {app: web}
  ports:
  - {port: 8080, targetPort: 80, nodePort: 30080}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: client}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: client}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: client}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: client}
subjects:
- {kind: ServiceAccount, name: client}
---
# It answers each line of input.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: client}
spec:
  selector:
    matchLabels: {app: client}
  template:
    metadata:
      labels: {app: client}
    spec:
      serviceAccountName: client
      terminationGracePeriodSeconds: 1
      containers:
      - name: client
        image: 10.0.2.2:5000/curl:1
        command: [sh, -c, 'echo started; while read -r line; do echo "heard $line"; done']
        stdin: true
        volumeMounts:
        - {name: settings, mountPath: /settings}
        - {name: password, mountPath: /password}
      volumes:
      - name: settings
        configMap: {name: settings}
      - name: password
        secret: {secretName: password}
---
# SPDY opens with POST and needs create. A WebSocket opens with GET, and needs get as well.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: websocket}
rules:
- {apiGroups: [""], resources: [pods], verbs: [get]}
- {apiGroups: [""], resources: [pods/exec, pods/attach, pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: spdy}
rules:
- {apiGroups: [""], resources: [pods], verbs: [get]}
- {apiGroups: [""], resources: [pods/exec, pods/attach, pods/portforward], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: websocket}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: websocket}
subjects:
- {kind: User, name: websocket}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: spdy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spdy}
subjects:
- {kind: User, name: spdy}

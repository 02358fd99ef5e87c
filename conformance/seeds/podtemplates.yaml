apiVersion: v1
kind: PodTemplate
metadata: {name: minimal}
template:
  spec:
    containers: [{name: app, image: " "}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web}
template:
  metadata:
    labels: {app: web}
    annotations: {container.apparmor.security.beta.kubernetes.io/app: runtime/default}
  spec:
    hostNetwork: true
    terminationGracePeriodSeconds: 10
    resources: {limits: {cpu: "2"}}
    resourceClaims: [{name: gpu, resourceClaimName: gpu}]
    topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
    volumes:
      - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
      - {name: own, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
    initContainers: [{name: sidecar, image: "example.com/proxy:1", restartPolicy: Always}]
    containers:
      - name: app
        image: "example.com/app:1"
        ports: [{containerPort: 80}]
        resources: {limits: {cpu: "1"}}
        volumeMounts: [{name: token, mountPath: /token}]
        lifecycle: {preStop: {sleep: {seconds: 5}}}

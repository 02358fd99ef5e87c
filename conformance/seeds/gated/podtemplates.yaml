apiVersion: v1
kind: PodTemplate
metadata: {name: every-gate}
template:
  metadata: {labels: {app: web}}
  spec:
    os: {name: linux}
    hostnameOverride: web.example.com
    securityContext: {seLinuxChangePolicy: MountOption}
    initContainers:
    - name: prepare
      image: example.com/prepare:1
      restartPolicy: Never
      restartPolicyRules: [{action: Restart, exitCodes: {operator: NotIn, values: [0]}}]
    - {name: sidecar, image: "example.com/sidecar:1", restartPolicy: Always, lifecycle: {stopSignal: SIGQUIT}}
    containers:
    - name: app
      image: example.com/app:1
      restartPolicy: OnFailure
      restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
      lifecycle: {stopSignal: SIGUSR1}
      resources: {limits: {example.com/gpu: 1}}
      env:
      - {name: MODE, valueFrom: {fileKeyRef: {volumeName: scratch, path: settings.env, key: MODE}}}
      volumeMounts: [{name: model, mountPath: /model}, {name: trust, mountPath: /trust}]
    volumes:
    - {name: scratch, emptyDir: {}}
    - {name: model, image: {reference: "example.com/model:1"}}
    - name: trust
      projected:
        sources:
        - clusterTrustBundle: {name: "example.com:signer:roots", path: named.pem}
        - clusterTrustBundle: {signerName: example.com/signer, labelSelector: {matchLabels: {live: "yes"}}, path: all.pem}
        - podCertificate: {signerName: example.com/signer, keyType: ED25519, maxExpirationSeconds: 7200, keyPath: key.pem}

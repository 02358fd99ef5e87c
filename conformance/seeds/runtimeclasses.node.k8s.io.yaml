apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: plain
handler: runc
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: sandboxed
handler: sandbox
overhead:
  podFixed: {cpu: 250m, memory: 120Mi}
scheduling:
  nodeSelector: {example.com/sandbox: 'true'}
  tolerations:
  - {key: example.com/worn, operator: Equal, value: 'yes', effect: NoExecute, tolerationSeconds: 30}
  - {key: sandbox, operator: Exists}

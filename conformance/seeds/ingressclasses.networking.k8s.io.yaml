apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: namespaced}
spec:
  controller: example.com/ingress
  parameters: {apiGroup: example.com, kind: Settings, name: edge, scope: Namespace, namespace: default}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: global}
spec:
  controller: example.com/ingress/v2
  parameters: {kind: Settings, name: edge}

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: 'example:reader'}
rules:
- verbs: [get, list]
  apiGroups: [example.com]
  resources: [widgets]
  resourceNames: [one]
- verbs: [get]
  nonResourceURLs: [/example/*]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aggregated
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {tier: web}
    matchExpressions:
    - key: zone
      operator: In
      values: [a, b]

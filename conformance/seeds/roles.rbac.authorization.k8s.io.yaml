apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: empty
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: 'example:reader'}
rules:
- verbs: [get, list]
  apiGroups: [example.com]
  resources: [widgets]
  resourceNames: [one]
- verbs: ['*']
  apiGroups: [example.com]
  resources: [gadgets/status]

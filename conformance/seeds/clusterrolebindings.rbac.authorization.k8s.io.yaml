apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: 'example:readers'}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'example:reader'}
subjects:
- {kind: User, name: seed-user}
- {kind: Group, apiGroup: rbac.authorization.k8s.io, name: seed-group}
- {kind: ServiceAccount, namespace: seed, name: robot}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nobody
roleRef: {kind: ClusterRole, name: 'example:reader'}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: plain
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: listed
  annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}
secrets:
- {apiVersion: v1, kind: Secret, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002, resourceVersion: '1',
  fieldPath: spec}
imagePullSecrets:
- {name: pull}

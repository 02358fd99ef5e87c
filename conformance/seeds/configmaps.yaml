apiVersion: v1
kind: ConfigMap
metadata:
  name: plain
data: {app.conf: a=1, MODE: fast}
binaryData: {logo.png: AAEC}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: frozen
immutable: true
data: {a: b}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: described
  generateName: described-
  labels: {app: web, example.com/tier: front}
  annotations: {example.com/note: any text}
  finalizers: [example.com/keep]
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000001, controller: true,
    blockOwnerDeletion: true}

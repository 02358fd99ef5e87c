apiVersion: v1
kind: LimitRange
metadata:
  name: containers
spec:
  limits:
  - type: Container
    min: {cpu: 100m}
    max: {cpu: '2', memory: 1Gi}
    default: {cpu: '1', example.com/gpu: '1'}
    defaultRequest: {cpu: 500m}
    maxLimitRequestRatio: {cpu: '4'}
---
apiVersion: v1
kind: LimitRange
metadata:
  name: others
spec:
  limits:
  - type: Pod
    min: {memory: 1Mi}
    max: {memory: 2Gi}
  - type: PersistentVolumeClaim
    min: {storage: 1Gi}
    max: {storage: 10Gi}
  - type: example.com/image
    max: {storage: 1Gi}

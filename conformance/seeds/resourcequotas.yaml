apiVersion: v1
kind: ResourceQuota
metadata:
  name: plain
spec:
  hard: {requests.cpu: '2', limits.memory: 1Gi, secrets: '10', count/jobs.batch: '5'}
status:
  hard: {requests.cpu: '2', secrets: '10'}
  used: {requests.cpu: 500m, secrets: '1'}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: scoped
spec:
  hard: {pods: '10', cpu: '1'}
  scopes: [NotBestEffort, Terminating]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: selected
spec:
  hard: {pods: '10'}
  scopeSelector:
    matchExpressions:
    - scopeName: PriorityClass
      operator: In
      values: [high]
    - {scopeName: BestEffort, operator: Exists}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: volumes
spec:
  hard: {requests.storage: 10Gi}
  scopeSelector:
    matchExpressions:
    - scopeName: VolumeAttributesClass
      operator: NotIn
      values: [gold]

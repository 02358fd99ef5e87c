# Seeds are really created, and a remote APIService without a backend would hold up namespace deletion.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.local.example.com
spec:
  group: local.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
status:
  conditions:
  - type: Available
    status: 'True'
    lastTransitionTime: '2025-01-01T00:00:00Z'
    reason: Local
    message: Local APIServices are always available

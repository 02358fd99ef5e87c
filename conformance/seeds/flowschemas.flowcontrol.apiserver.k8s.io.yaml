apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: idle
spec:
  priorityLevelConfiguration: {name: global-default}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: team
spec:
  priorityLevelConfiguration: {name: workload-low}
  matchingPrecedence: 9500
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: User
      user: {name: seed-user}
    - kind: Group
      group: {name: seed-group}
    - kind: ServiceAccount
      serviceAccount: {namespace: seed, name: robot}
    resourceRules:
    - verbs: [get, list]
      apiGroups: [example.com]
      resources: [widgets]
      clusterScope: true
      namespaces: [seed]
    nonResourceRules:
    - verbs: ['*']
      nonResourceURLs: [/example/*]
status:
  conditions:
  - {type: Seen, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}

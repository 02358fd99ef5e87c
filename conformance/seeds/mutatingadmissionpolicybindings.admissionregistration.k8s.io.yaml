apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: plain
spec:
  policyName: absent
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: by-name
spec:
  policyName: absent
  matchResources:
    namespaceSelector:
      matchLabels: {tier: web}
    objectSelector:
      matchExpressions:
      - {key: zone, operator: In, values: [a, b]}
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [example.com]
      apiVersions: [v1]
      resources: [widgets, widgets/status]
      scope: Namespaced
      resourceNames: [one]
    excludeResourceRules:
    - operations: [DELETE]
      apiGroups: [example.com]
      apiVersions: ['*']
      resources: [gadgets/*]
    matchPolicy: Exact
  paramRef: {name: limit, namespace: seed, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: by-selector
spec:
  policyName: absent
  paramRef:
    selector:
      matchLabels: {tier: web}
    parameterNotFoundAction: Deny

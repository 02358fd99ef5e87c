apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plain
spec:
  policyName: absent
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: by-name
spec:
  policyName: absent
  validationActions: [Warn, Audit]
  matchResources:
    namespaceSelector:
      matchLabels: {tier: web}
      matchExpressions:
      - key: zone
        operator: In
        values: [a, b]
    objectSelector:
      matchLabels: {tier: web}
      matchExpressions:
      - key: zone
        operator: In
        values: [a, b]
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [example.com]
      apiVersions: [v1]
      resources: [widgets, widgets/status]
      scope: Namespaced
      resourceNames: [one]
    excludeResourceRules:
    - operations: ['*']
      apiGroups: [example.com]
      apiVersions: ['*']
      resources: [gadgets/*]
      resourceNames: [two]
    matchPolicy: Exact
  paramRef: {name: limit, namespace: seed, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: by-selector
spec:
  policyName: absent
  validationActions: [Audit]
  paramRef:
    selector:
      matchLabels: {tier: web}
      matchExpressions:
      - key: zone
        operator: In
        values: [a, b]
    parameterNotFoundAction: Deny

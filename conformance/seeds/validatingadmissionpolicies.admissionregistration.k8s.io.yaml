apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: small
spec:
  matchConstraints:
    resourceRules:
    - operations: ['*']
      apiGroups: [example.com]
      apiVersions: ['*']
      resources: [gadgets/*]
  validations:
  - {expression: object.spec.size <= 5}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: with-parameters
spec:
  paramKind: {apiVersion: example.com/v1, kind: Limit}
  matchConstraints:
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
  failurePolicy: Ignore
  matchConditions:
  - {name: not-nodes, expression: '!(''system:nodes'' in request.userInfo.groups)'}
  - {name: example.com/unprivileged, expression: '!authorizer.requestResource.check(''bypass'').allowed()'}
  variables:
  - {name: large, expression: 'object.spec.parts.filter(part, part.size > params.max)'}
  validations:
  - {expression: size(variables.large) == 0, message: too large, reason: Forbidden, messageExpression: '''at most
      '' + string(params.max)'}
  auditAnnotations:
  - {key: count, valueExpression: string(size(variables.large))}
status:
  observedGeneration: 1
  typeChecking:
    expressionWarnings:
    - {fieldRef: 'spec.validations[0].expression', warning: unknown field}
  conditions:
  - {type: Ready, status: 'True', reason: Checked, message: fine, observedGeneration: 1, lastTransitionTime: '2025-01-01T00:00:00Z'}

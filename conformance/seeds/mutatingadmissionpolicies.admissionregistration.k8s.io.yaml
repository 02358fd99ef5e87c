apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: label
spec:
  matchConstraints:
    resourceRules:
    - operations: ['*']
      apiGroups: [example.com]
      apiVersions: ['*']
      resources: [gadgets]
  reinvocationPolicy: Never
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: 'Object{metadata: Object.metadata{labels: {"a": "b"}}}'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: with-parameters
spec:
  paramKind: {apiVersion: example.com/v1, kind: Limit}
  matchConstraints:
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
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConditions:
  - {name: example.com/unprivileged, expression: '!authorizer.requestResource.check("bypass").allowed()'}
  variables:
  - {name: sizes, expression: 'object.spec.parts.map(part, part.size).sort()'}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: '[JSONPatch{op: "add", path: "/spec/" + jsonpatch.escapeKey(params.key), value: variables.sizes}]'
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: 'Object{spec: Object.spec{?size: params.?max}}'}

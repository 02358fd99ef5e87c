apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: empty
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: by-service
webhooks:
- name: widgets.example.com
  clientConfig:
    service: {namespace: seed, name: hook, path: /check/widgets, port: 8443}
    caBundle: Y2E=
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [example.com]
    apiVersions: [v1]
    resources: [widgets, widgets/status]
    scope: Namespaced
  failurePolicy: Ignore
  matchPolicy: Exact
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
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  admissionReviewVersions: [v1, v1beta1]
  matchConditions:
  - {name: not-nodes, expression: '!(''system:nodes'' in request.userInfo.groups)'}
  - {name: example.com/unprivileged, expression: '!authorizer.requestResource.check(''bypass'').allowed()'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: by-url
webhooks:
- name: gadgets.example.com
  clientConfig: {url: 'https://hook.invalid:8443/check'}
  rules:
  - operations: ['*']
    apiGroups: [example.com]
    apiVersions: ['*']
    resources: [gadgets/*]
  sideEffects: None
  admissionReviewVersions: [v1]
- name: idle.example.com
  clientConfig:
    service: {namespace: seed, name: hook}
  sideEffects: None
  admissionReviewVersions: [v1]

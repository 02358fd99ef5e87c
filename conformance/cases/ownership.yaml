# What field ownership and patches see of a request before it is normalized.
let:
  map: <core>/configmaps/a
  deployment: /apis/apps/v1/namespaces/<ns>/deployments/a
setup:
- {do: POST <core>/configmaps?fieldManager=one, body: {metadata: {name: a}, data: {k: v}}}
cases:
- name: an empty list of entries forgets all owners
  variants:
    update: {verb: PUT, type: json}
    patch: {verb: PATCH, type: merge}
  steps:
  - do: <verb> <map>
    type: <type>
    body: {metadata: {name: a, managedFields: []}, data: {k: w}}
    want: {metadata: {managedFields: null}}

- name: an empty list is owned where null is the zero value
  steps:
  - do: POST /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/roles?fieldManager=one
    body: {metadata: {name: a}, rules: []}
    want: {metadata: {managedFields: [{manager: one, fieldsV1: {$is: {"f:rules": {}}}}]}}

- name: a JSON patch operation takes part in field validation
  steps:
  - type: json-patch
    body: [{op: remove, path: /data/k, colour: red}]
    each:
    - {do: PATCH <map>?fieldValidation=Strict, fails: 422 Invalid, message: ...json patch unknown field...}
    - {do: PATCH <map>, warnings: ['json patch unknown field "[0].colour"']}

- name: a workload takes whole fractions and checks a patched Scale
  steps:
  - do: POST /apis/apps/v1/namespaces/<ns>/deployments
    body:
      metadata: {name: a}
      spec:
        replicas: 0
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "example.com/app:1"}]}}
  - {do: PATCH <deployment>?dryRun=All, type: strategic, text: '{"spec": {"replicas": 2.0}}', want: {spec: {replicas: 2}}}
  - {do: PATCH <deployment>/scale, body: {metadata: {uid: other}, spec: {replicas: 1}}, fails: 409 Conflict}
  - {do: PATCH <deployment>/scale, body: {metadata: {labels: {"a b": c}}}, want: {metadata: {labels: null}}}

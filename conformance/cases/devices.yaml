# Claims on devices, where their rules depend on more than the object.
let: {group: /apis/resource.k8s.io/v1, rbac: /apis/rbac.authorization.k8s.io/v1}
cases:
- name: admin access needs the namespace's consent
  steps:
  - do: POST <group>/namespaces/<ns>/resourceclaims
    body: &claim
      metadata: {name: a}
      spec: &spec {devices: {requests: [{name: r, exactly: {deviceClassName: c, adminAccess: true}}]}}
    invalid: ["Forbidden spec.devices.requests[0].adminAccess"]
  - do: POST <group>/namespaces/<ns>/resourceclaimtemplates
    body: {metadata: {name: A}, spec: {spec: *spec}}
    invalid: ["Forbidden spec.devices.requests[0].adminAccess", Invalid metadata.name]
  - {do: PATCH /api/v1/namespaces/<ns>, body: {metadata: {labels: {resource.kubernetes.io/admin-access: "true"}}}}
  - {do: POST <group>/namespaces/<ns>/resourceclaims, body: *claim}
  - {do: PATCH /api/v1/namespaces/<ns>, body: {metadata: {labels: null}}}
  - {do: PATCH <group>/namespaces/<ns>/resourceclaims/a, body: {metadata: {labels: {a: b}}}}
  - do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status
    body: {status: {allocation: {devices: {results: [{request: r, driver: d, pool: p, device: x, adminAccess: true}]}}}}
    invalid: ["Forbidden status.allocation.devices.results[0].adminAccess"]

- name: the scheduler and each driver need a right to their part of the status
  since: "1.36"
  steps:
  - do: POST <group>/namespaces/<ns>/resourceclaims
    body: {metadata: {name: a}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c}}]}}}
  - do: POST <rbac>/clusterroles
    body:
      metadata: {name: <ns>}
      rules:
      - {verbs: [get, patch, update], apiGroups: [resource.k8s.io], resources: [resourceclaims/status]}
      - {verbs: [patch], apiGroups: [resource.k8s.io], resources: [resourceclaims/binding]}
      - {verbs: ["associated-node:patch"], apiGroups: [resource.k8s.io], resources: [resourceclaims/driver], resourceNames: [d]}
  - do: POST <rbac>/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: ServiceAccount, name: a, namespace: <ns>}]}
  - do: GET <group>/namespaces/<ns>/resourceclaims/a/status
    headers: &local {Impersonate-User: "system:serviceaccount:<ns>:a", Impersonate-Extra-authentication.kubernetes.io%2Fnode-name: one}
    eventually: true
    as: claim
  - do: PUT <group>/namespaces/<ns>/resourceclaims/a/status
    headers: *local
    from: <claim>
    body: &allocated
      status:
        allocation:
          devices: {results: [{request: r, driver: d, pool: p, device: x}, {request: r, driver: e, pool: p, device: x}]}
          nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [one]}]}]}
    invalid: [Forbidden status.allocation]
  - {do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status, headers: *local, body: *allocated}
  - do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status
    headers: *local
    body: {status: {devices: [{driver: e, pool: p, device: x}]}}
    invalid: [Forbidden status.devices]
  - do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status
    headers: {Impersonate-User: "system:serviceaccount:<ns>:a", Impersonate-Extra-authentication.kubernetes.io%2Fnode-name: two}
    body: &report {status: {devices: [{driver: d, pool: p, device: x}]}}
    invalid: [Forbidden status.devices]
  - {do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status, headers: *local, body: *report, want: *report}
  - do: PATCH <group>/namespaces/<ns>/resourceclaims/a/status
    headers: {Impersonate-User: "system:serviceaccount:<ns>:a"}
    body: {status: {allocation: null}}
    want: {status: {devices: null}}

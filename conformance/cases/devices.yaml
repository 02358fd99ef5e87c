# Claims on devices, where their rules depend on more than the object.
let: {group: /apis/resource.k8s.io/v1}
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

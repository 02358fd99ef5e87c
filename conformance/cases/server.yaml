# Version, health, metrics and authentication.
cases:
- name: version
  steps:
  - for: [/version, /version/]
    do: GET <it>
    want: {major: "1", minor: "37", gitVersion: v1.37..., platform: .../...}

- name: health
  variants: {livez: {path: livez}, readyz: {path: readyz}, healthz: {path: healthz}}
  steps:
  - each:
    - {do: GET /<path>, want: ok, wantHeaders: {content-type: text/plain; charset=utf-8, x-content-type-options: nosniff}}
    - {do: GET /<path>?verbose, want: "...[+]ping ok\n...<path> check passed\n"}
    - {do: GET /<path>?verbose&exclude=ping, want: "...[+]ping excluded: ok\n..."}
    - {do: GET /<path>/ping, want: ok}
    - {do: HEAD /<path>, want: ""}
    - {do: GET /<path>/unheard, code: 404}

- name: readiness checks the store under the name etcd
  steps:
  - {do: GET /readyz/etcd, want: ok}

- name: metrics count requests and watches
  steps:
  - {do: POST <core>/configmaps, body: {metadata: {name: a}}}
  - {do: GET <core>/configmaps/b, fails: 404 NotFound}
  - {do: GET <core>/configmaps?watch=true, open: w}
  - do: GET /metrics
    wantHeaders: {content-type: text/plain; version=0.0.4...}
    want:
      $all:
      - "...\n# TYPE apiserver_request_total counter\n..."
      - ...apiserver_request_total{code="201",component="apiserver",dry_run="",group="",resource="configmaps",scope="resource",subresource="",verb="POST",version="v1"} ...
      - ...apiserver_request_total{code="404",component="apiserver",dry_run="",group="",resource="configmaps",scope="resource",subresource="",verb="GET",version="v1"} ...
      - "...\n# TYPE apiserver_request_duration_seconds histogram\n..."
      - ...apiserver_longrunning_requests{component="apiserver",group="",resource="configmaps",scope="namespace",subresource="",verb="WATCH",version="v1"} ...
      - "...\n# TYPE apiserver_current_inflight_requests gauge\n..."
      - "...\n# TYPE apiserver_resource_objects gauge\n..."
      - "...\nprocess_resident_memory_bytes ..."

- name: the health checks have a short page of metrics
  steps:
  - do: GET /readyz
  - do: GET /metrics/slis
    wantHeaders: {content-type: text/plain; version=0.0.4...}
    want:
      $all:
      - "...\nkubernetes_healthcheck{name=\"ping\",type=\"readyz\"} 1\n..."
      - "...\nprocess_start_time_seconds ..."
      - $not: ...apiserver_request_total...
  - {do: GET /metrics/slis, anonymous: true, fails: 403 Forbidden}

- name: anyone may read the version and health
  steps:
  - {for: [/version, /livez, /readyz, /healthz], do: GET <it>, anonymous: true}

- name: anonymous requests get no further
  steps:
  - anonymous: true
    fails: 403 Forbidden
    each:
    - do: GET <core>/secrets
      message: 'secrets is forbidden: User "system:anonymous" cannot list resource "secrets" in API group "" in the namespace "<ns>"'
      want: {details: {kind: secrets}}
    - do: GET /api/v1/nodes/<ns>
      message: 'nodes "<ns>" is forbidden: User "system:anonymous" cannot get resource "nodes" in API group "" at the cluster scope'
    - {do: GET /metrics, message: 'forbidden: User "system:anonymous" cannot get path "/metrics"'}
    - {do: POST <core>/configmaps, body: {metadata: {name: a}}}
    - do: GET <core>/secrets?watch=true
    - do: GET /api
    - do: GET /openapi/v3
    - do: GET /unheard
  - {do: GET <core>/configmaps/a, fails: 404 NotFound}

- name: an unknown token is refused everywhere
  steps:
  - for: [<core>/secrets, /version]
    do: GET <it>
    anonymous: true
    headers: {authorization: Bearer unheard}
    fails: 401 Unauthorized
    message: Unauthorized

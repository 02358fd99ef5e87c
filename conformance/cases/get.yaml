# Reading one object, and paths that name nothing.
let: {maps: <core>/configmaps}
setup:
- {do: POST <maps>, body: {metadata: {name: a}}, as: a}
cases:
- name: a missing object
  steps:
  - fails: 404 NotFound
    each:
    - do: GET <maps>/b
      want:
        $is:
          {kind: Status, apiVersion: v1, metadata: {}, status: Failure, code: 404, reason: NotFound,
           message: configmaps "b" not found, details: {name: b, kind: configmaps}}
    - do: GET /apis/coordination.k8s.io/v1/namespaces/<ns>/leases/b
      message: leases.coordination.k8s.io "b" not found
      want: {details: {$is: {name: b, group: coordination.k8s.io, kind: leases}}}
    - {do: GET /api/v1/nodes/<ns>, message: nodes "<ns>" not found}
    - {do: GET <maps>/Not_A_Name, message: configmaps "Not_A_Name" not found}
    - {do: GET <maps>/a%20b, message: configmaps "a b" not found}

- name: at a resource version
  steps:
  - {do: PATCH <maps>/a, body: {data: {k: v}}, as: newer}
  - {do: GET <maps>/a?resourceVersion=<newer.rv>, want: {$is: <newer>}}
  - {for: ["0", <a.rv>], do: GET <maps>/a?resourceVersion=<it>, want: {$is: <newer>}, eventually: true}

- name: at a version ahead of the store
  steps:
  - do: GET <maps>/a?resourceVersion=9000000000000000000
    fails: 504 Timeout
    message: "...Too large resource version: 9000000000000000000, current: ..."
    want: {details: {causes: [{reason: ResourceVersionTooLarge}], retryAfterSeconds: 1}}
    wantHeaders: {retry-after: "1"}

- name: at a malformed version
  beyond: it answers 500
  steps:
  - for: [x, "-1", "1.5", "99999999999999999999"]
    do: GET <maps>/a?resourceVersion=<it>
    fails: 400 BadRequest

- name: paths that name no resource
  steps:
  - do: GET <it>
    code: 404
    for:
    - /api/v1/unheard
    - /api/v2/configmaps
    - /apis/unheard.example.com
    - /apis/unheard.example.com/v1
    - /apis/coordination.k8s.io/v9
    - /apis/coordination.k8s.io/v1/unheard
    - /api/v1/configmaps/a
    - /api/v1/ConfigMaps
    - <core>/configmap
    - <core>/nodes
    - <maps>/a/status
    - <maps>/a/b/c
    - /unheard

- name: a name cannot climb out of its collection
  steps:
  - {for: ["a%25", "%25"], do: GET <maps>/<it>, fails: 400 BadRequest}
  - {do: GET <core>/secrets/x%2F..%2F..%2Fconfigmaps%2Fa, code: 404}

- name: methods that a path does not take
  steps:
  - body: {metadata: {name: a}}
    fails: 405 MethodNotAllowed
    each:
    - do: POST <maps>/a
    - do: PUT <maps>
    - do: PATCH <maps>
    - do: POST /api/v1/configmaps
    - {do: DELETE /api/v1/configmaps?dryRun=All&labelSelector=<ns>, body: null}
    - {do: DELETE /api/v1/namespaces?dryRun=All&labelSelector=<ns>, body: null}
    - do: POST /api/v1/watch/namespaces/<ns>/configmaps
    - do: POST /api/v1
    - do: POST /version
    - {do: OPTIONS <maps>/a, body: null}
    - {do: GET <core>/bindings, body: null}
    - {do: GET /api/v1/componentstatuses?watch=true, body: null}

- name: unknown parameters and a trailing slash are ignored
  steps:
  - {for: [<maps>/a?unheard=1, <maps>/a?timeout=30s, <maps>/a?watch=true, <maps>/a/], do: GET <it>, want: {$is: <a>}}

- name: answers are not to be cached
  steps:
  - {do: GET <maps>/a, wantHeaders: {cache-control: "no-cache, private", audit-id: ...}}

- name: a deprecated resource warns
  steps:
  - {do: GET <core>/endpoints, warnings: [v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice]}

# Lists and paging. They use Secrets, because no controller puts one into a new namespace.
let: {secrets: <core>/secrets}
setup:
- {do: POST <secrets>, body: {metadata: {name: c, labels: {odd: "1"}}}, as: c}
- {do: POST <secrets>, body: {metadata: {name: a, labels: {odd: "1"}}}, as: a}
- {do: POST <secrets>, body: {metadata: {name: b}}, as: b}
cases:
- name: gives the present in order of name
  steps:
  - do: GET <secrets>
    names: [a, b, c]
    want:
      $only:
        kind: SecretList
        apiVersion: v1
        metadata: {$only: {resourceVersion: {$atLeast: <b.rv>}}}
        items: {$each: {kind: null, apiVersion: null}, $has: [{metadata: {$is: <a.metadata>}, type: Opaque}]}

- name: an empty list has items and a version
  steps:
  - for: [<core>-none/secrets, <secrets>?labelSelector=none, <secrets>?fieldSelector=metadata.name=none]
    do: GET <it>
    want: {kind: SecretList, metadata: {resourceVersion: {$atLeast: <b.rv>}}, items: []}

- name: across namespaces keys sort by bytes
  steps:
  - {for: [<ns>-b, <ns>0], do: POST /api/v1/namespaces, body: {metadata: {name: <it>}}}
  - for: [<ns>, <ns>-b, <ns>0]
    do: POST /api/v1/namespaces/<it>/secrets
    body: {metadata: {name: z, labels: {case: <ns>}}}
  - do: GET /api/v1/secrets?labelSelector=case=<ns>
    want: {items: [{metadata: {namespace: <ns>-b}}, {metadata: {namespace: <ns>}}, {metadata: {namespace: <ns>0}}]}
  - {do: GET <secrets>, names: [a, b, c, z]}

- name: an empty namespace in the path stands for all
  steps:
  - {do: PATCH <secrets>/a, body: {metadata: {labels: {case: <ns>}}}}
  - {do: GET /api/v1/namespaces//secrets?labelSelector=case=<ns>, names: [a]}
  - for: ["namespaces//secrets?watch=true&", "watch/namespaces//secrets?", "watch/namespaces//secrets/a?"]
    do: GET /api/v1/<it>labelSelector=case=<ns>
    events: [ADDED a]
  - {do: GET /api/v1/namespaces//nodes, fails: 404 NotFound}
  - {do: POST /api/v1/namespaces//secrets, body: {metadata: {name: d}}, invalid: [Required metadata.namespace]}
  - each:
    - do: GET /api/v1/namespaces//secrets/a
    - do: DELETE /api/v1/namespaces//secrets/a
    - do: DELETE /api/v1/namespaces//secrets?labelSelector=case=<ns>
    fails: 400 BadRequest
    message: Namespace parameter required.

- name: an empty namespace in the path needs the right to all
  steps:
  - do: POST /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/rolebindings
    body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: <ns>}]}
  - {do: GET <secrets>, headers: {Impersonate-User: <ns>}, eventually: true}
  - do: GET /api/v1/namespaces//secrets?fieldSelector=metadata.namespace=<ns>
    headers: {Impersonate-User: <ns>}
    fails: 403 Forbidden
    message: "...at the cluster scope"

- name: version 0 ignores the limit
  steps:
  - {do: GET <secrets>?resourceVersion=0&limit=1, names: [a, b, c], want: {metadata: {continue: null}}, eventually: true}

- name: a version is a lower bound
  steps:
  - {do: GET <secrets>?resourceVersion=<b.rv>, names: [a, b, c], want: {metadata: {resourceVersion: {$atLeast: <b.rv>}}}}
  - names: [a, b, c]
    eventually: true
    each:
    - do: GET <secrets>?resourceVersion=<c.rv>
    - do: GET <secrets>?resourceVersion=1
    - do: GET <secrets>?resourceVersion=<c.rv>&resourceVersionMatch=NotOlderThan
    - do: GET <secrets>?resourceVersion=<c.rv>&resourceVersionMatch=NotOlderThan&limit=10
    - do: GET <secrets>?resourceVersion=0&resourceVersionMatch=NotOlderThan

- name: an exact version gives the past
  steps:
  - {do: DELETE <secrets>/c}
  - {do: PATCH <secrets>/a, body: {metadata: {labels: null}}}
  - names: [a, c]
    want: {metadata: {resourceVersion: <a.rv>}, items: [{metadata: {$is: <a.metadata>}}, {metadata: {$is: <c.metadata>}}]}
    each:
    - do: GET <secrets>?resourceVersion=<a.rv>&resourceVersionMatch=Exact
    - do: GET <secrets>?resourceVersion=<a.rv>&resourceVersionMatch=Exact&labelSelector=odd
    - do: GET <secrets>?resourceVersion=<a.rv>&limit=10
  - {do: GET <secrets>?resourceVersion=<a.rv>&resourceVersionMatch=Exact&fieldSelector=metadata.name=c, names: [c]}

- name: a version ahead of the store
  steps:
  - for: ["", "&resourceVersionMatch=NotOlderThan"]
    concurrently: true
    do: GET <secrets>?resourceVersion=9000000000000000000<it>
    fails: 504 Timeout
    want: {details: {causes: [{reason: ResourceVersionTooLarge}], retryAfterSeconds: 1}}

- name: an exact version ahead of the store
  steps:
  - for: ["limit=1", "resourceVersionMatch=Exact"]
    concurrently: true
    do: GET <secrets>?resourceVersion=9000000000000000000&<it>
    fails: 504 Timeout
    want: {details: {causes: [{reason: ResourceVersionTooLarge}]}}

- name: pages form one snapshot
  steps:
  - do: GET <secrets>?limit=1
    names: [a]
    want: {metadata: {continue: ..., remainingItemCount: 2}}
    as: first
  - {do: DELETE <secrets>/b}
  - {do: PATCH <secrets>/c, body: {metadata: {labels: null}}}
  - {for: [aa, d], do: POST <secrets>, body: {metadata: {name: <it>}}}
  - do: GET <secrets>?limit=1&continue=<first.continue>
    names: [b]
    want: {metadata: {resourceVersion: <first.rv>, remainingItemCount: 1}}
    as: second
  - do: GET <secrets>?limit=1&continue=<second.continue>
    want: {metadata: {$is: {resourceVersion: <first.rv>}}, items: [{metadata: {$is: <c.metadata>}}]}
  - {for: ["", "&limit=5", "&resourceVersion=0"], do: GET <secrets>?continue=<first.continue><it>, names: [b, c]}

- name: a limit that cuts nothing off gives no token
  steps:
  - for: [3, 4, 0, -1, "9223372036854775807"]
    do: GET <secrets>?limit=<it>
    names: [a, b, c]
    want: {metadata: {continue: null, remainingItemCount: null}}

- name: pages with a selector are full and carry no count
  steps:
  - do: GET <secrets>?limit=1&labelSelector=odd
    names: [a]
    want: {metadata: {continue: ..., remainingItemCount: null}}
    as: first
  - {do: GET <secrets>?limit=1&labelSelector=odd&continue=<first.continue>, names: [c], want: {metadata: {continue: null}}}

- name: a filtered page that ends at the last match has no token
  steps:
  - {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
  - for: [[a, <ns>], [b, other], [c, <ns>], [d, other]]
    do: POST <core>/pods
    body: {metadata: {name: <it.0>}, spec: {nodeName: <it.1>, serviceAccountName: runner, containers: [{name: c, image: i}]}}
    eventually: true
  - for: [<core>/pods, /api/v1/pods]
    do: GET <it>?limit=2&fieldSelector=spec.nodeName=<ns>
    names: [a, c]
    want: {metadata: {continue: null}}
  - {do: DELETE <core>/pods?gracePeriodSeconds=0}

- name: nor has one that unselected objects follow
  beyond: the reference looks ahead only through an index, and otherwise gives a token for an empty page
  steps:
  - {do: POST <secrets>, body: {metadata: {name: d}, type: other}}
  - {do: GET <secrets>?limit=2&labelSelector=odd, names: [a, c], want: {metadata: {continue: null}}}
  - {do: GET <secrets>?limit=3&fieldSelector=type=Opaque, names: [a, b, c], want: {metadata: {continue: null}}}

- name: pages across namespaces
  steps:
  - {do: POST /api/v1/namespaces, body: {metadata: {name: <ns>0}}}
  - {for: [[<core>, z], [<core>0, a], [<core>0, b]], do: POST <it.0>/secrets, body: {metadata: {name: <it.1>, labels: {<ns>: ""}}}}
  - {do: GET /api/v1/secrets?limit=2&labelSelector=<ns>, names: [z, a], as: first}
  - {do: GET /api/v1/secrets?limit=2&labelSelector=<ns>&continue=<first.continue>, names: [b]}

- name: a token takes no version
  steps:
  - {do: GET <secrets>?limit=1, as: first}
  - each:
    - do: GET <secrets>?continue=<first.continue>&resourceVersion=<first.rv>
      fails: 400 BadRequest
      message: specifying resource version is not allowed when using continue
    - do: GET <secrets>?continue=<first.continue>&resourceVersion=0&resourceVersionMatch=NotOlderThan
      invalid: [Forbidden resourceVersionMatch]

- name: a malformed token
  steps:
  - for: [x, "!!!", e30, bnVsbA, <A*4000>]
    do: GET <secrets>?limit=1&continue=<it>
    fails: 400 BadRequest

- name: a token stays inside the list that it is used on
  steps:
  - {do: POST /api/v1/namespaces, body: {metadata: {name: <ns>-b}}}
  - {do: POST <core>-b/secrets, body: {metadata: {name: z}}}
  - {do: GET <secrets>?limit=1, as: first}
  - {do: GET <core>-b/secrets?continue=<first.continue>, names: [z]}

- name: refuses bad options
  steps:
  - each:
    - {do: GET <secrets>?limit=, fails: 400 BadRequest}
    - {do: GET <secrets>?limit=many, fails: 400 BadRequest}
    - {do: GET <secrets>?timeoutSeconds=soon, fails: 400 BadRequest}
    - {do: GET <secrets>?timeout=soon, fails: 400 BadRequest}
    - {do: GET <secrets>?resourceVersion=x&limit=1, fails: 400 BadRequest}
    - {do: GET <secrets>?resourceVersionMatch=Exact, invalid: [Forbidden resourceVersionMatch]}
    - {do: GET <secrets>?resourceVersionMatch=Exact&resourceVersion=0, invalid: [Forbidden resourceVersionMatch]}
    - {do: GET <secrets>?resourceVersionMatch=Newest&resourceVersion=1, invalid: [NotSupported resourceVersionMatch]}
    - do: GET <secrets>?sendInitialEvents=true
      invalid: [Forbidden sendInitialEvents]
      want: {details: {group: meta.k8s.io, kind: ListOptions}}

- name: a malformed version
  steps:
  - {for: [x, "-1", "99999999999999999999"], do: GET <secrets>?resourceVersion=<it>, fails: 400 BadRequest}

- name: reads its own writes
  steps:
  - {for: 40, concurrently: true, do: POST <secrets>, body: {metadata: {name: s<it>}}}
  - {do: GET <secrets>, want: {items: {$length: 43}}}
  - {do: GET <secrets>?limit=7, want: {items: {$length: 7}, metadata: {remainingItemCount: 36}}}

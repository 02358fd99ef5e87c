# Watches. They use Secrets, because no controller puts one into a new namespace.
let:
  secrets: <core>/secrets
  watch: <secrets>?watch=true
  streamed: sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true
setup:
- {do: POST <secrets>, body: {metadata: {name: a, labels: {tier: web}}}, as: a}
cases:
- name: starts with the present
  variants:
    no version: {query: ""}
    version 0: {query: "&resourceVersion=0"}
  steps:
  - {do: PATCH <secrets>/a, body: {data: {k: dg==}}, as: newer}
  - {do: GET <secrets>?resourceVersion=<newer.rv>}
  - do: GET <watch><query>
    open: w
    wantHeaders: {content-type: application/json}
    events: [{$only: {type: ADDED, object: {$is: <newer>}}}]
  - {do: POST <secrets>, body: {metadata: {name: b}}}
  - {read: w, events: [ADDED b]}

- name: gives every change after a version, in order, once
  steps:
  - {do: GET <watch>&resourceVersion=<a.rv>, open: live}
  - {do: POST <secrets>, body: {metadata: {name: b}}, as: b}
  - {do: PATCH <secrets>/b, body: {data: {k: dg==}}, as: changed}
  - {do: DELETE <secrets>/b}
  - {do: POST <secrets>, body: {metadata: {name: b}}, as: again}
  - each: [{read: live}, {do: GET <watch>&resourceVersion=<a.rv>}]
    events:
    - {type: ADDED, object: {$is: <b>}}
    - {type: MODIFIED, object: {$is: <changed>}}
    - {type: DELETED, object: {kind: Secret, data: {k: dg==}, metadata: {uid: <b.uid>, resourceVersion: {$above: <changed.rv>}}}}
    - {type: ADDED, object: {$is: <again>}}

- name: resumes from a deletion
  steps:
  - {do: DELETE <secrets>/a}
  - {do: POST <secrets>, body: {metadata: {name: b}}}
  - {do: GET <watch>&resourceVersion=<a.rv>, events: [DELETED a], as: deleted}
  - {do: GET <watch>&resourceVersion=<deleted.rv>, events: [ADDED b]}

- name: follows a list without a gap
  steps:
  - {do: GET <secrets>, as: list}
  - {for: 50, do: PATCH <secrets>/a, body: {metadata: {labels: {step: <it>}}}}
  - {do: GET <watch>&resourceVersion=<list.rv>, open: w}
  - {for: 50, read: w, events: [{type: MODIFIED, object: {metadata: {labels: {step: <it>}}}}]}

- name: an object enters and leaves a selector
  steps:
  - {do: GET <watch>&labelSelector=tier=db&resourceVersion=<a.rv>, open: live}
  - {do: PATCH <secrets>/a, body: {metadata: {labels: {tier: db}}}, as: entered}
  - {do: PATCH <secrets>/a, body: {data: {k: dg==}}}
  - {do: PATCH <secrets>/a, body: {metadata: {labels: {tier: web}}}, as: left}
  - {do: DELETE <secrets>/a}
  - {do: POST <secrets>, body: {metadata: {name: b, labels: {tier: db}}}}
  - each: [{read: live}, {do: GET <watch>&labelSelector=tier=db&resourceVersion=<a.rv>}]
    events:
    - {type: ADDED, object: {$is: <entered>}}
    - MODIFIED a
    - {type: DELETED, object: {metadata: {labels: {tier: db}, resourceVersion: <left.rv>}}}
    - ADDED b

- name: sees only its own scope
  variants:
    name: {path: <watch>&fieldSelector=metadata.name=b}
    field: {path: <watch>&fieldSelector=type=example.com/t}
    all namespaces: {path: "/api/v1/secrets?watch=1&fieldSelector=metadata.namespace=<ns>,metadata.name=b"}
    watch path: {path: /api/v1/watch/namespaces/<ns>/secrets?labelSelector=tier=db}
    watch path of one object: {path: /api/v1/watch/namespaces/<ns>/secrets/b}
    watch path of all namespaces: {path: "/api/v1/watch/secrets?fieldSelector=metadata.namespace=<ns>&labelSelector=tier=db"}
  steps:
  - {do: POST /api/v1/namespaces, body: {metadata: {name: <ns>-b}}}
  - {do: GET <path>, open: w}
  - {do: POST <core>/configmaps, body: {metadata: {name: b, labels: {tier: db}}}}
  - {do: POST <secrets>, body: {metadata: {name: bb}}}
  - for: [<core>-b, <core>]
    do: POST <it>/secrets
    body: {metadata: {name: b, labels: {tier: db}}, type: example.com/t}
    as: b
  - {read: w, events: [{type: ADDED, object: {$is: <b>}}]}

- name: a cluster-wide resource
  steps:
  - for: [/api/v1/namespaces?watch=true&fieldSelector=metadata.name=<ns>, /api/v1/watch/namespaces/<ns>]
    do: GET <it>
    events: [ADDED <ns>]

- name: the watch parameter is read loosely
  steps:
  - {for: ["1", "True", "yes", ""], do: GET <secrets>?watch=<it>, events: [ADDED a]}
  - {for: ["0", "false", "False"], do: GET <secrets>?watch=<it>, names: [a]}

- name: a limit does not cut it short
  steps:
  - {do: POST <secrets>, body: {metadata: {name: b}}}
  - {do: GET <watch>&limit=1, events: [{type: ADDED}, {type: ADDED}]}

- name: ends cleanly at its timeout
  steps:
  - {do: GET <watch>&timeoutSeconds=1, events: [ADDED a], ends: true}

- name: ends with a bookmark where allowed
  beyond: it sends the bookmark only if its timer happens to fire in time
  steps:
  - {do: POST <core>/configmaps, body: {metadata: {name: later}}, as: later}
  - do: GET <watch>&timeoutSeconds=1&allowWatchBookmarks=true&resourceVersion=<a.rv>
    events: [{type: BOOKMARK, object: {kind: Secret, apiVersion: v1, metadata: {resourceVersion: {$atLeast: <later.rv>}}}}]
    ends: true

- name: a version ahead of the store
  beyond: it stays silent
  steps:
  - do: GET <watch>&resourceVersion=9000000000000000000
    events: [{type: ERROR, object: {kind: Status, code: 504, details: {causes: [{reason: ResourceVersionTooLarge}]}}}]
    ends: true

- name: a malformed version
  beyond: it answers 500
  steps:
  - {do: GET <watch>&resourceVersion=x, fails: 400 BadRequest}

- name: a streamed list ends its state with a bookmark
  variants:
    no version: {query: ""}
    a version: {query: "&resourceVersion=<a.rv>"}
  steps:
  - do: GET <watch>&<streamed><query>
    open: w
    events:
    - {type: ADDED, object: {$is: <a>}}
    - type: BOOKMARK
      object:
        kind: Secret
        apiVersion: v1
        metadata: {name: null, resourceVersion: {$atLeast: <a.rv>}, annotations: {k8s.io/initial-events-end: "true"}}
  - {do: DELETE <secrets>/a}
  - {read: w, events: [DELETED a]}

- name: a streamed list has its bookmark when empty and in every encoding
  steps:
  - do: GET <watch>&<streamed>&labelSelector=none
    each:
    - events: [{type: BOOKMARK, object: {metadata: {annotations: {k8s.io/initial-events-end: "true"}}}}]
    - accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1
      events:
      - {type: BOOKMARK, object: {kind: PartialObjectMetadata, metadata: {annotations: {k8s.io/initial-events-end: "true"}}}}
    - accept: protobuf
      events:
      - {type: BOOKMARK, object: {"1": {"2": Secret}, "2": {"1": {"12": {"1": k8s.io/initial-events-end, "2": "true"}}}}}
    - accept: application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1
      events:
      - {type: BOOKMARK, object: {"1": {"2": PartialObjectMetadata}, "2": {"1": {"12": {"1": k8s.io/initial-events-end}}}}}
    - accept: table
      events:
      - {type: BOOKMARK, object: {kind: Table, rows: [{object: {metadata: {annotations: {k8s.io/initial-events-end: "true"}}}}]}}

- name: a plain watch marks the end of its state if it takes bookmarks
  steps:
  - do: GET <watch>&allowWatchBookmarks=true
    events: [ADDED a, {type: BOOKMARK, object: {metadata: {annotations: {k8s.io/initial-events-end: "true"}}}}]

- name: initial events can be left out
  steps:
  - {do: GET <secrets>?resourceVersion=<a.rv>}
  - {do: GET <watch>&sendInitialEvents=false&resourceVersionMatch=NotOlderThan, open: w}
  - {do: DELETE <secrets>/a}
  - {read: w, events: [DELETED a]}

- name: refuses bad options
  steps:
  - each:
    - {do: GET <watch>&sendInitialEvents=true, invalid: [Forbidden resourceVersionMatch]}
    - {do: GET <watch>&resourceVersion=1&resourceVersionMatch=NotOlderThan, invalid: [Forbidden resourceVersionMatch]}
    - do: GET <watch>&sendInitialEvents=true&resourceVersion=1&resourceVersionMatch=Exact
      invalid: [Forbidden resourceVersionMatch, NotSupported resourceVersionMatch]
    - {do: GET <watch>&labelSelector=a b, fails: 400 BadRequest}
    - {do: GET <watch>&timeoutSeconds=soon, fails: 400 BadRequest}
    - {do: GET <watch>, accept: text/html, fails: 406 NotAcceptable}
    - {do: GET /api/v1/watch/namespaces/<ns>/secrets/a?fieldSelector=metadata.name=b, fails: 400 BadRequest}

- name: a reader that falls behind misses nothing
  steps:
  - {do: GET <watch>&resourceVersion=<a.rv>, open: w}
  - {for: 12, do: PUT <secrets>/a, body: {metadata: {name: a, labels: {step: <it>}}, data: {k: <AAAA*100000>}}}
  - {for: 12, read: w, events: [{type: MODIFIED, object: {metadata: {labels: {step: <it>}}}}]}

- name: a continue token is no place to start from
  steps:
  - {do: GET <core>/secrets?watch=true&continue=abc, invalid: [Forbidden resourceVersionMatch]}

# Deleting objects and collections: preconditions, finalizers, propagation policies.
let: {secrets: <core>/secrets, hold: example.com/hold}
setup:
- {do: POST <secrets>, body: {metadata: {name: a, labels: {tier: web}}}, as: a}
cases:
- name: answers with a Status
  steps:
  - do: DELETE <secrets>/a
    want: {$is: {kind: Status, apiVersion: v1, metadata: {}, status: Success, details: {name: a, kind: secrets, uid: <a.uid>}}}
  - {for: [GET, DELETE], do: <it> <secrets>/a, fails: 404 NotFound, message: secrets "a" not found}

- name: one of many racing deletes wins
  steps:
  - {for: 8, concurrently: true, do: DELETE <secrets>/a, tally: {"200": 1, "404": 7}}

- name: preconditions
  steps:
  - for: [{uid: other}, {resourceVersion: "1"}, {uid: <a.uid>, resourceVersion: "1"}, {uid: ""}]
    do: DELETE <secrets>/a
    body: {preconditions: <it>}
    fails: 409 Conflict
  - {do: DELETE <secrets>/a?uid=other, fails: 409 Conflict}
  - {do: DELETE <secrets>, body: {preconditions: {uid: other}}, fails: 409 Conflict}
  - {do: DELETE <secrets>/a, body: {preconditions: {uid: <a.uid>, resourceVersion: <a.rv>}}}
  - {do: GET <secrets>/a, fails: 404 NotFound}

- name: a dry run removes nothing
  steps:
  - each:
    - {do: DELETE <secrets>/a?dryRun=All, want: {status: Success}}
    - {do: DELETE <secrets>/a, body: {dryRun: [All]}, want: {status: Success}}
    - {do: DELETE <secrets>/a?dryRun=All&propagationPolicy=Foreground, want: {metadata: {deletionTimestamp: ...}}}
    - {do: DELETE <secrets>?dryRun=All, names: [a]}
    - {do: DELETE <secrets>, body: {dryRun: [All]}, names: [a]}
  - {do: GET <secrets>/a, want: {$is: <a>}}

- name: options come in any encoding and under any version
  steps:
  - do: DELETE <secrets>/a
    fails: 409 Conflict
    each:
    - body: {kind: DeleteOptions, apiVersion: v1, preconditions: {uid: other}}
    - body: {kind: DeleteOptions, apiVersion: meta.k8s.io/v1, preconditions: {uid: other}}
    - body: {kind: DeleteOptions, apiVersion: apps/v1, preconditions: {uid: other}}
    - {type: yaml, text: "preconditions:\n  uid: other\n"}
    - protobuf: {"1": {"1": v1, "2": DeleteOptions}, "2": {"2": {"1": other}}}

- name: refuses bad options
  steps:
  - do: DELETE <secrets>/a
    each:
    - {body: {propagationPolicy: Sideways}, invalid: [NotSupported propagationPolicy]}
    - {body: {propagationPolicy: Orphan, orphanDependents: true}, invalid: [Invalid propagationPolicy]}
    - {body: {}, type: text/plain, fails: 415 UnsupportedMediaType}
    - {body: {dryRun: [Some]}, invalid: [NotSupported dryRun]}
    - {do: DELETE <secrets>/a?propagationPolicy=orphan, invalid: [NotSupported propagationPolicy]}
    - {do: DELETE <secrets>?propagationPolicy=orphan, invalid: [NotSupported propagationPolicy]}
    - {do: DELETE <secrets>/a?gracePeriodSeconds=soon, fails: 400 BadRequest}
    - {do: DELETE <secrets>?labelSelector=a b c, fails: 400 BadRequest}
    - {do: DELETE <secrets>?fieldSelector=unheard=1, fails: 400 BadRequest}
  - {do: GET <secrets>/a, want: {$is: <a>}}

- name: refuses malformed options
  beyond: it answers 500
  steps:
  - {for: ["{", "[]", '{"gracePeriodSeconds":"soon"}'], do: DELETE <secrets>/a, text: <it>, fails: 400 BadRequest}
  - {do: GET <secrets>/a, want: {$is: <a>}}

- name: a finalizer holds the object until it is removed
  steps:
  - {do: PATCH <secrets>/a, body: {metadata: {finalizers: [<hold>, example.com/other]}}, as: held}
  - {do: GET <secrets>?watch=true&resourceVersion=<held.rv>, open: w}
  - do: DELETE <secrets>/a
    want:
      kind: Secret
      metadata: {deletionTimestamp: ...Z, deletionGracePeriodSeconds: 0, resourceVersion: {$above: <held.rv>}}
    as: dying
  - {for: [GET, DELETE], do: <it> <secrets>/a, want: {$is: <dying>}}
  - do: POST <secrets>
    body: {metadata: {name: a}}
    fails: 409 AlreadyExists
    message: 'object is being deleted: secrets "a" already exists'
  - do: PATCH <secrets>/a
    body: {metadata: {finalizers: [<hold>, example.com/late]}}
    invalid: [Forbidden metadata.finalizers]
  - do: PUT <secrets>/a
    body: {metadata: {name: a, finalizers: [<hold>]}}
    want: {metadata: {deletionTimestamp: <dying.metadata.deletionTimestamp>, deletionGracePeriodSeconds: 0}}
  - {do: PATCH <secrets>/a?dryRun=All, body: {metadata: {finalizers: null}}}
  - {do: GET <secrets>/a}
  - {do: PATCH <secrets>/a, body: {metadata: {finalizers: null}}, want: {kind: Secret, metadata: {finalizers: null}}}
  - {do: GET <secrets>/a, fails: 404 NotFound}
  - {read: w, events: [MODIFIED a, MODIFIED a, {type: DELETED, object: {metadata: {finalizers: [<hold>]}}}]}

- name: a policy adds its finalizer
  variants:
    Foreground: {options: {propagationPolicy: Foreground}, finalizer: foregroundDeletion}
    Orphan: {options: {propagationPolicy: Orphan}, finalizer: orphan}
    orphanDependents: {options: {orphanDependents: true}, finalizer: orphan}
  steps:
  - do: DELETE <secrets>/a
    body: <options>
    want: {kind: Secret, metadata: {deletionTimestamp: ..., finalizers: [<finalizer>]}}

- name: a policy replaces the finalizer of another
  steps:
  - {do: PATCH <secrets>/a, body: {metadata: {finalizers: [<hold>, orphan]}}}
  - each:
    - {do: DELETE <secrets>/a?dryRun=All, want: {metadata: {finalizers: [<hold>, orphan]}}}
    - do: DELETE <secrets>/a?dryRun=All&propagationPolicy=Foreground
      want: {metadata: {finalizers: {$unordered: [<hold>, foregroundDeletion]}}}
    - {do: DELETE <secrets>/a?dryRun=All&propagationPolicy=Background, want: {metadata: {finalizers: [<hold>]}}}
    - {do: DELETE <secrets>/a?dryRun=All&orphanDependents=false, code: 202, want: {metadata: {finalizers: [<hold>]}}}

- name: Background and a grace period do not delay it
  steps:
  - {do: DELETE <secrets>/a, body: {propagationPolicy: Background, gracePeriodSeconds: 300}, want: {status: Success}}
  - {do: GET <secrets>/a, fails: 404 NotFound}

- name: a collection, by selector
  steps:
  - {for: [b, c, d], do: POST <secrets>, body: {metadata: {name: <it>, labels: {tier: db}}}}
  - {do: DELETE <secrets>?labelSelector=tier=none, names: []}
  - {do: DELETE <secrets>?fieldSelector=metadata.name=c, names: [c], want: {kind: SecretList, apiVersion: v1}}
  - {do: DELETE <secrets>?labelSelector=tier=db, names: [b, d]}
  - {do: GET <secrets>, names: [a]}

- name: a collection keeps what finalizers hold
  steps:
  - {do: POST <secrets>, body: {metadata: {name: b, finalizers: [<hold>]}}}
  - {do: DELETE <secrets>, names: [a, b]}
  - {do: GET <secrets>, want: {items: [{metadata: {name: b, deletionTimestamp: ...}}]}}

- name: a collection ends at its namespace
  steps:
  - {do: POST /api/v1/namespaces, body: {metadata: {name: <ns>-b}}}
  - {do: POST <core>-b/secrets, body: {metadata: {name: a}}}
  - {do: DELETE <secrets>, names: [a]}
  - {do: GET <core>-b/secrets, names: [a]}

- name: an unsafe deletion is only for what cannot be read
  since: "1.37"
  steps:
  - {do: POST <core>/secrets, body: {metadata: {name: readable}}}
  - each:
    - {do: DELETE <core>/secrets/readable, body: {ignoreStoreReadErrorWithClusterBreakingPotential: true}, fails: 409 Conflict}
    - do: DELETE <core>/secrets/readable
      body: {ignoreStoreReadErrorWithClusterBreakingPotential: true, gracePeriodSeconds: 0}
      invalid: [Invalid ignoreStoreReadErrorWithClusterBreakingPotential]
    - do: DELETE <core>/secrets
      body: {ignoreStoreReadErrorWithClusterBreakingPotential: true}
      invalid: [Invalid ignoreStoreReadErrorWithClusterBreakingPotential]
  - do: GET <core>/secrets/readable

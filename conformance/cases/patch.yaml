# JSON patch, merge patch and strategic merge patch.
let:
  maps: <core>/configmaps
  dry: <maps>/a?dryRun=All
  accounts: <core>/serviceaccounts
setup:
- {do: POST <maps>, body: {metadata: {name: a, finalizers: [a.io/a, a.io/b]}, data: {k: v, other: w}}, as: a}
cases:
- name: each type changes the stored object
  variants:
    merge: {type: merge, patch: {data: {k: null, new: x}}}
    strategic: {type: strategic, patch: {data: {k: null, new: x}}}
    json-patch: {type: json-patch, patch: [{op: remove, path: /data/k}, {op: add, path: /data/new, value: x}]}
  steps:
  - {do: PATCH <dry>, type: <type>, body: <patch>, want: {data: {new: x}, metadata: {resourceVersion: <a.rv>}}}
  - {do: GET <maps>/a, want: {$is: <a>}}
  - do: PATCH <maps>/a
    type: <type>
    body: <patch>
    want: {data: {$is: {other: w, new: x}}, metadata: {uid: <a.uid>, resourceVersion: {$above: <a.rv>}}}
    as: patched
  - {do: GET <maps>/a, want: {$is: <patched>}}
  - {do: PATCH <maps>/b, type: <type>, body: <patch>, fails: 404 NotFound, message: configmaps "b" not found}

- name: concurrent patches all land
  variants:
    merge: {type: merge, patch: {data: {k<it>: v}}}
    strategic: {type: strategic, patch: {data: {k<it>: v}}}
    json-patch: {type: json-patch, patch: [{op: add, path: /data/k<it>, value: v}]}
  steps:
  - {for: 40, concurrently: true, do: PATCH <maps>/a, type: <type>, body: <patch>, want: {data: {k<it>: v}}}
  - {do: GET <maps>/a, want: {data: {$length: 42}}}

- name: a version in the patch is a precondition
  steps:
  - {do: PATCH <maps>/a, body: {metadata: {resourceVersion: <a.rv>}, data: {k: new}}}
  - for: [merge, strategic]
    do: PATCH <maps>/a
    type: <it>
    body: {metadata: {resourceVersion: <a.rv>}, data: {k: newer}}
    fails: 409 Conflict
  - {do: PATCH <maps>/a, body: {metadata: {resourceVersion: null}, data: {k: newer}}, want: {data: {k: newer}}}

- name: cannot change what the object is
  steps:
  - do: PATCH <maps>/a
    each:
    - {body: {metadata: {name: b}}, fails: 400 BadRequest}
    - {body: {metadata: {namespace: other}}, fails: 400 BadRequest}
    - {body: {metadata: {uid: other}}, invalid: [Invalid metadata.uid]}
    - {body: {metadata: null}, fails: 400 BadRequest}
    - {body: {kind: Secret}, invalid: [Invalid patch]}
    - {body: {apiVersion: v2}, invalid: [Invalid patch]}
    - {body: {kind: null}, want: {$is: <a>}}
    - {body: {metadata: {creationTimestamp: "2001-01-01T00:00:00Z"}}, want: {$is: <a>}}

- name: the result is decoded and validated
  steps:
  - for: [merge, strategic]
    do: PATCH <maps>/a
    type: <it>
    each:
    - {body: {data: {a b: v}}, invalid: ["Invalid data[a b]"]}
    - {body: {data: {k: 1}}, invalid: [Invalid patch]}
    - {body: {immutable: "true"}, invalid: [Invalid patch]}

- name: malformed patches
  steps:
  - do: PATCH <maps>/a
    fails: 400 BadRequest
    each:
    - {type: merge, text: "{"}
    - {type: merge, text: ""}
    - {type: merge, text: "[]"}
    - {type: merge, text: "null"}
    - {type: merge, text: "data: {}"}
    - {type: strategic, text: "{"}
    - {type: strategic, text: "[]"}
    - {type: json-patch, text: "["}
    - {type: json-patch, text: "{}"}
  - {do: GET <maps>/a, want: {$is: <a>}}

- name: unsupported types and options
  steps:
  - for: [json, yaml, text/plain, none]
    do: PATCH <maps>/a
    type: <it>
    body: {}
    fails: 415 UnsupportedMediaType
  - {do: PATCH <maps>/a, type: application/merge-patch+json; charset=utf-8, body: {}}
  - {do: PATCH <maps>/a?force=true, body: {}, invalid: [Forbidden force], want: {details: {kind: PatchOptions}}}
  - {do: PATCH <maps>/a?dryRun=x, body: {}, invalid: [NotSupported dryRun]}

- name: a merge patch replaces lists
  steps:
  - {do: PATCH <dry>, body: {metadata: {finalizers: [a.io/c]}}, want: {metadata: {finalizers: [a.io/c]}}}
  - {do: PATCH <dry>, body: {data: null}, want: {data: null}}

- name: JSON patch operations
  steps:
  - do: PATCH <dry>
    type: json-patch
    body: <it.0>
    want: <it.1>
    for:
    - [[{op: replace, path: /data/k, value: x}], {data: {k: x}}]
    - [[{op: move, from: /data/k, path: /data/m}], {data: {k: null, m: v}}]
    - [[{op: copy, from: /data, path: /metadata/labels}], {metadata: {labels: {k: v}}, data: {k: v}}]
    - [[{op: test, path: /data/k, value: v}, {op: remove, path: /data}], {data: null}]
    - [[{op: test, path: /data/missing, value: null}], {data: {k: v}}]
    - [[{op: replace, path: /data/missing, value: x}], {data: {missing: x}}]
    - [[{op: add, path: /metadata/finalizers/-, value: a.io/c}], {metadata: {finalizers: [a.io/a, a.io/b, a.io/c]}}]
    - [[{op: add, path: /metadata/finalizers/0, value: a.io/c}], {metadata: {finalizers: [a.io/c, a.io/a, a.io/b]}}]
    - [[{op: remove, path: /metadata/finalizers/-1}], {metadata: {finalizers: [a.io/a]}}]
    - - [{op: add, path: /metadata/labels, value: {}}, {op: add, path: /metadata/labels/a.io~1k, value: v}]
      - {metadata: {labels: {a.io/k: v}}}

- name: a JSON patch that cannot be applied changes nothing
  steps:
  - do: PATCH <maps>/a
    type: json-patch
    body: [{op: add, path: /data/new, value: x}, <it>]
    fails: 422 Invalid
    for:
    - {op: test, path: /data/k, value: wrong}
    - {op: remove, path: /data/missing}
    - {op: add, path: /missing/deeper, value: x}
    - {op: add, path: /metadata/finalizers/9, value: a.io/c}
    - {op: move, from: /data/missing, path: /data/m}
    - {op: unheard, path: /data/k}
  - {do: GET <maps>/a, want: {$is: <a>}}

- name: a JSON patch is bounded
  steps:
  - do: PATCH <maps>/a
    type: json-patch
    text: '[<{"op":"test","path":"/data/k","value":"v"},*10000>{"op":"remove","path":"/data"}]'
    fails: 413 RequestEntityTooLarge
  - do: PATCH <maps>/a
    type: json-patch
    text: '[{"op":"add","path":"/data/big","value":"<x*500000>"}<,{"op":"copy","from":"/data/big","path":"/data/k"}*10>]'
    fails: 422 Invalid

- name: a strategic patch merges lists by their key
  steps:
  - do: POST <accounts>
    body: {metadata: {name: a}, secrets: [{name: one, namespace: x}, {name: two}], imagePullSecrets: [{name: one}]}
  - do: PATCH <accounts>/a?dryRun=All
    type: strategic
    body: <it.0>
    want: <it.1>
    for:
    - [{secrets: [{name: three}]}, {secrets: [{name: three}, {name: one}, {name: two}]}]
    - [{secrets: [{name: one, $patch: delete}]}, {secrets: [{name: two}]}]
    - [{secrets: [{name: three}, {$patch: replace}]}, {secrets: [{name: three}]}]
    - [{secrets: null}, {secrets: null}]
    - [{secrets: []}, {secrets: [{name: one}, {name: two}]}]
    - [{$setElementOrder/secrets: [{name: two}, {name: one}]}, {secrets: [{name: two}, {name: one}]}]
    - [{imagePullSecrets: [{name: two}]}, {imagePullSecrets: [{name: two}]}]

- name: strategic directives on maps and lists of strings
  steps:
  - do: PATCH <dry>
    type: strategic
    body: <it.0>
    want: <it.1>
    for:
    - [{data: {$patch: replace, new: x}}, {data: {$is: {new: x}}}]
    - [{data: {$patch: delete}}, {data: null}]
    - [{data: {$retainKeys: [k, new], new: x}}, {data: {$is: {k: v, new: x}}}]
    - [{metadata: {finalizers: [a.io/b, a.io/c]}}, {metadata: {finalizers: {$unordered: [a.io/a, a.io/b, a.io/c]}}}]
    - [{metadata: {$deleteFromPrimitiveList/finalizers: [a.io/a]}}, {metadata: {finalizers: [a.io/b]}}]
    - [{metadata: {$setElementOrder/finalizers: [a.io/b, a.io/a]}}, {metadata: {finalizers: [a.io/b, a.io/a]}}]

- name: bad strategic directives
  beyond: it answers 500
  steps:
  - for: [{data: {$patch: unheard}}, {metadata: {ownerReferences: [{name: no-key}], $setElementOrder/ownerReferences: [{uid: u}]}}]
    do: PATCH <dry>
    type: strategic
    body: <it>
    fails: 400 BadRequest

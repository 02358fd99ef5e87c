# What clients see once history is dropped, and the bookmarks that keep them ahead of that.
let: {secrets: <core>/secrets}
setup:
- {for: [a, b], do: POST <secrets>, body: {metadata: {name: <it>}}}
cases:
- name: an old token expires and offers a fresh one
  needs: time
  steps:
  - {do: GET <secrets>?limit=1, as: first}
  - {for: [aa, c], do: POST <secrets>, body: {metadata: {name: <it>}}, as: last}
  - do: GET <secrets>?limit=1&continue=<first.continue>
    eventually: true
    fails: 410 Expired
    want: {metadata: {continue: ...}}
    as: expired
  - do: GET <secrets>?continue=<expired.continue>
    names: [aa, b, c]
    want: {metadata: {resourceVersion: {$atLeast: <last.rv>}}}

- name: an old version expires
  needs: time
  steps:
  - {do: GET <secrets>, as: old}
  - {for: [c, d], do: POST <secrets>, body: {metadata: {name: <it>}}}
  - for: [resourceVersionMatch=Exact, limit=10]
    do: GET <secrets>?resourceVersion=<old.rv>&<it>
    eventually: true
    fails: 410 Expired
  - {do: GET <secrets>?resourceVersion=<old.rv>, names: [a, b, c, d]}
  - for: [json, table]
    do: GET <secrets>?watch=true&resourceVersion=1
    accept: <it>
    events:
    - type: ERROR
      object: {kind: Status, apiVersion: v1, status: Failure, code: 410, reason: Expired, message: "too old resource version: 1 (...)"}
    ends: true
  - do: GET <secrets>?watch=true&resourceVersion=1
    accept: protobuf
    events: [{type: ERROR, object: {"1": {"2": Status}, "2": {"4": Expired, "6": 410}}}]
    ends: true

- name: an idle watch gets bookmarks
  needs: time
  steps:
  - {do: GET <secrets>, as: list}
  - {do: GET <secrets>?watch=true&allowWatchBookmarks=true&labelSelector=none&resourceVersion=<list.rv>, open: w}
  - {do: POST <secrets>, body: {metadata: {name: c}}, as: c}
  - read: w
    events: [{type: BOOKMARK}, {type: BOOKMARK, object: {kind: Secret, metadata: {resourceVersion: {$atLeast: <c.rv>}}}}]

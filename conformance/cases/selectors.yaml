# Label and field selectors.
let: {secrets: <core>/secrets}
setup:
- do: POST <secrets>
  each:
  - body: {metadata: {name: a, labels: {tier: web, rank: "1", example.com/k: v}}, type: example.com/t}
  - body: {metadata: {name: b, labels: {tier: db, rank: "10"}}, type: "a,b=c"}
  - body: {metadata: {name: c, labels: {tier: "", rank: x}}}
  - body: {metadata: {name: d}}
cases:
- name: labels
  steps:
  - do: GET <secrets>?labelSelector=<it.0>
    names: <it.1>
    for:
    - ["", [a, b, c, d]]
    - [tier=web, [a]]
    - [tier==web, [a]]
    - [" tier = web ", [a]]
    - [tier=Web, []]
    - [tier=, [c]]
    - [tier!=web, [b, c, d]]
    - [tier!=, [a, b, d]]
    - [tier, [a, b, c]]
    - ["!tier", [d]]
    - ["tier in (web, db)", [a, b]]
    - ["tier in(web,)", [a, c]]
    - [tier in (), [c]]
    - ["tier notin (web,db)", [c, d]]
    - ["tier,rank=10", [b]]
    - ["tier=web,tier=db", []]
    - [rank>1, [b]]
    - [rank<<2, [a]]
    - [example.com/k=v, [a]]
    - [tier=in, []]

- name: malformed label selectors
  steps:
  - do: GET <secrets>?labelSelector=<it>
    fails: 400 BadRequest
    for: [=a, a b, a=b=c, "a,", ",a", "!", "!a=b", a in, a in b, a in (b, a in (b c), a>x, a=b/c, -a, a/b/c, a=<v*64>]

- name: fields
  steps:
  - do: GET <secrets>?fieldSelector=<it.0>
    names: <it.1>
    for:
    - ["", [a, b, c, d]]
    - [metadata.name=a, [a]]
    - [metadata.name==a, [a]]
    - [metadata.name!=a, [b, c, d]]
    - [metadata.name=, []]
    - ["metadata.name=a,", [a]]
    - ["metadata.name=a,metadata.name=b", []]
    - [metadata.namespace=<ns>, [a, b, c, d]]
    - [metadata.namespace=other, []]
    - [metadata.namespace!=<ns>, []]
    - [type=Opaque, [c, d]]
    - ["type=Opaque,metadata.name!=c", [d]]
    - ['type=a\,b\=c', [b]]

- name: malformed and unsupported field selectors
  steps:
  - do: GET <secrets>?fieldSelector=<it>
    fails: 400 BadRequest
    for: [type, "!type", type in (a), type=a=b, 'type=a\b', metadata.uid=a, metadata.labels.tier=web, Type=Opaque]
  - for: ["", "&watch=true"]
    do: GET <secrets>?fieldSelector=spec.unheard=1<it>
    fails: 400 BadRequest
    message: ...spec.unheard...
  - {do: GET /api/v1/nodes?fieldSelector=metadata.namespace=a, fails: 400 BadRequest}

- name: labels and fields together
  steps:
  - {do: GET <secrets>?labelSelector=tier&fieldSelector=type=Opaque, names: [c]}
  - {do: GET <secrets>?labelSelector=tier=db&fieldSelector=metadata.name=a, names: []}
  - {do: "GET /api/v1/secrets?fieldSelector=metadata.name=a,metadata.namespace=<ns>", names: [a]}

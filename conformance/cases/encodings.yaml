# YAML, protobuf, gzip and content negotiation.
let: {maps: <core>/configmaps}
setup:
- {do: POST <maps>, body: {metadata: {name: a, labels: {mine: "1"}}, data: {k: v}}, as: a}
cases:
- name: YAML in
  steps:
  - do: POST <maps>?dryRun=All
    type: yaml
    each:
    - text: "# a comment\n---\nmetadata:\n  name: b\n  labels: &l {k: v}\ndata:\n  <<<<: *l\n  text: |\n    one\n    two\n"
      want: {data: {$is: {k: v, text: "one\ntwo\n"}}}
      wantHeaders: {content-type: application/json}
    - {text: '{"metadata": {"name": "b"}}', want: {metadata: {name: b}}}
    - {text: "metadata: {name: b}\nimmutable: yes", want: {immutable: true}}
    - {text: "metadata: {name: b}\ndata: {1: a, date: 2001-01-01}", want: {data: {"1": a, date: "2001-01-01"}}}
    - {text: "metadata: {name: b}\n---\nmetadata: {name: c}", want: {metadata: {name: b}}}
    - {text: "metadata: {name: b}\ndata: {k: 1}", fails: 400 BadRequest}
    - {text: "metadata: {name: b}\ndata: {k: on}", fails: 400 BadRequest}

- name: YAML out keeps strings that look like something else
  steps:
  - do: PATCH <maps>/a
    body: {data: {a: "true", b: "1", c: "null", d: "no", e: "1e3", f: "", g: " x ", h: "a: b", i: "0x10", j: "~", k: "a\n b\n\n"}}
    as: tricky
  - {do: GET <maps>/a, accept: yaml, wantHeaders: {content-type: application/yaml}, want: {$is: <tricky>}}
  - {do: GET <maps>?labelSelector=mine, accept: yaml, names: [a], want: {kind: ConfigMapList}}
  - {do: GET <maps>/b, accept: yaml, fails: 404 NotFound, wantHeaders: {content-type: application/yaml}}

- name: protobuf in
  steps:
  - do: POST <maps>
    protobuf: {"1": {"1": v1, "2": ConfigMap}, "2": {"1": {"1": b, "2": "", "7": 0, "8": {}}, "2": {"1": k, "2": v}, "4": 0, "99": unknown}}
    want: {metadata: {name: b, generateName: null, generation: null}, data: {$is: {k: v}}, immutable: false}
  - do: PUT <maps>/b
    protobuf: {"1": {"1": v1, "2": ConfigMap}, "2": {"1": {"1": b}, "3": {"1": k, "2": v}}}
    want: {data: null, binaryData: {k: dg==}, immutable: null}

- name: protobuf out
  steps:
  - accept: protobuf
    wantHeaders: {content-type: application/vnd.kubernetes.protobuf}
    each:
    - do: GET <maps>/a
      want:
        "1": {"1": v1, "2": ConfigMap}
        "2": {"1": {"1": a, "3": <ns>, "5": <a.uid>, "6": <a.rv>, "8": {"1": {$above: 0}}}, "2": {"1": k, "2": v}}
    - do: GET <maps>?labelSelector=mine
      want: {"1": {"1": v1, "2": ConfigMapList}, "2": {"1": {"2": {$atLeast: <a.rv>}}, "2": {"1": {"1": a, "6": <a.rv>}}}}
    - do: GET <maps>/b
      code: 404
      want: {"1": {"1": v1, "2": Status}, "2": {"2": Failure, "4": NotFound, "5": {"1": b, "3": configmaps}, "6": 404}}
    - {do: DELETE <maps>/a, want: {"1": {"2": Status}, "2": {"2": Success}}}

- name: a protobuf watch
  steps:
  - do: GET <maps>?watch=true&labelSelector=mine
    accept: application/vnd.kubernetes.protobuf, application/json
    wantHeaders: {content-type: application/vnd.kubernetes.protobuf;stream=watch}
    open: w
    events: [{type: ADDED, object: {"1": {"1": v1, "2": ConfigMap}, "2": {"1": {"1": a, "6": <a.rv>}}}}]
  - {do: DELETE <maps>/a}
  - {read: w, events: [{type: DELETED, object: {"2": {"1": {"1": a, "6": {$above: <a.rv>}}}}}]}

- name: Accept picks the first type on offer
  steps:
  - do: GET <maps>/a
    accept: <it.0>
    wantHeaders: {content-type: <it.1>}
    for:
    - ["*/*", application/json]
    - ["text/html, application/yaml, application/json", application/yaml]
    - ["application/json;q=0.5, application/yaml", application/yaml]
    - ["*/*, application/yaml", application/yaml]
    - ["application/cbor, application/json", application/json]
    - [application/json;charset=utf-8, application/json]
    - ["application/json;as=Unheard;g=meta.k8s.io;v=v1, application/yaml", application/yaml]

- name: Accept with nothing on offer
  steps:
  - for: [text/html, application/xml, application/json;as=Unheard;g=meta.k8s.io;v=v1, application/json;as=Table;g=meta.k8s.io;v=v9]
    do: GET <maps>/a
    accept: <it>
    fails: 406 NotAcceptable
  - {do: POST <maps>, accept: text/html, body: {metadata: {name: b}}, fails: 406 NotAcceptable}
  - {do: GET <maps>/b, fails: 404 NotFound}

- name: Content-Type
  steps:
  - for: [none, application/json; charset=utf-8, Application/JSON]
    do: POST <maps>?dryRun=All
    type: <it>
    body: {metadata: {name: b}}
  - for: [text/plain, application/x-www-form-urlencoded, application/cbor, merge, ";"]
    type: <it>
    body: {metadata: {name: a}}
    fails: 415 UnsupportedMediaType
    each: [{do: POST <maps>}, {do: PUT <maps>/a}]

- name: gzip for large answers only
  steps:
  - {do: POST <maps>, body: {metadata: {name: big}, data: {k: <x*200000>}}, as: big}
  - headers: {accept-encoding: gzip}
    each:
    - {do: GET <maps>/big, wantHeaders: {content-encoding: gzip, vary: Accept-Encoding}, want: {$is: <big>}}
    - {do: GET <maps>, wantHeaders: {content-encoding: gzip}, want: {items: {$has: [{data: <big.data>}]}}}
    - {do: GET <maps>/big, accept: protobuf, wantHeaders: {content-encoding: gzip}, want: {"2": {"1": {"1": big}}}}
    - {do: GET <maps>/big, headers: {accept-encoding: "br, gzip"}, wantHeaders: {content-encoding: gzip}}
    - {do: GET <maps>/big, headers: {accept-encoding: br}, wantHeaders: {content-encoding: null}}
    - {do: GET <maps>/big, headers: {}, wantHeaders: {content-encoding: null}}
    - {do: GET <maps>/a, wantHeaders: {content-encoding: null}}
    - {do: GET <maps>?watch=true&fieldSelector=metadata.name=big, wantHeaders: {content-encoding: null}, events: [ADDED big]}

- name: pretty JSON is the same JSON
  steps:
  - {do: GET <maps>/a?pretty=true, want: {$is: <a>}}

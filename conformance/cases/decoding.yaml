# Unknown and duplicate fields, canonical values, and bodies that cannot be read.
let:
  maps: <core>/configmaps
  loose: '{"metadata":{"name":"a","unheard":1},"data":{"k":"first","k":"last"},"Immutable":true}'
cases:
- name: unknown and duplicate fields warn by default
  steps:
  - for: ["", "&fieldValidation=Warn"]
    do: POST <maps>?dryRun=All<it>
    text: <loose>
    warnings: ['unknown field "metadata.unheard"', 'duplicate field "data.k"', 'unknown field "Immutable"']
    want: {metadata: {unheard: null}, data: {k: last}, Immutable: null, immutable: null}

- name: Ignore says nothing
  steps:
  - {do: POST <maps>?fieldValidation=Ignore, text: <loose>, warnings: [], want: {metadata: {unheard: null}}}

- name: Strict refuses and names every field
  steps:
  - do: POST <maps>?fieldValidation=Strict
    text: <loose>
    fails: 400 BadRequest
    message: >-
      ConfigMap in version "v1" cannot be handled as a ConfigMap: strict decoding error:
      unknown field "metadata.unheard", duplicate field "data.k", unknown field "Immutable"
  - {do: GET <maps>/a, fails: 404 NotFound}

- name: a warning gives the path into a list
  steps:
  - do: POST <core>/serviceaccounts
    body: {metadata: {name: a}, secrets: [{name: a}, {name: b, unheard: {deeper: 1}}]}
    warnings: ['unknown field "secrets[1].unheard"']

- name: a field's name stays text in a warning
  steps:
  - do: POST <maps>
    body: {metadata: {name: a}, "a\"b\r\nx-injected: 1": 1}
    warnings: ['unknown field "a\"b\r\nx-injected: 1"']
    wantHeaders: {x-injected: null}

- name: warnings come with a failure too
  steps:
  - do: POST <maps>
    body: {metadata: {name: A}, unheard: 1}
    invalid: [Invalid metadata.name]
    warnings: ['unknown field "unheard"']

- name: field validation of YAML
  steps:
  - type: yaml
    text: "metadata:\n  name: a\ndata:\n  k: first\n  k: last\nunheard: 1\n"
    each:
    - {do: POST <maps>?fieldValidation=Strict, fails: 400 BadRequest, message: ...strict decoding error...unknown field "unheard"}
    - {do: POST <maps>, warnings: [..."k"..., 'unknown field "unheard"'], want: {data: {k: last}}}

- name: field validation of updates and patches
  steps:
  - {do: POST <maps>, body: {metadata: {name: a}}, as: a}
  - {do: PUT <maps>/a, from: <a>, body: {unheard: 1}, warnings: ['unknown field "unheard"'], want: {$is: <a>}}
  - {do: PUT <maps>/a?fieldValidation=Strict, from: <a>, body: {unheard: 1}, fails: 400 BadRequest}
  - for: [[merge, {unheard: 1}], [strategic, {unheard: 1}], [json-patch, [{op: add, path: /unheard, value: 1}]]]
    type: <it.0>
    body: <it.1>
    each:
    - {do: PATCH <maps>/a, warnings: ['unknown field "unheard"'], want: {$is: <a>}}
    - {do: PATCH <maps>/a?fieldValidation=Ignore, warnings: []}
    - {do: PATCH <maps>/a?fieldValidation=Strict, invalid: [Invalid patch], message: ...unknown field "unheard"...}
  - for: [merge, strategic]
    do: PATCH <maps>/a?dryRun=All
    type: <it>
    text: '{"data":{"k":"first","k":"last"}}'
    warnings: ['duplicate field "data.k"']
    want: {data: {k: last}}

- name: YAML is read in Go's dialect
  steps:
  - do: POST <maps>
    type: yaml
    text: "metadata: {\tname:\ta\t}\ndata:\n  k: \"it\\'s\"\n"
    want: {metadata: {name: a}, data: {k: "it's"}}

- name: the core group's empty name may be spelt out
  steps:
  - {do: POST <maps>, body: {apiVersion: /v1, metadata: {name: a}}, want: {apiVersion: v1}}
  - {do: PATCH <maps>/a, body: {apiVersion: /v1, data: {a: b}}, want: {apiVersion: v1}}
  - {do: PATCH <maps>/a?fieldManager=m, type: apply, body: {apiVersion: /v1, kind: ConfigMap, data: {c: d}}, want: {apiVersion: v1}}

- name: quantities are canonical
  steps:
  - do: POST /api/v1/nodes?dryRun=All
    body: {metadata: {name: <ns>}, status: {capacity: {cpu: <it.0>}}}
    want: {status: {capacity: {cpu: <it.1>}}}
    for: [[2, "2"], [0.5, 500m], ["1000m", "1"], [1024Mi, 1Gi], [1.5Gi, 1536Mi], ["2000", 2k], ["1e3", "1e3"], ["0.0001", 1m]]
  - do: POST /api/v1/nodes?dryRun=All
    body: {metadata: {name: <ns>}, status: {capacity: {cpu: <it>}}}
    fails: 400 BadRequest
    for: [many, 1 Gi, 1gi, "", true]

- name: times are canonical
  steps:
  - do: POST <core>/events?dryRun=All
    from: {metadata: {name: a}, involvedObject: {namespace: <ns>}}
    each:
    - {body: {firstTimestamp: "2020-01-01T02:00:00.9+02:00"}, want: {firstTimestamp: "2020-01-01T00:00:00Z"}}
    - {body: {firstTimestamp: "2020-01-01"}, fails: 400 BadRequest}
    - {body: {firstTimestamp: 5}, fails: 400 BadRequest}

- name: malformed bodies
  steps:
  - do: POST <maps>
    text: <it>
    fails: 400 BadRequest
    for:
    - ""
    - "{"
    - "[]"
    - "7"
    - not json
    - '{"metadata":{"name":"a"}} trailing'
    - '{"metadata":{"name":"a"},}'
    - '{"metadata":"a"}'
    - '{"metadata":{"name":7}}'
    - '{"metadata":{"name":"a","labels":[]}}'
    - '{"metadata":{"name":"a","generation":1.5}}'
    - '{"metadata":{"name":"a","generation":9223372036854775808}}'
    - '{"metadata":{"name":"a"},"data":{"k":1}}'
    - '{"metadata":{"name":"a"},"binaryData":{"k":"not base64"}}'
    - '{"kind":7,"metadata":{"name":"a"}}'
    - '{"metadata":{"name":"a"},"unheard":<[*100000><]*100000>}'
  - do: POST <maps>
    fails: 400 BadRequest
    each:
    - {type: yaml, text: "a: b: c"}
    - {type: yaml, text: "metadata: *missing"}
    - {type: yaml, text: "unheard: <[*100000>"}
    - {type: protobuf, text: '{"metadata":{"name":"a"}}'}
    - {type: protobuf, text: "k8s\0\n\x7f"}
    - protobuf: {"1": {"1": v1, "2": Secret}, "2": {"1": {"1": a}}}
    - protobuf: {"1": {"1": v1, "2": ConfigMap}, "2": {"1": 7}}
  - {do: GET <maps>/a, fails: 404 NotFound}

- name: YAML aliases cannot blow up
  steps:
  - do: POST <maps>
    type: yaml
    text: |
      metadata: {name: a}
      a: &a [<x,*9>x]
      b: &b [<*a,*9>*a]
      c: &c [<*b,*9>*b]
      d: &d [<*c,*9>*c]
      e: &e [<*d,*9>*d]
      f: &f [<*e,*9>*e]
      g: &g [<*f,*9>*f]
      h: [<*g,*9>*g]
    fails: 400 BadRequest

- name: a body over 3 MiB
  steps:
  - {do: POST <maps>, text: '{"metadata":{"name":"a"}}< *3145703>', as: a}
  - text: '{"metadata":{"name":"a"}}< *3145704>'
    fails: 413 RequestEntityTooLarge
    each: [{do: POST <maps>}, {do: PUT <maps>/a}, {do: PATCH <maps>/a}, {do: DELETE <maps>/a}]
  - {do: GET <maps>/a, want: {$is: <a>}}

- name: an explicit empty list or map is not always an absent one
  steps:
  - do: POST /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers
    body: {metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 3, behavior: {scaleUp: {policies: []}}}}
    invalid: [Required spec.behavior.scaleUp.policies]
  - {do: POST <maps>, body: {metadata: {name: a}, immutable: true}, as: a}
  - {do: PUT <maps>/a, from: <a>, body: {binaryData: {}}, invalid: [Forbidden binaryData]}
  - {do: POST /apis/networking.k8s.io/v1/namespaces/<ns>/networkpolicies, body: {metadata: {name: a}}, as: policy}
  - do: PUT /apis/networking.k8s.io/v1/namespaces/<ns>/networkpolicies/a
    from: <policy>
    body: {spec: {ingress: []}}
    want: {metadata: {generation: 2}, spec: {ingress: null}}

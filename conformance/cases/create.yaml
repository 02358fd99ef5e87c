# Creating objects: what the server fills in, names, dry runs.
let: {maps: <core>/configmaps}
cases:
- name: fills in the metadata
  steps:
  - do: POST <maps>
    body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {k: v}}, data: {k: v}}
    wantHeaders: {content-type: application/json}
    warnings: []
    want:
      $only:
        apiVersion: v1
        kind: ConfigMap
        data: {k: v}
        metadata:
          $only:
            name: a
            namespace: <ns>
            labels: {k: v}
            uid: {$all: ["...-...-4...-...-...", {$length: 36}]}
            resourceVersion: {$above: 0}
            creationTimestamp: {$all: ["...-...-...T...:...:...Z", {$length: 20}]}
            managedFields: [{manager: coracle-conformance, operation: Update}]
    as: a
  - {do: GET <maps>/a, want: {$is: <a>}}

- name: takes the kind from the path
  steps:
  - do: POST <maps>?dryRun=All
    want: {apiVersion: v1, kind: ConfigMap}
    each:
    - body: {metadata: {name: a}}
    - body: {kind: ConfigMap, metadata: {name: a}}
    - body: {apiVersion: v1, metadata: {name: a}}

- name: refuses another kind, version or namespace
  steps:
  - do: POST <maps>
    fails: 400 BadRequest
    each:
    - body: {apiVersion: v1, kind: Secret, metadata: {name: a}}
    - body: {apiVersion: v1, kind: Unheard, metadata: {name: a}}
    - body: {apiVersion: v2, kind: ConfigMap, metadata: {name: a}}
    - body: {apiVersion: apps/v1, kind: ConfigMap, metadata: {name: a}}
    - body: {apiVersion: a/b/c, kind: ConfigMap, metadata: {name: a}}
    - body: {metadata: {name: a, namespace: other}}
      message: the namespace of the provided object does not match the namespace sent on the request
  - {do: GET <maps>/a, fails: 404 NotFound}

- name: overwrites the fields that are the server's
  steps:
  - do: POST <maps>
    body:
      metadata:
        name: a
        uid: mine
        creationTimestamp: "2001-01-01T00:00:00Z"
        deletionTimestamp: "2001-01-01T00:00:00Z"
        deletionGracePeriodSeconds: 3
        selfLink: /mine
    want:
      metadata:
        uid: {$length: 36}
        creationTimestamp: {$not: 2001...}
        deletionTimestamp: null
        deletionGracePeriodSeconds: null
        selfLink: null

- name: drops the namespace of a cluster-wide object
  steps:
  - {do: POST /api/v1/nodes, body: {metadata: {name: <ns>, namespace: <ns>}}, want: {metadata: {namespace: null}}}

- name: drops nulls and empty collections
  steps:
  - do: POST <maps>
    body: {metadata: {name: a, labels: {}, annotations: null, finalizers: [], generateName: ""}, data: {}}
    want: {metadata: {labels: null, annotations: null, finalizers: null, generateName: null}, data: null}
  - {do: POST <maps>, body: {metadata: {name: b}, data: {k: null}}, want: {data: {k: ""}}}

- name: refuses a resource version
  beyond: it answers 500
  steps:
  - {do: POST <maps>, body: {metadata: {name: a, resourceVersion: "5"}}, fails: 400 BadRequest}
  - {do: GET <maps>/a, fails: 404 NotFound}

- name: a taken name is a conflict
  steps:
  - {do: POST <maps>, body: {metadata: {name: a}, data: {k: first}}, as: a}
  - for: [<maps>, <maps>?dryRun=All]
    do: POST <it>
    body: {metadata: {name: a}, data: {k: second}}
    fails: 409 AlreadyExists
    message: configmaps "a" already exists
    want: {details: {$is: {name: a, kind: configmaps}}}
  - {do: GET <maps>/a, want: {$is: <a>}}

- name: one of many racing creates wins
  steps:
  - {for: 16, concurrently: true, do: POST <maps>, body: {metadata: {name: a}}, tally: {"201": 1, "409": 15}}

- name: a name can be used again
  steps:
  - {do: POST <maps>, body: {metadata: {name: a}}, as: first}
  - {do: DELETE <maps>/a}
  - do: POST <maps>
    body: {metadata: {name: a}}
    want: {metadata: {uid: {$not: <first.uid>}, resourceVersion: {$above: <first.rv>}}}

- name: generateName
  steps:
  - {do: POST <maps>, body: {metadata: {generateName: a-}}, as: first}
  - do: POST <maps>
    each:
    - body: {metadata: {generateName: a-}}
      want: {metadata: {generateName: a-, name: {$all: [a-..., {$length: 7}, {$not: <first.name>}]}}}
    - body: {metadata: {generateName: <b*100>}}
      want: {metadata: {name: {$all: [<b*58>..., {$length: 63}]}}}
    - body: {metadata: {generateName: a-, name: given}}
      want: {metadata: {name: given}}
    - body: {metadata: {generateName: Upper-}}
      invalid: [Invalid metadata.generateName, Invalid metadata.name]
  - {do: GET <maps>/<first.name>, want: {$is: <first>}}

- name: a dry run stores nothing
  steps:
  - {do: GET <core>/secrets?watch=true, open: w}
  - do: POST <core>/secrets?dryRun=All
    body: {metadata: {name: a}}
    want: {type: Opaque, metadata: {uid: ..., creationTimestamp: ..., resourceVersion: null}}
  - {do: GET <core>/secrets/a, fails: 404 NotFound}
  - {do: POST <core>/secrets, body: {metadata: {name: b}}}
  - {read: w, events: [ADDED b]}

- name: refuses bad options
  steps:
  - body: {metadata: {name: a}}
    want: {details: {group: meta.k8s.io, kind: CreateOptions}}
    each:
    - {do: POST <maps>?dryRun=Some, invalid: [NotSupported dryRun]}
    - {do: POST <maps>?dryRun=, invalid: [NotSupported dryRun]}
    - {do: POST <maps>?dryRun=true, invalid: [NotSupported dryRun]}
    - {do: POST <maps>?fieldValidation=strict, invalid: [NotSupported fieldValidation]}
    - {do: POST <maps>?fieldManager=<m*129>, invalid: [TooLong fieldManager]}
    - {do: "POST <maps>?fieldManager=a\u0007", invalid: [Invalid fieldManager]}
  - {do: GET <maps>/a, fails: 404 NotFound}

- name: keeps any text
  steps:
  - do: POST <maps>
    body: {metadata: {name: a}, data: {k: "é 世 \U0001F600 \" \\ \n \t \0 \u2028 <<b> &"}}
  - for: [json, yaml]
    do: GET <maps>/a
    accept: <it>
    want: {data: {k: "é 世 \U0001F600 \" \\ \n \t \0 \u2028 <<b> &"}}

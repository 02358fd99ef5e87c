# The rules for metadata, which all kinds share.
let:
  maps: <core>/configmaps
  owner: {apiVersion: v1, kind: ConfigMap, name: o, uid: u}
cases:
- name: names
  steps:
  - {for: [a, "0", a.b-c, <a*253>], do: POST <maps>?dryRun=All, body: {metadata: {name: <it>}}}
  - for: [A, a_b, -a, a-, a..b, a/b, ., .., a%b, a b, é, "a\n", <a*254>]
    do: POST <maps>
    body: {metadata: {name: <it>}}
    invalid: [Invalid metadata.name]
  - {for: [{}, {metadata: {}}, {metadata: {name: ""}}], do: POST <maps>, body: <it>, invalid: [Required metadata.name]}

- name: labels
  steps:
  - for: [{a: ""}, {A_b.c-1: A_b.c-1}, {example.com/a: v}, {<k*63>: <v*63>}]
    do: POST <maps>?dryRun=All
    body: {metadata: {name: a, labels: <it>}}
    want: {metadata: {labels: {$is: <it>}}}
  - for: [{"": v}, {a b: v}, {/a: v}, {a/: v}, {a/b/c: v}, {Example.com/a: v}, {<k*64>: v}, {k: <v*64>}, {k: a/b}, {k: -a}]
    do: POST <maps>
    body: {metadata: {name: a, labels: <it>}}
    invalid: [Invalid metadata.labels]

- name: annotations
  steps:
  - do: POST <maps>?dryRun=All
    each:
    - body: {metadata: {name: a, annotations: {Example.com/a: "any text\n"}}}
    - body: {metadata: {name: a, annotations: {k: <v*262143>}}}
    - {body: {metadata: {name: a, annotations: {k: <v*262144>}}}, invalid: [TooLong metadata.annotations]}
    - {body: {metadata: {name: a, annotations: {a b: v}}}, invalid: [Invalid metadata.annotations]}

- name: finalizers
  steps:
  - do: POST <maps>?dryRun=All
    each:
    - body: {metadata: {name: a, finalizers: [example.com/a, orphan]}}
    - {body: {metadata: {name: a, finalizers: [example.com/a b]}}, invalid: [Invalid metadata.finalizers]}
    - {body: {metadata: {name: a, finalizers: [unqualified]}}, invalid: ["Invalid metadata.finalizers[0]"]}
    - {body: {metadata: {name: a, finalizers: [orphan, foregroundDeletion]}}, invalid: [Invalid metadata.finalizers]}

- name: owner references
  steps:
  - do: POST <maps>?dryRun=All
    each:
    - {body: {metadata: {name: a, ownerReferences: [<owner>]}}, want: {metadata: {ownerReferences: [{$is: <owner>}]}}}
    - body: {metadata: {name: a, ownerReferences: [<owner>, <owner>]}}
      want: {metadata: {ownerReferences: [<owner>]}}
      warnings: [...ownerReferences contains duplicate entries...]
    - body: {metadata: {name: a, ownerReferences: [{}]}}
      invalid:
      - Required metadata.ownerReferences[0].apiVersion
      - Required metadata.ownerReferences[0].kind
      - Required metadata.ownerReferences[0].name
      - Required metadata.ownerReferences[0].uid
    - body: {metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: Event, name: o, uid: u}]}}
      invalid: ["Invalid metadata.ownerReferences[0]"]
    - body:
        metadata:
          name: a
          ownerReferences:
          - {apiVersion: v1, kind: ConfigMap, name: o, uid: u, controller: true}
          - {apiVersion: v1, kind: ConfigMap, name: p, uid: v, controller: true}
      invalid: [Invalid metadata.ownerReferences]

- name: one answer lists every bad field
  steps:
  - do: POST <maps>
    body: {metadata: {name: A, generation: -1, labels: {a b: v}}, data: {a b: v}}
    invalid: [Invalid metadata.name, Invalid metadata.generation, Invalid metadata.labels, "Invalid data[a b]"]
    message: 'ConfigMap "A" is invalid: [...metadata.name: Invalid value: "A": ...]'
    want: {details: {name: A, kind: ConfigMap, group: null, causes: {$each: {message: "Invalid value: ..."}}}}
  - do: POST /apis/coordination.k8s.io/v1/namespaces/<ns>/leases
    body: {metadata: {name: A}}
    invalid: [Invalid metadata.name]
    message: 'Lease.coordination.k8s.io "A" is invalid: metadata.name: Invalid value: "A": ...'
    want: {details: {name: A, kind: Lease, group: coordination.k8s.io}}

- name: the rules hold on update
  steps:
  - {do: POST <maps>, body: {metadata: {name: a}}}
  - do: PATCH <maps>/a
    each:
    - {body: {metadata: {labels: {a b: v}}}, invalid: [Invalid metadata.labels]}
    - {body: {metadata: {annotations: {a b: v}}}, invalid: [Invalid metadata.annotations]}
    - {body: {metadata: {finalizers: [example.com/a b]}}, invalid: [Invalid metadata.finalizers]}

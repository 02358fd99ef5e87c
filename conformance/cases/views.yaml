# Table and PartialObjectMetadata.
let:
  secrets: <core>/secrets
  partial: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1
  partialList: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1
setup:
- {do: POST <secrets>, body: {metadata: {name: a}, data: {k: dg==}}, as: a}
- {do: POST <secrets>, body: {metadata: {name: b}}, as: b}
cases:
- name: a table of a list
  steps:
  - do: GET <secrets>
    accept: application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json
    want:
      kind: Table
      apiVersion: meta.k8s.io/v1
      metadata: {resourceVersion: {$atLeast: <b.rv>}}
      columnDefinitions:
      - {name: Name, type: string, format: name, priority: 0}
      - {name: Type, type: string, format: "", priority: 0}
      - {name: Data, type: string}
      - {name: Age, type: string}
      rows:
      - cells: [a, Opaque, 1, ...s]
        object: {$is: {kind: PartialObjectMetadata, apiVersion: meta.k8s.io/v1, metadata: <a.metadata>}}
      - cells: [b, Opaque, 0, ...s]

- name: a table of one object, of none, and of a write
  steps:
  - accept: table
    each:
    - {do: GET <secrets>/a, want: {kind: Table, metadata: {resourceVersion: <a.rv>}, rows: [{cells: {$has: [a]}}]}}
    - {do: GET <secrets>?labelSelector=none, want: {kind: Table, columnDefinitions: {$length: 4}, rows: []}}
    - {do: GET <secrets>/none, fails: 404 NotFound}
    - {do: POST <secrets>, body: {metadata: {name: c}}, want: {kind: Table, rows: [{cells: {$has: [c]}}]}}
    - {do: DELETE <secrets>/b, want: {kind: Status, status: Success}}

- name: a table in other versions and encodings
  steps:
  - do: GET <secrets>/a
    each:
    - accept: application/json;as=Table;g=meta.k8s.io;v=v1beta1
      want: {kind: Table, apiVersion: meta.k8s.io/v1beta1, rows: [{object: {apiVersion: meta.k8s.io/v1beta1}}]}
    - {accept: application/yaml;as=Table;g=meta.k8s.io;v=v1, want: {kind: Table}, wantHeaders: {content-type: application/yaml}}
    - {accept: application/vnd.kubernetes.protobuf;as=Table;g=meta.k8s.io;v=v1, code: 406}

- name: a review has no table
  steps:
  - do: POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews
    body: {spec: {nonResourceAttributes: {path: /, verb: get}}}
    each:
    - {accept: table, fails: 406 NotAcceptable}
    - {accept: "application/json;as=Table;g=meta.k8s.io;v=v1,application/json", want: {kind: SelfSubjectAccessReview}}

- name: includeObject
  steps:
  - accept: table
    each:
    - {do: GET <secrets>/a?includeObject=Object, want: {rows: [{object: {$is: <a>}}]}}
    - {do: GET <secrets>?includeObject=Object, want: {rows: [{object: {$is: <a>}}, {object: {$is: <b>}}]}}
    - {do: GET <secrets>/a?includeObject=Metadata, want: {rows: [{object: {kind: PartialObjectMetadata, data: null}}]}}
    - {do: GET <secrets>/a?includeObject=None, want: {rows: [{object: {$is: null}}]}}
    - {do: GET <secrets>/a?includeObject=All, fails: 400 BadRequest}

- name: both page as a list does
  steps:
  - {do: GET <secrets>?limit=1, accept: table, want: {metadata: {remainingItemCount: 1}, rows: {$length: 1}}, as: first}
  - {do: GET <secrets>?continue=<first.continue>, accept: table, want: {rows: [{cells: {$has: [b]}}]}}
  - {do: GET <secrets>?limit=1, accept: <partialList>, names: [a], as: first}
  - {do: GET <secrets>?continue=<first.continue>, accept: <partialList>, names: [b]}

- name: a watch of tables names the columns once
  steps:
  - {do: GET <secrets>?watch=true&resourceVersion=<a.rv>, accept: table, open: w}
  - {do: DELETE <secrets>/a}
  - read: w
    events:
    - {type: ADDED, object: {kind: Table, metadata: {resourceVersion: <b.rv>}, columnDefinitions: {$length: 4}, rows: [{cells: {$has: [b]}}]}}
    - {type: DELETED, object: {kind: Table, columnDefinitions: {$is: null}, rows: [{cells: {$has: [a]}}]}}

- name: metadata only
  steps:
  - accept: <partial>
    each:
    - {do: GET <secrets>/a, want: {$is: {kind: PartialObjectMetadata, apiVersion: meta.k8s.io/v1, metadata: <a.metadata>}}}
    - {do: PATCH <secrets>/b, body: {metadata: {labels: {k: v}}}, want: {kind: PartialObjectMetadata, type: null}}
    - {do: GET <secrets>?watch=true&fieldSelector=metadata.name=a, events: [{object: {kind: PartialObjectMetadata, data: null}}]}
    - do: GET <secrets>
      accept: <partialList>
      want:
        kind: PartialObjectMetadataList
        apiVersion: meta.k8s.io/v1
        metadata: {resourceVersion: {$above: <b.rv>}}
        items: [{$is: {kind: PartialObjectMetadata, apiVersion: meta.k8s.io/v1, metadata: <a.metadata>}}, {}]
    - do: GET <secrets>
      accept: application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1
      want: {"1": {"1": meta.k8s.io/v1, "2": PartialObjectMetadataList}, "2": {"2": [{$only: {"1": {"1": a}}}, {}]}}

- name: the metadata view must fit the answer
  steps:
  - {do: GET <secrets>, accept: <partial>, fails: 406 NotAcceptable}
  - {do: GET <secrets>/a, accept: <partialList>, fails: 406 NotAcceptable}

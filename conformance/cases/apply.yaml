# Server-side apply, and managedFields on other writes.
let:
  map: <core>/configmaps/a
  mapType: {apiVersion: v1, kind: ConfigMap}
  deployment: /apis/apps/v1/namespaces/<ns>/deployments/a
  deploymentType: {apiVersion: apps/v1, kind: Deployment}
  workload:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: a}
    spec:
      replicas: 0
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "example.com/app:1", args: [one]}]}}
setup:
- do: PATCH <map>?fieldManager=one
  type: apply
  from: <mapType>
  body: {metadata: {name: a}, data: {a: "1", b: "1"}}
  code: 201
  as: a
cases:
- name: creates the object and records its manager
  steps:
  - do: GET <map>
    want:
      metadata:
        managedFields:
        - $only:
            {manager: one, operation: Apply, apiVersion: v1, time: ...Z, fieldsType: FieldsV1,
             fieldsV1: {$is: {"f:data": {"f:a": {}, "f:b": {}}}}}

- name: the same intent again changes nothing
  steps:
  - do: PATCH <map>?fieldManager=one
    type: apply
    text: "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: '1'\n  b: '1'\n"
    want: {$is: <a>}

- name: a field that is left out is removed
  steps:
  - {do: PATCH <map>?fieldManager=one, type: apply, from: <mapType>, body: {data: {a: "2"}}, want: {data: {$is: {a: "2"}}}}
  - {do: PATCH <map>?fieldManager=one, type: apply, body: <mapType>, want: {data: null, metadata: {managedFields: null}}}

- name: a conflict names its fields and their manager
  steps:
  - do: PATCH <map>?fieldManager=two
    type: apply
    from: <mapType>
    fails: 409 Conflict
    each:
    - body: {data: {a: "2", c: "2"}}
      message: 'Apply failed with 1 conflict: conflict with "one": .data.a'
      want: {details: {causes: [{$is: {reason: FieldManagerConflict, message: conflict with "one", field: .data.a}}]}}
    - body: {data: {a: "2", b: "2"}}
      message: "Apply failed with 2 conflicts: conflicts with \"one\":\n- .data.a\n- .data.b"
  - {do: GET <map>, want: {$is: <a>}}

- name: force takes a field over
  steps:
  - do: PATCH <map>?fieldManager=two&force=true
    type: apply
    from: <mapType>
    body: {data: {a: "2"}}
    want:
      data: {a: "2", b: "1"}
      metadata:
        managedFields:
        - {manager: one, fieldsV1: {$is: {"f:data": {"f:b": {}}}}}
        - {manager: two, fieldsV1: {$is: {"f:data": {"f:a": {}}}}}

- name: a shared field stays until its last manager lets go
  steps:
  - {do: PATCH <map>?fieldManager=two, type: apply, from: <mapType>, body: {data: {a: "1"}}}
  - {do: PATCH <map>?fieldManager=one, type: apply, from: <mapType>, body: {data: {a: "2"}}, fails: 409 Conflict}
  - {do: PATCH <map>?fieldManager=one, type: apply, body: <mapType>, want: {data: {$is: {a: "1"}}}}
  - {do: PATCH <map>?fieldManager=two, type: apply, body: <mapType>, want: {data: null}}

- name: an update takes fields without asking
  steps:
  - do: PATCH <map>
    headers: {user-agent: editor/v1.2 (linux)}
    body: {metadata: {labels: {k: v}}, data: {a: "2", b: "1"}}
    want:
      metadata:
        managedFields:
        - {manager: one, fieldsV1: {$is: {"f:data": {"f:b": {}}}}}
        - manager: editor
          operation: Update
          fieldsV1: {$is: {"f:data": {"f:a": {}}, "f:metadata": {"f:labels": {.: {}, "f:k": {}}}}}
  - do: PATCH <map>?fieldManager=one
    type: apply
    from: <mapType>
    body: {data: {a: "1"}}
    fails: 409 Conflict
    message: 'Apply failed with 1 conflict: conflict with "editor" using v1: .data.a'

- name: a create owns its defaults
  steps:
  - do: POST <core>/secrets?fieldManager=maker
    body: {metadata: {name: a}, stringData: {k: v}}
    want: {metadata: {managedFields: [{manager: maker, fieldsV1: {$is: {"f:data": {.: {}, "f:k": {}}, "f:type": {}}}}]}}

- name: managedFields are cleared by one empty entry only
  steps:
  - {do: PATCH <map>, body: {metadata: {managedFields: null}}, want: {$is: <a>}}
  - {do: PATCH <map>, body: {metadata: {managedFields: [{manager: broken, operation: Unheard}]}}, want: {$is: <a>}}
  - {do: PATCH <map>, body: {metadata: {managedFields: [{}]}}, want: {metadata: {managedFields: null}}}
  - {do: PATCH <map>, body: {data: {c: "1"}}, want: {metadata: {managedFields: null}}}
  - do: PATCH <map>?fieldManager=one
    type: apply
    from: <mapType>
    body: {data: {a: "2"}}
    fails: 409 Conflict
    message: ...conflict with "before-first-apply"...

- name: refuses what is no intent for this object
  steps:
  - do: PATCH <map>?fieldManager=one
    type: apply
    from: <mapType>
    each:
    - {do: PATCH <map>, invalid: [Required fieldManager]}
    - {body: {kind: null}, fails: 400 BadRequest}
    - {body: {apiVersion: v2}, fails: 400 BadRequest}
    - {body: {metadata: {name: b}}, fails: 400 BadRequest}
    - {body: {metadata: {managedFields: [{manager: m}]}}, fails: 400 BadRequest}
    - {body: {metadata: {resourceVersion: "1"}}, fails: 409 Conflict}
    - {body: {data: {a b: v}}, invalid: ["Invalid data[a b]"]}
    - {do: PATCH <core>/configmaps/b?fieldManager=one, body: {metadata: {uid: gone}}, fails: 409 Conflict}
    - {do: PATCH <core>/configmaps/b?fieldManager=one, fails: 400 BadRequest}
    - {text: "a: b: c", fails: 400 BadRequest}
  - {do: GET <map>, want: {$is: <a>}}

- name: refuses what does not fit the schema
  beyond: it answers 500
  steps:
  - for: [{unheard: 1}, {data: {a: 1}}, {metadata: {ownerReferences: [{uid: u}, {uid: u}]}}]
    do: PATCH <map>?fieldManager=one
    type: apply
    from: <mapType>
    body: <it>
    fails: 400 BadRequest

- name: a dry run stores nothing
  steps:
  - {do: PATCH <map>?fieldManager=one&dryRun=All, type: apply, body: <mapType>, want: {data: null}}
  - {do: PATCH <core>/configmaps/b?fieldManager=one&dryRun=All, type: apply, from: <mapType>, body: {metadata: {name: b}}, code: 201}
  - {do: GET <map>, want: {$is: <a>}}
  - {do: GET <core>/configmaps/b, fails: 404 NotFound}

- name: concurrent applies all land
  steps:
  - {for: 16, concurrently: true, do: PATCH <map>?fieldManager=m<it>, type: apply, from: <mapType>, body: {data: {k<it>: v}}}
  - {do: GET <map>, want: {data: {$length: 18}, metadata: {managedFields: {$length: 17}}}}

- name: a set is owned item by item
  steps:
  - for: [two, three]
    do: PATCH <map>?fieldManager=<it>
    type: apply
    from: <mapType>
    body: {metadata: {finalizers: [example.com/<it>]}}
  - do: PATCH <map>?fieldManager=two
    type: apply
    body: <mapType>
    want:
      metadata:
        finalizers: [example.com/three]
        managedFields: [{manager: one}, {fieldsV1: {$is: {"f:metadata": {"f:finalizers": {'v:"example.com/three"': {}}}}}}]

- name: keyed lists merge and atomic values do not
  steps:
  - {do: PATCH <deployment>?fieldManager=one, type: apply, body: <workload>, code: 201}
  - do: PATCH <deployment>?fieldManager=two
    type: apply
    from: <deploymentType>
    each:
    - body: {spec: {template: {spec: {containers: [{name: main, args: [two]}]}}}}
      fails: 409 Conflict
      want: {details: {causes: [{field: '.spec.template.spec.containers[name="main"].args'}]}}
    - body: {spec: {selector: {matchLabels: {other: b}}}}
      fails: 409 Conflict
      want: {details: {causes: [{field: .spec.selector}]}}
    - body: {spec: {template: {spec: {containers: [{name: side, image: "example.com/side:1", ports: [{containerPort: 80}]}]}}}}
      want:
        spec: {template: {spec: {containers: [{name: main}, {name: side, ports: [{protocol: TCP}]}]}}}
        metadata:
          managedFields:
            $has:
            - manager: two
              fieldsV1:
                f:spec:
                  f:template:
                    f:spec:
                      f:containers:
                        $is:
                          k:{"name":"side"}:
                            .: {}
                            f:name: {}
                            f:image: {}
                            f:ports: {'k:{"containerPort":80,"protocol":"TCP"}': {.: {}, "f:containerPort": {}}}
  - do: PATCH <deployment>?fieldManager=two
    type: apply
    body: <deploymentType>
    want: {spec: {template: {spec: {containers: [{name: main}]}}}}

- name: a field that is let go returns to its default
  steps:
  - {do: PATCH <deployment>?fieldManager=one, type: apply, from: <workload>, body: {spec: {revisionHistoryLimit: 2}}, code: 201}
  - {do: PATCH <deployment>?fieldManager=one, type: apply, body: <workload>, want: {spec: {revisionHistoryLimit: 10}}}

- name: status is owned through its subresource
  steps:
  - do: PATCH /api/v1/nodes/<ns>/status?fieldManager=one
    type: apply
    body: {apiVersion: v1, kind: Node}
    fails: 404 NotFound
  - do: PATCH <deployment>?fieldManager=one
    type: apply
    from: <workload>
    body: {status: {collisionCount: 1}}
    code: 201
    want: {status: {collisionCount: null}, metadata: {managedFields: [{fieldsV1: {"f:status": null}}]}}
  - do: PATCH <deployment>/status?fieldManager=one
    type: apply
    from: <deploymentType>
    body: {spec: {minReadySeconds: 5}, status: {collisionCount: 2}}
    want:
      spec: {minReadySeconds: null}
      status: {collisionCount: 2}
      metadata:
        managedFields:
          $has:
          - {manager: one, subresource: null}
          - {manager: one, subresource: status, fieldsV1: {$is: {"f:status": {"f:collisionCount": {}}}}}

- name: replicas are owned through scale
  steps:
  - {do: PATCH <deployment>?fieldManager=one, type: apply, from: <workload>, body: {spec: {paused: true}}, code: 201}
  - type: apply
    body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 2}}
    each:
    - {do: PATCH <deployment>/scale?fieldManager=scaler, fails: 409 Conflict}
    - {do: PATCH <deployment>/scale?fieldManager=scaler&force=true, want: {kind: Scale, spec: {replicas: 2}}}
  - do: GET <deployment>
    want:
      metadata:
        managedFields:
          $has:
          - {manager: one, fieldsV1: {"f:spec": {"f:replicas": null, "f:selector": {}}}}
          - {manager: scaler, apiVersion: apps/v1, subresource: scale, fieldsV1: {$is: {"f:spec": {"f:replicas": {}}}}}
  - do: PATCH <deployment>?fieldManager=one
    type: apply
    body: <workload>
    fails: 409 Conflict
    message: ...conflict with "scaler" with subresource "scale"...

- name: kubectl upgrades from client-side apply
  steps:
  - do: POST <core>/configmaps?fieldManager=kubectl-client-side-apply
    body:
      metadata:
        name: b
        annotations:
          kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"},"data":{"k":"1"}}'
      data: {k: "1"}
  - type: apply
    from: <mapType>
    body: {metadata: {name: b}, data: {k: "2"}}
    each:
    - {do: PATCH <core>/configmaps/b?fieldManager=other, fails: 409 Conflict}
    - do: PATCH <core>/configmaps/b?fieldManager=kubectl
      want: {data: {k: "2"}, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '...{"k":"2"}...'}}}

- name: an exported object that is being deleted is made without the marks of that
  steps:
  - do: PATCH <core>/configmaps/b?fieldManager=one
    type: apply
    from: <mapType>
    body: {metadata: {name: b, deletionTimestamp: "2001-01-01T00:00:00Z", deletionGracePeriodSeconds: 0, finalizers: [example.com/hold]}}
    each: [{code: 201, want: {metadata: {deletionTimestamp: null, deletionGracePeriodSeconds: null}}}, {fails: 422 Invalid}]
  - {do: PATCH <core>/configmaps/b, body: {metadata: {finalizers: null}}}
  - {do: GET <core>/configmaps/b}

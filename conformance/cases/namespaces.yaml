# Namespace, and what it means for the objects in it.
let: {all: /api/v1/namespaces}
cases:
- name: defaults
  steps:
  - do: POST <all>
    body: {metadata: {name: <ns>-b, labels: {kubernetes.io/metadata.name: wrong}}, status: {phase: Terminating}}
    want:
      metadata: {labels: {$is: {kubernetes.io/metadata.name: <ns>-b}}}
      spec: {$is: {finalizers: [kubernetes]}}
      status: {$is: {phase: Active}}
  - do: POST <all>?dryRun=All
    body: {metadata: {generateName: <ns>-}, spec: {finalizers: [example.com/mine]}}
    want: {metadata: {labels: {kubernetes.io/metadata.name: <ns>-...}}, spec: {finalizers: [example.com/mine, kubernetes]}}
  - {do: PATCH <core>, body: {metadata: {labels: null}}, want: {metadata: {labels: {kubernetes.io/metadata.name: <ns>}}}}

- name: validation
  steps:
  - do: POST <all>?dryRun=All
    each:
    - {body: {metadata: {name: a.b}}, invalid: [Invalid metadata.name]}
    - {body: {metadata: {name: <a*64>}}, invalid: [Invalid metadata.name, Invalid metadata.labels]}
    - {body: {metadata: {name: <ns>-b}, spec: {finalizers: [unqualified]}}, invalid: [Invalid spec.finalizers]}

- name: the system namespaces exist
  steps:
  - {for: [default, kube-system, kube-public, kube-node-lease], do: GET <all>/<it>, want: {status: {phase: Active}}}

- name: system namespaces cannot be deleted
  steps:
  - for: [default, kube-system, kube-public]
    do: DELETE <all>/<it>?dryRun=All
    fails: 403 Forbidden
    message: 'namespaces "<it>" is forbidden: this namespace may not be deleted'

- name: each part is written through its own path
  steps:
  - {do: PATCH <core>, body: {spec: {finalizers: null}, status: {phase: Terminating}}, want: {spec: {finalizers: [kubernetes]}, status: {phase: Active}}}
  - do: PATCH <core>/status
    body: {spec: {finalizers: null}, status: {conditions: [{type: Mine, status: "True"}]}}
    want: {spec: {finalizers: [kubernetes]}, status: {conditions: [{type: Mine}]}}
    as: current
  - {do: GET <core>/status, want: {$is: <current>}}
  - {do: PATCH <core>/status, body: {status: {phase: Terminating}}, invalid: [Invalid status.Phase]}
  - do: PUT <core>/finalize
    from: <current>
    body: {spec: {finalizers: [kubernetes, example.com/mine]}, status: {conditions: null}}
    want: {spec: {finalizers: [kubernetes, example.com/mine]}, status: {conditions: [{type: Mine}]}}
  - {do: GET <core>/finalize, fails: 405 MethodNotAllowed}

- name: nothing is created in a missing namespace
  steps:
  - for: ["", "?dryRun=All"]
    do: POST <core>-none/configmaps<it>
    body: {metadata: {name: a}}
    fails: 404 NotFound
    message: namespaces "<ns>-none" not found
    want: {details: {name: <ns>-none, kind: namespaces}}
  - {do: PUT /apis/coordination.k8s.io/v1/namespaces/<ns>-none/leases/a, body: {metadata: {name: a}}, fails: 404 NotFound}
  - do: PATCH <core>-none/configmaps/a?fieldManager=m
    type: apply
    body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    fails: 404 NotFound

- name: a terminating namespace takes no new objects
  steps:
  - {do: POST <core>/configmaps, body: {metadata: {name: held, finalizers: [example.com/hold]}}}
  - {do: DELETE <core>?dryRun=All, want: {status: {phase: Terminating}}}
  - {do: DELETE <core>, body: {preconditions: {uid: other}}, fails: 409 Conflict}
  - {do: GET <core>, want: {status: {phase: Active}}}
  - {do: DELETE <core>, want: {kind: Namespace, metadata: {deletionTimestamp: ...}, status: {phase: Terminating}}}
  - {do: DELETE <core>, want: {status: {phase: Terminating}}}
  - do: POST <core>/configmaps?dryRun=All
    body: {metadata: {name: a}}
    eventually: true
    fails: 403 Forbidden
    message: 'configmaps "a" is forbidden: unable to create new content in namespace <ns> because it is being terminated'
    want: {details: {causes: [{reason: NamespaceTerminating, field: metadata.namespace}]}}
  - {do: PATCH <core>/configmaps/held, body: {data: {k: v}}}
  - {do: GET <all>?fieldSelector=status.phase=Terminating&labelSelector=kubernetes.io/metadata.name=<ns>, names: [<ns>]}

- name: it goes when its finalizers do
  steps:
  - {do: POST <all>, body: {metadata: {name: <ns>-b}, spec: {finalizers: [example.com/mine]}}}
  - {do: DELETE <core>-b}
  - {do: PATCH <core>-b, body: {metadata: {labels: {k: v}}}}
  - {do: GET <core>-b}
  - {do: PUT <core>-b/finalize, body: {metadata: {name: <ns>-b}}}
  - {do: GET <core>-b, fails: 404 NotFound}

- name: columns
  steps:
  - do: GET <core>
    accept: table
    want: {columnDefinitions: [{name: Name}, {name: Status}, {name: Age}], rows: [{cells: [<ns>, Active, ...s]}]}

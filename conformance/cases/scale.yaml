# The scale subresource. The templates name a scheduler that does not exist, so no pod ever runs.
let:
  apps: /apis/apps/v1/namespaces/<ns>
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {schedulerName: none, containers: [{name: c, image: "example.com/app:1"}]}}
cases:
- name: reads and writes replicas
  variants:
    Deployment: {path: <apps>/deployments}
    ReplicaSet: {path: <apps>/replicasets}
    StatefulSet: {path: <apps>/statefulsets}
    ReplicationController: {path: <core>/replicationcontrollers, selector: {app: a}}
  steps:
  - {do: POST <path>, body: {metadata: {name: a, labels: {k: v}}, spec: {selector: <selector>, template: <template>}}, as: a}
  - do: GET <path>/a/scale
    want:
      kind: Scale
      apiVersion: autoscaling/v1
      metadata: {$only: {name: a, namespace: <ns>, uid: <a.uid>, resourceVersion: ..., creationTimestamp: ...}}
      spec: {replicas: 1}
      status: {replicas: {$atLeast: 0}, selector: app=a}
  - {do: PUT <path>/a/scale, body: {metadata: {name: a}, spec: {replicas: 2}}, want: {kind: Scale, spec: {replicas: 2}}}
  - {do: PATCH <path>/a/scale?dryRun=All, body: {spec: {replicas: 5}}, want: {spec: {replicas: 5}}}
  - {do: GET <path>/a, want: {metadata: {generation: 2, labels: {k: v}}, spec: {replicas: 2}}}
  - do: PATCH <path>/a/scale
    each:
    - {body: {spec: {replicas: -1}}, invalid: [Invalid spec.replicas], want: {details: {group: autoscaling, kind: Scale}}}
    - {body: {metadata: {resourceVersion: <a.rv>}, spec: {replicas: 3}}, fails: 409 Conflict}
    - {do: PUT <path>/a/scale, body: {metadata: {name: a, uid: other}}, fails: 409 Conflict}
    - {do: PUT <path>/a/scale, body: {metadata: {name: b}}, fails: 400 BadRequest}
    - {do: PUT <path>/b/scale, body: {metadata: {name: b}}, fails: 404 NotFound}
    - {do: GET <path>/b/scale, fails: 404 NotFound}
    - {type: json-patch, body: [{op: replace, path: /spec/replicas, value: 1}], want: {spec: {replicas: 1}}}
    - {type: strategic, body: {spec: {replicas: 0}}, want: {spec: {$is: {}}}}
  - {do: GET <path>/a, want: {spec: {replicas: 0}}}

- name: spells out the selector, in any encoding
  steps:
  - do: POST <apps>/deployments
    body:
      metadata: {name: a}
      spec:
        replicas: 0
        template: <template>
        selector: {matchExpressions: [{key: tier, operator: DoesNotExist}, {key: app, operator: In, values: [b, a]}]}
  - {do: GET <apps>/deployments/a/scale, want: {status: {selector: "app in (a,b),!tier"}}}
  - do: PUT <apps>/deployments/a/scale
    protobuf: {"1": {"1": autoscaling/v1, "2": Scale}, "2": {"1": {"1": a}, "2": {"1": 1}}}
    accept: protobuf
    want: {"1": {"1": autoscaling/v1, "2": Scale}, "2": {"2": {"1": 1}}}
  - do: GET <apps>/deployments/a/scale
    accept: table
    want: {columnDefinitions: [{name: Name}, {name: Desired}, {name: Available}, {name: Age}]}

# What a pod's node decides: its topology labels, and which resizes can work. The reference reads Nodes from a cache.
let:
  pods: <core>/pods
  node: /api/v1/nodes/<ns>
  topology: {topology.kubernetes.io/zone: z, topology.kubernetes.io/region: r}
  container: {name: c, image: i, resources: {requests: {cpu: 100m, memory: 64Mi}}}
  pod:
    metadata: {name: a, labels: {topology.kubernetes.io/zone: own}}
    spec: {serviceAccountName: runner, schedulerName: none, containers: [<container>]}
  bound: {spec: {nodeName: <ns>}}
  binding: {metadata: {name: a, labels: {given: a}}, target: {kind: Node, name: <ns>}}
  more: {spec: {containers: [{name: c, resources: {requests: {cpu: 200m}}}]}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
- do: POST /api/v1/nodes
  body:
    metadata: {name: <ns>, labels: {topology.kubernetes.io/zone: z, topology.kubernetes.io/region: r, topology.kubernetes.io/rack: x}}
    status: {allocatable: {cpu: "1", memory: 1Gi}}
cases:
- name: a pod takes the zone and the region of its node
  since: "1.35"
  steps:
  - {do: POST <pods>?dryRun=All, from: <pod>, body: <bound>, want: {metadata: {labels: {$only: <topology>}}}, eventually: true}
  - {do: POST <pods>?dryRun=All, from: <pod>, body: {spec: {nodeName: <ns>-none}}, want: {metadata: {labels: {$length: 1}}}}
  - {for: [a, b, c], do: POST <pods>, from: <pod>, body: {metadata: {name: <it>}}}
  - {do: PATCH <pods>/a/status, body: {status: {nominatedNodeName: other}}}
  - {do: POST <pods>/a/binding, body: <binding>}
  - {do: GET <pods>/a, want: {metadata: {labels: {$all: [<topology>, {given: a}]}}, status: {nominatedNodeName: null}}}
  - {do: POST <pods>/b/binding, from: <binding>, body: {metadata: {name: b}, target: {kind: null}}}
  - {do: POST <core>/bindings, from: <binding>, body: {metadata: {name: c}}}
  - {for: [b, c], do: GET <pods>/<it>, want: {metadata: {labels: {$only: {given: a, topology.kubernetes.io/zone: own}}}}}

- name: a binding leaves labels and the nomination alone
  until: "1.34"
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: PATCH <pods>/a/status, body: {status: {nominatedNodeName: other}}}
  - {do: POST <pods>/a/binding, body: <binding>}
  - {do: GET <pods>/a, want: {metadata: {labels: {$only: {topology.kubernetes.io/zone: own}}}, status: {nominatedNodeName: other}}}

- name: a binding gives only the annotations that an update could
  steps:
  - {do: POST <pods>, body: <pod>}
  - do: POST <pods>/a/binding
    from: <binding>
    each:
    - body: {metadata: {annotations: {kubernetes.io/config.mirror: a}}}
      invalid: ["Forbidden metadata.annotations[kubernetes.io/config.mirror]"]
    - body: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: a}}}
      invalid: ["Invalid metadata.annotations[controller.kubernetes.io/pod-deletion-cost]"]
    - body: {metadata: {annotations: {pod.beta.kubernetes.io/init-containers: a, kept: a}}}
  - {do: GET <pods>/a, want: {metadata: {annotations: {$only: {kept: a}}}}}

- name: a binding with a bad node name or label is invalid
  beyond: the reference answers 500
  steps:
  - {do: POST <pods>, body: <pod>}
  - do: POST <pods>/a/binding
    from: <binding>
    body: {metadata: {labels: {"a b": c}, annotations: {"a b": c}}, target: {name: A_}}
    invalid: [Invalid target.name, Invalid metadata.labels, Invalid metadata.annotations]

- name: a resize must fit a Linux node
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>}
  - {do: POST <pods>, from: <pod>, body: {metadata: {name: lost}, spec: {nodeName: <ns>-none}}}
  - {do: PATCH <pods>/a/resize, type: strategic, body: {spec: {containers: [{name: c, resources: {requests: {cpu: "1"}}}]}}, eventually: true}
  - do: PATCH <pods>/a/resize
    type: strategic
    body: {spec: {containers: [{name: c, resources: {requests: {cpu: 1001m, memory: 2Gi}}}]}}
    fails: 403 Forbidden
    want: {details: {causes: [{$only: {reason: NodeCapacity}}]}}
    message: >-
      pods "a" is forbidden: node didn't have enough allocatable resources: cpu, requested: 1001, allocatable: 1000;
      memory, requested: 2147483648, allocatable: 1073741824
  - {do: PATCH <pods>/lost/resize, body: {}}
  - {do: PATCH <pods>/lost/resize, type: strategic, body: <more>, fails: 403 Forbidden, message: '...: node "<ns>-none" not found'}
  - {do: PATCH <node>, body: {metadata: {labels: {kubernetes.io/os: windows}}}}
  - do: PATCH <pods>/a/resize?dryRun=All
    type: strategic
    body: <more>
    eventually: true
    fails: 403 Forbidden
    want: {details: {causes: [{reason: UnsupportedPlatform}]}}
    message: '...: pod resize is only supported on linux nodes, node "<ns>" is "windows"'

- name: a resize needs the features that the node declares
  since: "1.36"
  steps:
  - do: POST <pods>
    from: <pod>
    body: {spec: {nodeName: <ns>, resources: {requests: {cpu: 500m}}, initContainers: [{name: i, image: i, resources: {requests: {cpu: 100m}}}]}}
  - {do: PATCH <pods>/a/resize, type: strategic, body: <more>, eventually: true}
  - do: PATCH <pods>/a/resize
    type: strategic
    body: &both {spec: {resources: {requests: {cpu: 600m}}, initContainers: [{name: i, resources: {requests: {cpu: 200m}}}]}}
    fails: 403 Forbidden
    message: >-
      pods "a" is forbidden: pod update requires features InPlacePodLevelResourcesVerticalScaling,
      InPlacePodVerticalScalingInitContainers which are not available on node "<ns>"
  - do: PATCH <node>/status
    body: {status: {declaredFeatures: [InPlacePodLevelResourcesVerticalScaling, InPlacePodVerticalScalingInitContainers]}}
  - {do: PATCH <pods>/a/resize, type: strategic, body: *both, eventually: true}

- name: a budget that allows nothing says why
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>}
  - {do: PATCH <pods>/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}}
  - {do: POST /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets, body: {metadata: {name: b}, spec: {selector: {}}}}
  - do: PATCH /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets/b/status
    body:
      status:
        {observedGeneration: 1, currentHealthy: 2, desiredHealthy: 1}
  - do: POST <pods>/a/eviction
    body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}
    fails: 429 TooManyRequests
    want: {details: {causes: [{message: "The disruption budget b does not allow evicting pods currently"}]}}
  - do: PATCH /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets/b/status
    body:
      status:
        conditions: [{type: DisruptionAllowed, status: "False", reason: Other, message: why, lastTransitionTime: "2026-01-01T00:00:00Z"}]
  - do: POST <pods>/a/eviction
    body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}
    fails: 429 TooManyRequests
    want: {details: {causes: [{message: "The disruption budget b does not allow evicting pods currently (Other): why"}]}}
  - do: PATCH /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets/b/status
    body:
      status:
        conditions: [{type: DisruptionAllowed, status: "False", reason: SyncFailed, message: why, lastTransitionTime: "2026-01-01T00:00:00Z"}]
  - do: POST <pods>/a/eviction
    body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}
    fails: 429 TooManyRequests
    want: {details: {causes: [{message: "The disruption budget b does not allow evicting pods currently because it failed sync: why"}]}}

# Pods over their life. They name a scheduler or a node that does not exist, so none ever runs.
let:
  pods: <core>/pods
  budgets: /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets
  resources: {requests: {cpu: 100m, memory: 64Mi}}
  pod:
    metadata: {name: a, labels: {app: a}}
    spec:
      serviceAccountName: runner
      automountServiceAccountToken: false
      schedulerName: none
      containers: [{name: c, image: "example.com/app:1", resources: <resources>}]
  bound: {spec: {nodeName: <ns>}}
  eviction: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}
  binding: {metadata: {name: a}, target: {kind: Node, name: <ns>}}
  running: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
cases:
- name: start pending
  steps:
  - do: POST <pods>
    from: <pod>
    body: <running>
    want: {metadata: {generation: 1}, status: {$is: {phase: Pending, qosClass: Burstable}}}

- name: little of the spec can change
  steps:
  - {do: POST <pods>, body: <pod>}
  - do: PATCH <pods>/a
    type: strategic
    each:
    - {body: {spec: {containers: [{name: c, image: "example.com/app:2"}]}}, want: {metadata: {generation: 2}}}
    - body: {spec: {activeDeadlineSeconds: 100}}
    - {body: {spec: {activeDeadlineSeconds: 200}}, invalid: [Invalid spec.activeDeadlineSeconds]}
    - {body: {spec: {restartPolicy: Never}}, invalid: [Forbidden spec]}
    - {body: <bound>, invalid: [Forbidden spec]}
    - {body: {spec: {containers: [{name: c, resources: {requests: {cpu: 200m}}}]}}, invalid: [Forbidden spec]}
    - {body: {spec: {containers: [{name: d, image: "example.com/app:1"}]}}, invalid: [Forbidden spec.containers]}

- name: status is written apart
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: PATCH <pods>/a, body: <running>, want: {status: {phase: Pending}}}
  - do: PATCH <pods>/a/status
    from: <running>
    body: {spec: {nodeName: other}, status: {podIP: 10.1.0.1}}
    want: {metadata: {generation: 1}, spec: {nodeName: null}, status: {phase: Running, podIPs: [{ip: 10.1.0.1}]}}
  - {do: "GET <pods>?fieldSelector=status.phase=Running,status.podIP=10.1.0.1,spec.nodeName=", names: [a]}

- name: an unbound pod is deleted at once
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: DELETE <pods>/a, want: {kind: Pod, metadata: {deletionGracePeriodSeconds: 0}}}
  - {do: GET <pods>/a, fails: 404 NotFound}

- name: a finished pod is deleted at once
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>}
  - {do: PATCH <pods>/a/status, body: {status: {phase: Succeeded}}}
  - {do: DELETE <pods>/a?gracePeriodSeconds=60}
  - {do: GET <pods>/a, fails: 404 NotFound}

- name: a bound pod gets a grace period that can only shrink
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>, as: a}
  - {do: GET <pods>?watch=true&resourceVersion=<a.rv>, open: w}
  - {do: DELETE <pods>/a, want: {metadata: {deletionGracePeriodSeconds: 30, deletionTimestamp: ..., generation: 2}}, as: dying}
  - {do: DELETE <pods>/a?gracePeriodSeconds=60, want: {$is: <dying>}}
  - do: DELETE <pods>/a?gracePeriodSeconds=20
    want: {metadata: {deletionGracePeriodSeconds: 20, deletionTimestamp: {$not: <dying.metadata.deletionTimestamp>}}}
  - {do: PATCH <pods>/a, body: {metadata: {labels: {k: v}}}}
  - {do: GET <pods>/a, accept: table, want: {rows: [{cells: {$has: [Terminating]}}]}}
  - {do: DELETE <pods>/a, body: {gracePeriodSeconds: 0, preconditions: {uid: <a.uid>}}, want: {kind: Pod}}
  - {do: GET <pods>/a, fails: 404 NotFound}
  - {read: w, events: [MODIFIED a, MODIFIED a, MODIFIED a, MODIFIED a, DELETED a]}

- name: a negative grace period is one second
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>}
  - {do: DELETE <pods>/a?gracePeriodSeconds=-5, want: {metadata: {deletionGracePeriodSeconds: 1}}}

- name: losing its finalizer does not cut the grace period short
  steps:
  - {do: POST <pods>, from: <pod>, body: {metadata: {finalizers: [example.com/hold]}, spec: {nodeName: <ns>}}}
  - {do: DELETE <pods>}
  - {do: PATCH <pods>/a, body: {metadata: {finalizers: null}}}
  - {do: GET <pods>/a, want: {metadata: {deletionGracePeriodSeconds: 30}}}

- name: binding sets the node once
  variants: {subresource: {path: <pods>/a/binding}, resource: {path: <core>/bindings}}
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: GET /api/v1/pods?watch=true&fieldSelector=spec.nodeName=<ns>, open: w}
  - {do: POST <path>?dryRun=All, body: <binding>}
  - do: POST <path>
    from: <binding>
    body: {metadata: {annotations: {k: v}}}
    want: {kind: Status, status: Success, code: 201}
  - do: GET <pods>/a
    want: {metadata: {annotations: {k: v}}, spec: {nodeName: <ns>}, status: {conditions: [{type: PodScheduled, status: "True"}]}}
  - {read: w, events: [ADDED a]}
  - {do: POST <path>, body: <binding>, fails: 409 Conflict, message: ...already assigned to node "<ns>"}

- name: binding is refused
  steps:
  - {do: POST <pods>/a/binding, body: <binding>, fails: 404 NotFound}
  - {do: POST <pods>, body: <pod>}
  - {do: POST <pods>, from: <pod>, body: {metadata: {name: gated}, spec: {schedulingGates: [{name: g}]}}}
  - do: POST <pods>/a/binding
    from: <binding>
    each:
    - {body: {metadata: {uid: other}}, fails: 409 Conflict}
    - {body: {metadata: {name: b}}, fails: 400 BadRequest}
    - {do: POST <pods>/gated/binding, body: {metadata: {name: gated}}, fails: 409 Conflict}
  - {do: GET <pods>?fieldSelector=spec.nodeName=, names: [a, gated]}

- name: eviction deletes gracefully and says why
  steps:
  - {do: POST <pods>/a/eviction, body: <eviction>, fails: 404 NotFound}
  - {do: POST <pods>, from: <pod>, body: <bound>, as: a}
  - do: POST <pods>/a/eviction
    from: <eviction>
    each:
    - do: POST <pods>/a/eviction?dryRun=All
    - body: {deleteOptions: {dryRun: [All]}}
    - {body: {metadata: {name: b}}, fails: 400 BadRequest}
  - {do: GET <pods>/a, want: {$is: <a>}}
  - {do: POST <pods>/a/eviction, from: <eviction>, body: {deleteOptions: {preconditions: {uid: other}}}, fails: 409 Conflict}
  - do: POST <pods>/a/eviction
    from: <eviction>
    body: {deleteOptions: {gracePeriodSeconds: 25}}
    want: {kind: Status, status: Success, code: 201}
  - do: GET <pods>/a
    want:
      metadata: {deletionGracePeriodSeconds: 25}
      status: {conditions: {$has: [{type: DisruptionTarget, status: "True", reason: EvictionByEvictionAPI}]}}

- name: a budget holds back running pods only
  steps:
  - {for: [a, pending], do: POST <pods>, from: <pod>, body: {metadata: {name: <it>}, spec: {nodeName: <ns>}}}
  - {do: PATCH <pods>/a/status, body: <running>}
  - {do: POST <budgets>, body: {metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}}
  - {do: PATCH <budgets>/b/status, body: {status: {observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2}}}
  - do: POST <pods>/a/eviction
    body: <eviction>
    fails: 429 TooManyRequests
    message: Cannot evict pod as it would violate the pod's disruption budget.
    want: {details: {causes: [{reason: DisruptionBudget}]}}
  - {do: POST <pods>/pending/eviction, from: <eviction>, body: {metadata: {name: pending}}}
  - {do: GET <pods>/a, want: {metadata: {deletionTimestamp: null}}}

- name: an eviction spends the budget
  steps:
  - {for: [a, b], do: POST <pods>, from: <pod>, body: {metadata: {name: <it>}, spec: {nodeName: <ns>}}}
  - {for: [a, b], do: PATCH <pods>/<it>/status, body: <running>}
  - {do: POST <budgets>, body: {metadata: {name: b}, spec: {minAvailable: 1, selector: {}}}}
  - do: PATCH <budgets>/b/status
    body: {status: {observedGeneration: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2, disruptionsAllowed: 1}}
  - for: [a, b]
    concurrently: true
    do: POST <pods>/<it>/eviction
    from: <eviction>
    body: {metadata: {name: <it>}}
    tally: {"201": 1, "429": 1}
  - {do: GET <budgets>/b, want: {status: {disruptionsAllowed: 0}}}

- name: a budget that is out of date or not the only one allows nothing
  steps:
  - {do: POST <pods>, from: <pod>, body: <bound>}
  - {do: PATCH <pods>/a/status, body: <running>}
  - {do: POST <budgets>, body: {metadata: {name: b}, spec: {selector: {}}}}
  - {do: PATCH <budgets>/b/status, body: {status: {disruptionsAllowed: 1}}}
  - {do: POST <pods>/a/eviction, body: <eviction>, fails: 429 TooManyRequests, want: {details: {retryAfterSeconds: 10}}}
  - {do: PATCH <budgets>/b/status, body: {status: {observedGeneration: 1}}}
  - {do: POST <pods>/a/eviction?dryRun=All, body: <eviction>}
  - {do: POST <budgets>, body: {metadata: {name: c}, spec: {selector: {}}}}
  - {do: POST <pods>/a/eviction, body: <eviction>, fails: "500"}
  - {do: PATCH <budgets>/c, type: merge, body: {spec: {selector: null}}}
  - {do: POST <pods>/a/eviction, from: <eviction>, body: {apiVersion: policy/v1beta1}}
  - do: GET <budgets>/b
    want: {status: {disruptionsAllowed: 0, conditions: [{type: DisruptionAllowed, status: "False", reason: InsufficientPods}]}}

- name: a pod that is not ready goes for free if the policy allows it
  steps:
  - {for: [a, b], do: POST <pods>, from: <pod>, body: {metadata: {name: <it>}, spec: {nodeName: <ns>}}}
  - {for: [a, b], do: PATCH <pods>/<it>/status, body: {status: {phase: Running}}}
  - {do: POST <budgets>, body: {metadata: {name: b}, spec: {selector: {}}}}
  - {do: PATCH <budgets>/b/status, body: {status: {observedGeneration: 1, desiredHealthy: 1}}}
  - {do: POST <pods>/a/eviction, body: <eviction>, fails: 429 TooManyRequests}
  - {do: PATCH <budgets>/b/status, body: {status: {currentHealthy: 1}}}
  - {do: POST <pods>/a/eviction, from: <eviction>, body: {deleteOptions: {preconditions: {uid: other}}}, fails: 429 TooManyRequests}
  - {do: POST <pods>/a/eviction, body: <eviction>}
  - {do: PATCH <budgets>/b/status, body: {status: {currentHealthy: 0}}}
  - {do: PATCH <budgets>/b, body: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}}
  - {do: POST <pods>/b/eviction, from: <eviction>, body: {metadata: {name: b}}}
  - {do: GET <budgets>/b, want: {status: {disruptedPods: null}}}

- name: the tolerations annotation is read without regard to case
  steps:
  - do: POST <pods>
    from: <pod>
    body: {metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"Key": "a", "OPERATOR": "Near"}]'}}}
    invalid: ["NotSupported metadata.annotations.scheduler.alpha.kubernetes.io/tolerations[0].operator"]

- name: ephemeral containers can only be added
  steps:
  - do: POST <pods>
    from: <pod>
    body: {spec: {ephemeralContainers: [{name: e, image: "example.com/debug:1"}]}}
    invalid: [Forbidden spec.ephemeralContainers]
  - {do: POST <pods>, body: <pod>}
  - do: PATCH <pods>/a/ephemeralcontainers
    type: strategic
    each:
    - body: {metadata: {labels: {k: v}}, spec: {hostname: h, ephemeralContainers: [{name: e, image: "example.com/debug:1"}]}}
      want:
        metadata: {generation: 2, labels: {k: null}}
        spec: {hostname: null, ephemeralContainers: [{name: e, imagePullPolicy: IfNotPresent}]}
    - {body: {spec: {ephemeralContainers: [{name: e, image: "example.com/debug:2"}]}}, invalid: [Forbidden spec.ephemeralContainers]}
    - {body: {spec: {ephemeralContainers: null}}, invalid: [Forbidden spec.ephemeralContainers]}
    - {do: PATCH <pods>/a, body: {spec: {ephemeralContainers: null}}, invalid: [Forbidden spec]}
  - {do: GET <pods>/a/ephemeralcontainers, want: {kind: Pod, spec: {ephemeralContainers: [{name: e}]}}}

- name: resize changes CPU and memory within the QoS class
  steps:
  - {do: POST <pods>, body: <pod>}
  - do: PATCH <pods>/a/resize
    type: strategic
    each:
    - body: {spec: {containers: [{name: c, image: "example.com/app:2", resources: {requests: {cpu: 200m}}}]}}
      want: {metadata: {generation: 2}, spec: {containers: [{image: "example.com/app:1", resources: {requests: {cpu: 200m}}}]}}
    - {body: {spec: {containers: [{name: c, resources: {limits: {cpu: 200m, memory: 64Mi}}}]}}, invalid: [Invalid spec]}
    - {body: {spec: {containers: [{name: c, resources: {requests: {ephemeral-storage: 1Gi}}}]}}, invalid: [Forbidden spec]}
    - body: {spec: {containers: [{name: c, resources: {requests: {cpu: null}}}]}}
      invalid: ["Forbidden spec.containers[0].resources.requests"]

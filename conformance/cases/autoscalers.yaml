# HorizontalPodAutoscaler: one stored object with the versions v1 and v2.
let:
  v1: /apis/autoscaling/v1/namespaces/<ns>/horizontalpodautoscalers
  v2: /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers
  base: {metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 3}}
  cpu: {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  memory: {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
cases:
- name: a v1 target is a v2 metric
  steps:
  - {do: GET <v2>?watch=true, open: w}
  - {do: POST <v1>, from: <base>, body: {spec: {targetCPUUtilizationPercentage: 60}}, want: {spec: {minReplicas: 1}}, as: a}
  - do: GET <v2>/a
    want: {apiVersion: autoscaling/v2, metadata: {uid: <a.uid>}, spec: {metrics: [<cpu>], targetCPUUtilizationPercentage: null}}
  - {read: w, events: [{type: ADDED, object: {apiVersion: autoscaling/v2, spec: {metrics: [<cpu>]}}}]}
  - {do: GET <v1>, want: {apiVersion: autoscaling/v1, items: [{spec: {targetCPUUtilizationPercentage: 60}}]}}

- name: the default target is 80 percent of CPU
  steps:
  - {do: POST <v2>, body: <base>, want: {spec: {metrics: [{resource: {name: cpu, target: {averageUtilization: 80}}}]}}}
  - {do: GET <v1>/a, want: {spec: {targetCPUUtilizationPercentage: 80}}}

- name: a write through v1 keeps what only v2 can say
  steps:
  - do: POST <v2>
    from: <base>
    body: {spec: {metrics: [<memory>, <cpu>], behavior: {scaleDown: {stabilizationWindowSeconds: 7}}}}
    as: created
  - do: GET <v1>/a
    want:
      metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: ...memory..., autoscaling.alpha.kubernetes.io/behavior: ...}}
      spec: {targetCPUUtilizationPercentage: 60, metrics: null}
    as: a
  - {do: PUT <v1>/a, from: <a>, body: {metadata: {resourceVersion: null}, spec: {maxReplicas: 4}}}
  - {do: PATCH <v1>/a, body: {spec: {minReplicas: 2}}}
  - do: GET <v2>/a
    want: {metadata: {annotations: null}, spec: {minReplicas: 2, maxReplicas: 4, metrics: [<memory>, <cpu>], behavior: {$is: <created.spec.behavior>}}}

- name: status through either version
  steps:
  - {do: POST <v2>, body: <base>}
  - do: PATCH <v1>/a/status
    body: {status: {currentReplicas: 1, desiredReplicas: 2, currentCPUUtilizationPercentage: 50}}
  - {do: GET <v2>/a/status, want: {status: {desiredReplicas: 2, currentMetrics: [{resource: {name: cpu, current: {averageUtilization: 50, averageValue: null}}}]}}}

- name: managers of different versions conflict
  steps:
  - do: PATCH <v2>/a?fieldManager=one
    type: apply
    from: <base>
    body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {metrics: [<cpu>]}}
    code: 201
  - do: PATCH <v1>/a?fieldManager=two
    type: apply
    body: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {targetCPUUtilizationPercentage: 10}}
    fails: 409 Conflict
    want: {details: {causes: [{field: .spec.metrics}]}}

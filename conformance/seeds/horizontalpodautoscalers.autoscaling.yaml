apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: plain}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
status:
  observedGeneration: 1
  lastScaleTime: "2025-01-01T00:00:00Z"
  currentReplicas: 2
  desiredReplicas: 3
  currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 90, averageValue: 450m}}}]
  conditions:
    - {type: AbleToScale, status: "True", reason: Ready, message: "2 < 3", lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: measured}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
        metric: {name: requests, selector: {matchLabels: {verb: GET}}}
        target: {type: Value, value: 2k}
    - type: External
      external:
        metric: {name: backlog, selector: {matchExpressions: [{key: queue, operator: In, values: [jobs]}]}}
        target: {type: AverageValue, averageValue: "30"}
    - {type: Pods, pods: {metric: {name: packets}, target: {type: AverageValue, averageValue: 1k}}}
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 500Mi}}}
    - type: ContainerResource
      containerResource: {name: cpu, container: db, target: {type: Utilization, averageUtilization: 60}}
status:
  desiredReplicas: 2
  currentMetrics:
    - type: Object
      object: {describedObject: {kind: Ingress, name: web}, metric: {name: requests}, current: {value: 1500}}
    - {type: External, external: {metric: {name: backlog}, current: {averageValue: "12"}}}
    - {type: Pods, pods: {metric: {name: packets}, current: {averageValue: "900"}}}
    - {type: Resource, resource: {name: memory, current: {averageValue: 400Mi}}}
    - {type: ContainerResource, containerResource: {name: cpu, container: db, current: {averageUtilization: 40}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: paced}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: web}
  maxReplicas: 10
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
  behavior:
    scaleUp: {selectPolicy: Min, tolerance: "0.05", policies: [{type: Percent, value: 50, periodSeconds: 60}]}
    scaleDown: {stabilizationWindowSeconds: 300, policies: [{type: Pods, value: 1, periodSeconds: 120}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: plain}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 5
  targetCPUUtilizationPercentage: 60
status:
  observedGeneration: 1
  lastScaleTime: "2025-01-01T00:00:00Z"
  currentReplicas: 2
  desiredReplicas: 3
  currentCPUUtilizationPercentage: 90
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: annotated
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: >-
      [{"type": "Pods", "pods": {"metricName": "packets", "targetAverageValue": "1000"}},
      {"type": "Object", "object": {"target": {"kind": "Service", "name": "web"}, "metricName": "hits",
      "targetValue": 9, "averageValue": 5, "selector": {"matchLabels": {"verb": "GET"}}}},
      {"type": "External", "external": {"metricName": "backlog", "targetValue": "30"}},
      {"type": "Resource", "resource": {"name": "memory", "targetAverageUtilization": 70}},
      {"type": "ContainerResource", "containerResource": {"name": "cpu", "container": "app", "targetAverageValue": 1}}]
    autoscaling.alpha.kubernetes.io/behavior: >-
      {"scaleDown": {"selectPolicy": "Min", "policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]}}
    autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": "True"}]'
    autoscaling.alpha.kubernetes.io/current-metrics: >-
      [{"type": "Pods", "pods": {"metricName": "packets", "currentAverageValue": "900"}}]
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
status: {currentReplicas: 1, desiredReplicas: 1}

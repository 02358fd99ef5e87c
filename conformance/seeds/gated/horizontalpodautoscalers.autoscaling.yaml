apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: to-zero}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 0
  maxReplicas: 5
  metrics:
  - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 10}}}
  behavior: {scaleUp: {tolerance: 50m}}

apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: at-least}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: web}}
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  observedGeneration: 1
  disruptionsAllowed: 1
  currentHealthy: 3
  desiredHealthy: 2
  expectedPods: 4
  disruptedPods: {web-1: "2025-01-01T00:00:00Z"}
  conditions:
    - {type: DisruptionAllowed, status: "True", reason: SufficientPods, message: enough, observedGeneration: 1, lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: at-most}
spec:
  maxUnavailable: 25%
  selector: {matchExpressions: [{key: tier, operator: In, values: [web]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: empty}

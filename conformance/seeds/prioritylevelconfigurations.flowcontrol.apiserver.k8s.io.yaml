apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: rejecting
spec:
  type: Limited
  limited:
    limitResponse: {type: Reject}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: queuing
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 1
    lendablePercent: 20
    borrowingLimitPercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 10}
status:
  conditions:
  - {type: Seen, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}

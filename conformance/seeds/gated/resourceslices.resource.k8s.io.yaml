apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: partitioned}
spec:
  driver: gpu.example.com
  pool: {name: rack, generation: 1, resourceSliceCount: 1}
  perDeviceNodeSelection: true
  devices:
  - name: half-0
    nodeName: node-1
    consumesCounters: [{counterSet: card, counters: {memory: {value: 8Gi}}}]
    taints: [{key: worn, value: "yes", effect: NoSchedule, timeAdded: "2025-01-01T00:00:00Z"}]
  - name: half-1
    nodeSelector:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
  - {name: whole, allNodes: true}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: shared}
spec:
  driver: gpu.example.com
  pool: {name: rack, generation: 1, resourceSliceCount: 1}
  nodeName: node-1
  devices:
  - name: gpu-0
    bindsToNode: true
    bindingConditions: [Attached]
    bindingFailureConditions: [Failed]
    allowMultipleAllocations: true
    capacity:
      memory: {value: 16Gi, requestPolicy: {default: 2Gi, validRange: {min: 1Gi, max: 8Gi, step: 1Gi}}}
      lanes: {value: 16, requestPolicy: {default: 4, validValues: [1, 4, 8]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: counters}
spec:
  driver: gpu.example.com
  pool: {name: rack, generation: 1, resourceSliceCount: 2}
  nodeName: node-1
  sharedCounters:
  - {name: card, counters: {memory: {value: 16Gi}}}

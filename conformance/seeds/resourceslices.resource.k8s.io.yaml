apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: local
spec:
  driver: gpu.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 1}
  nodeName: node-1
  devices:
  - name: gpu-0
    attributes:
      model: {string: a1}
      example.com/numa: {int: 0}
      fast: {bool: true}
      firmware: {version: 1.2.3-rc.1}
    capacity:
      memory: {value: 16Gi}
  - {name: gpu-1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: zonal
spec:
  driver: gpu.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 1}
  nodeSelector:
    nodeSelectorTerms:
    - matchExpressions:
      - key: zone
        operator: In
        values: [a]
      matchFields:
      - key: metadata.name
        operator: In
        values: [node-1]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gated
spec:
  driver: gpu.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 1}
  allNodes: true
  perDeviceNodeSelection: true
  sharedCounters:
  - name: card
    counters:
      memory: {value: 1Gi}
  devices:
  - name: gpu-0
    consumesCounters:
    - counterSet: card
      counters:
        memory: {value: 1Gi}
    nodeName: node-1
    nodeSelector:
      nodeSelectorTerms:
      - matchExpressions:
        - key: zone
          operator: In
          values: [a]
        matchFields:
        - key: metadata.name
          operator: In
          values: [node-1]
    allNodes: true
    taints:
    - {key: worn, value: 'yes', effect: NoSchedule, timeAdded: '2025-01-01T00:00:00Z'}
    bindsToNode: true
    bindingConditions: [Attached]
    bindingFailureConditions: [Failed]
    allowMultipleAllocations: true
    capacity:
      memory:
        value: 16Gi
        requestPolicy:
          default: 1Gi
          validValues: [1Gi]
          validRange: {min: 1Gi, max: 2Gi, step: 1Gi}

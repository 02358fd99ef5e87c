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
  name: counters
spec:
  driver: gpu.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 2}
  nodeName: node-1
  sharedCounters:
  - name: card
    counters:
      memory: {value: 16Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: partitioned
spec:
  driver: gpu.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 2}
  perDeviceNodeSelection: true
  partitionTypeAttribute: gpu.example.com/profile
  devices:
  - name: half-0
    nodeName: node-1
    consumesCounters:
    - counterSet: card
      counters:
        memory: {value: 8Gi}
      compatibilityGroups: [halves]
  - name: half-1
    nodeSelector:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
  - {name: whole, allNodes: true}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: shared
spec:
  driver: GPU.example.com
  pool: {name: rack/one, generation: 2, resourceSliceCount: 2}
  allNodes: true
  skipNodeOperations: ['*']
  devices:
  - name: gpu-0
    attributes:
      lanes: {int: 1, ints: [1], bools: [true], strings: [a], versions: [1.0.0]}
    taints:
    - {key: worn, value: 'yes', effect: NoSchedule, timeAdded: '2025-01-01T00:00:00Z'}
    bindsToNode: true
    bindingConditions: [Attached]
    bindingFailureConditions: [Failed]
    allowMultipleAllocations: true
    capacity:
      memory: {value: 16Gi, requestPolicy: {default: 2Gi, validRange: {min: 1Gi, max: 8Gi, step: 1Gi}}}
      cores: {value: 4, requestPolicy: {default: 500m, validRange: {min: 250m, step: 250m}}}
      links: {value: 16, requestPolicy: {default: 4, validValues: [1, 4, 8]}}
    nodeAllocatableResources:
      cpu: {mapping: {capacityKey: cores, capacityMultiplier: 1}, overhead: {perPod: 1, perContainer: 1}}

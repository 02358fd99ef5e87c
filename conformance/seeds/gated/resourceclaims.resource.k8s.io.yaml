apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: share}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu.example.com
        capacity: {requests: {memory: 1Gi}}
        tolerations: [{key: worn, operator: Exists}]
    constraints: [{distinctAttribute: example.com/socket}]
status:
  allocation:
    allocationTimestamp: "2025-01-01T00:00:00Z"
    devices:
      results:
      - request: gpu
        driver: gpu.example.com
        pool: rack
        device: gpu-0
        shareID: 0b5c2f3e-8d1a-4c6b-9e7f-1a2b3c4d5e6f
        consumedCapacity: {memory: 1Gi}
        bindingConditions: [Attached]
        bindingFailureConditions: [Failed]
  devices:
  - {driver: gpu.example.com, pool: rack, device: gpu-0, shareID: 0b5c2f3e-8d1a-4c6b-9e7f-1a2b3c4d5e6f}

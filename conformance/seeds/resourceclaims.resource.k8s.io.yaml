apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: plain
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu.example.com}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: gpu.example.com, pool: rack/one, device: gpu-0}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: alternatives
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - name: large
        deviceClassName: gpu.example.com
        selectors:
        - cel: {expression: 'device.driver == ''gpu.example.com'' && device.attributes[''gpu.example.com''].model
              == ''a1'''}
        allocationMode: ExactCount
        count: 2
        tolerations:
        - {key: example.com/worn, operator: Equal, value: 'yes', effect: NoExecute, tolerationSeconds: 30}
        capacity:
          requests: {memory: 1Gi}
      - {name: small, deviceClassName: small.example.com, allocationMode: All}
    constraints:
    - requests: [gpu/large]
      matchAttribute: example.com/numa
      distinctAttribute: example.com/bus
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: allocated
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu.example.com
        selectors:
        - cel: {expression: 'device.driver == ''gpu.example.com'' && device.attributes[''gpu.example.com''].model
              == ''a1'''}
        allocationMode: ExactCount
        count: 2
        tolerations:
        - {key: example.com/worn, operator: Equal, value: 'yes', effect: NoExecute, tolerationSeconds: 30}
        capacity:
          requests: {memory: 1Gi}
        adminAccess: false
        derivedAttributes: [{name: example.com/socket, expression: '1'}]
    constraints:
    - requests: [gpu]
      matchAttribute: example.com/numa
    config:
    - requests: [gpu]
      opaque:
        driver: gpu.example.com
        parameters: {sharing: none}
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.example.com
        pool: rack/one
        device: gpu-0
        adminAccess: false
        tolerations:
        - {key: example.com/worn, operator: Equal, value: 'yes', effect: NoExecute, tolerationSeconds: 30}
        bindingConditions: [Attached]
        bindingFailureConditions: [Failed]
        shareID: 11111111-2222-3333-4444-555555555555
        consumedCapacity: {memory: 1Gi}
        skipNodeOperations: ['*']
      config:
      - source: FromClaim
        requests: [gpu]
        opaque:
          driver: gpu.example.com
          parameters: {sharing: none}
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
    allocationTimestamp: '2025-01-01T00:00:00Z'
  reservedFor:
  - {apiGroup: example.com, resource: widgets, name: one, uid: '1'}
  devices:
  - driver: gpu.example.com
    pool: rack/one
    device: gpu-0
    shareID: 11111111-2222-3333-4444-555555555555
    conditions:
    - {type: Ready, status: 'True', reason: Checked, message: fine, observedGeneration: 1, lastTransitionTime: '2025-01-01T00:00:00Z'}
    data: {slot: 1}
    networkData:
      interfaceName: eth1
      ips: [192.0.2.5/24, '2001:db8::5/64']
      hardwareAddress: 00:00:5e:00:53:01

apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: plain
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly: {deviceClassName: gpu.example.com}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: labelled
spec:
  metadata:
    labels: {tier: web}
    annotations: {example.com/note: a}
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
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: alternatives
spec:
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

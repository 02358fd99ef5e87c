apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: any
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
spec:
  selectors:
  - cel: {expression: 'device.driver == ''gpu.example.com'' && device.attributes[''gpu.example.com''].model == ''a1'''}
  - cel: {expression: 'device.capacity[''gpu.example.com''].memory.isGreaterThan(quantity(''1Gi''))'}
  config:
  - opaque:
      driver: gpu.example.com
      parameters: {sharing: none}
  extendedResourceName: example.com/gpu

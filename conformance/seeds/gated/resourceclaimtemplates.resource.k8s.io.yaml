apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: share}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.example.com
          capacity: {requests: {memory: 1Gi}}
          tolerations: [{key: worn, operator: Exists}]
      constraints: [{distinctAttribute: example.com/socket}]

apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: extended}
spec: {extendedResourceName: example.com/gpu}

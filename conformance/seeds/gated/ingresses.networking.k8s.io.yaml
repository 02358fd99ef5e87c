apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: numbered-service}
spec:
  rules:
  - http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: 1st, port: {number: 80}}}}]

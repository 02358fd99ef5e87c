apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: routes}
spec:
  ingressClassName: edge
  tls: [{hosts: [example.com, "*.example.com"], secretName: web-tls}]
  rules:
    - host: example.com
      http:
        paths:
          - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
          - {path: /, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}
    - host: "*.example.com"
      http:
        paths:
          - {pathType: ImplementationSpecific, backend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}}
status:
  loadBalancer:
    ingress:
      - {ip: 192.0.2.20, ports: [{port: 443, protocol: TCP, error: example.com/Busy}]}
      - {hostname: lb.example.com}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: fallback, annotations: {kubernetes.io/ingress.class: edge}}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: bucket}
spec:
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}

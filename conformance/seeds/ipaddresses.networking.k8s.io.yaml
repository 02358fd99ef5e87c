apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.7}
spec:
  parentRef: {group: example.com, resource: gateways, namespace: default, name: edge}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: "2001:db8::7"}
spec:
  parentRef: {resource: nodes, name: node-1}

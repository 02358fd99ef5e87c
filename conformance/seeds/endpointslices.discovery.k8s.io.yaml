apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: four, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints:
  - addresses: [192.0.2.1]
    conditions: {ready: true, serving: true, terminating: false}
    hostname: web-0
    nodeName: node-1
    zone: east
    deprecatedTopology: {rack: a}
    hints: {forZones: [{name: east}], forNodes: [{name: node-1}]}
    targetRef: {apiVersion: v1, kind: Pod, namespace: default, name: web-0, uid: "1", resourceVersion: "1", fieldPath: spec}
ports:
  - {name: http, port: 80, protocol: TCP, appProtocol: http}
  - {port: 53, protocol: UDP}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: six}
addressType: IPv6
endpoints: [{addresses: ["2001:db8::1", "2001:db8::2"]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: named}
addressType: FQDN
endpoints: [{addresses: [db.example.com]}]
ports: [{}]

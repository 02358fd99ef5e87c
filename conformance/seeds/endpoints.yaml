apiVersion: v1
kind: Endpoints
metadata: {name: web}
subsets:
  - addresses:
      - ip: 192.0.2.1
        hostname: web-0
        nodeName: node-1
        targetRef: {apiVersion: v1, kind: Pod, namespace: default, name: web-0, uid: "1", resourceVersion: "1", fieldPath: spec}
    notReadyAddresses:
      - {ip: "2001:db8::1", hostname: web-1, nodeName: node-2, targetRef: {kind: Pod, name: web-1}}
    ports:
      - {name: http, port: 80, protocol: TCP, appProtocol: http}
      - {name: dns, port: 53, protocol: UDP}
---
apiVersion: v1
kind: Endpoints
metadata: {name: single}
subsets:
  - addresses: [{ip: 192.0.2.2}]
    ports: [{port: 80}]

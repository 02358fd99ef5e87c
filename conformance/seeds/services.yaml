apiVersion: v1
kind: Service
metadata: {name: plain}
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: web, protocol: TCP, appProtocol: kubernetes.io/h2c}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  externalIPs: [192.0.2.10]
---
apiVersion: v1
kind: Service
metadata: {name: fixed}
spec:
  type: NodePort
  clusterIP: 10.96.0.201
  clusterIPs: [10.96.0.201]
  ipFamilies: [IPv4]
  ipFamilyPolicy: PreferDualStack
  externalTrafficPolicy: Local
  ports: [{port: 80, nodePort: 30071}]
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec:
  clusterIP: None
  selector: {app: db}
  publishNotReadyAddresses: true
---
apiVersion: v1
kind: Service
metadata: {name: unbound}
spec:
  clusterIP: None
  ipFamilies: [IPv6, IPv4]
  ipFamilyPolicy: RequireDualStack
  ports: [{port: 5432, protocol: SCTP}]
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 443}]
  allocateLoadBalancerNodePorts: false
  externalTrafficPolicy: Local
  healthCheckNodePort: 30072
  loadBalancerClass: example.com/internal
  loadBalancerIP: 192.0.2.20
  loadBalancerSourceRanges: [192.0.2.0/24, "2001:db8::/64"]
status:
  loadBalancer:
    ingress:
      - {ip: 192.0.2.20, ipMode: Proxy, ports: [{port: 443, protocol: TCP, error: example.com/Busy}]}
      - {hostname: lb.example.com}
  conditions:
    - {type: Ready, status: "True", reason: Done, message: done, observedGeneration: 1, lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: v1
kind: Service
metadata: {name: automatic}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]

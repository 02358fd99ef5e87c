apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: inbound}
spec:
  podSelector: {matchLabels: {app: db}, matchExpressions: [{key: tier, operator: In, values: [back]}]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{protocol: TCP, port: 5432, endPort: 5440}, {port: metrics}]
      from:
        - ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.128/25]}
        - podSelector: {matchLabels: {app: web}}
          namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outbound}
spec:
  egress:
    - ports: [{protocol: UDP, port: 53, endPort: 53}]
      to:
        - ipBlock: {cidr: "2001:db8::/32", except: ["2001:db8:1::/48"]}
        - podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}
          namespaceSelector: {matchLabels: {team: core}}

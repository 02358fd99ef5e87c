apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: coordinated}
spec: {holderIdentity: a, strategy: OldestEmulationVersion, preferredHolder: b}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: own-strategy}
spec: {strategy: example.com/random}

apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: periodic}
spec: {nodeAllocatableUpdatePeriodSeconds: 60}

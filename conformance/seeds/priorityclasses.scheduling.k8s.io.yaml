apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: low
value: -5
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: patient
value: 1000
globalDefault: true
description: Waits for its turn.
preemptionPolicy: Never

apiVersion: events.k8s.io/v1
kind: Event
metadata:
  name: single
regarding: {apiVersion: v1, kind: Pod, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
eventTime: '2025-01-01T00:00:00.000001Z'
action: Pull
reason: Pulled
reportingController: example.com/agent
reportingInstance: a
type: Normal
---
apiVersion: events.k8s.io/v1
kind: Event
metadata:
  name: series
regarding: {apiVersion: v1, kind: Pod, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
eventTime: '2025-01-01T00:00:00.000001Z'
action: Pull
reason: Pulled
reportingController: example.com/agent
reportingInstance: a
type: Warning
note: pulled the image
related: {apiVersion: v1, kind: Service, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
series: {count: 2, lastObservedTime: '2025-01-01T00:00:00.000001Z'}

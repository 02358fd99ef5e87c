apiVersion: v1
kind: Event
metadata:
  name: timed
involvedObject: {apiVersion: v1, kind: Pod, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
related: {apiVersion: v1, kind: Service, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
eventTime: '2025-01-01T00:00:00.000001Z'
series: {count: 2, lastObservedTime: '2025-01-01T00:00:00.000001Z'}
action: Pull
reason: Pulled
message: pulled the image
type: Normal
reportingComponent: example.com/agent
reportingInstance: a
---
apiVersion: v1
kind: Event
metadata:
  name: counted
involvedObject: {apiVersion: v1, kind: Pod, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
  resourceVersion: '1', fieldPath: spec}
eventTime: '2025-01-01T00:00:00.000001Z'
action: Start
reason: Failed
type: Warning
source: {component: kubelet, host: a}
firstTimestamp: '2025-01-01T00:00:00Z'
lastTimestamp: '2025-01-01T00:00:00Z'
count: 3
reportingComponent: kubelet
reportingInstance: a

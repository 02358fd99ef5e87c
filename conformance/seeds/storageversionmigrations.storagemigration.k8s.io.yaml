apiVersion: storagemigration.k8s.io/v1
kind: StorageVersionMigration
metadata:
  name: running
spec:
  resource: {group: example.com, resource: widgets}
status:
  resourceVersion: '12'
  conditions:
  - {type: Running, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}
---
apiVersion: storagemigration.k8s.io/v1
kind: StorageVersionMigration
metadata:
  name: done
spec:
  resource: {group: '', resource: gadgets}
status:
  conditions:
  - {type: Succeeded, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}

# The garbage collector. Secrets play every part, since nothing else writes them.
let: {s: <core>/secrets, hold: [example.com/hold]}
setup:
- {do: POST <s>, body: {metadata: {name: owner}}, as: owner}
cases:
- name: a background deletion takes all descendants
  needs: controllers
  steps:
  - do: POST <s>
    body: {metadata: {name: child, ownerReferences: [&owner {apiVersion: v1, kind: Secret, name: owner, uid: <owner.uid>}]}}
    as: child
  - do: POST <s>
    body: {metadata: {name: grandchild, ownerReferences: [{apiVersion: v1, kind: Secret, name: child, uid: <child.uid>}]}}
  - {do: DELETE <s>/owner, want: {kind: Status}}
  - {do: GET <s>, names: [], eventually: true}

- name: a foreground deletion waits for blocking descendants only
  needs: controllers
  steps:
  - do: POST <s>
    body:
      metadata:
        name: child
        ownerReferences: [&blocking {apiVersion: v1, kind: Secret, name: owner, uid: <owner.uid>, blockOwnerDeletion: true}]
    as: child
  - do: POST <s>
    body:
      metadata:
        name: grandchild
        finalizers: <hold>
        ownerReferences: [&child {apiVersion: v1, kind: Secret, name: child, uid: <child.uid>, blockOwnerDeletion: true}]
  - {do: POST <s>, body: {metadata: {name: loose, finalizers: <hold>, ownerReferences: [*owner]}}}
  - {do: DELETE <s>/owner?propagationPolicy=Foreground, want: {metadata: {finalizers: [foregroundDeletion]}}}
  - {do: GET <s>/grandchild, want: {metadata: {deletionTimestamp: ...}}, eventually: true}
  - {do: GET <s>, names: [child, grandchild, loose, owner]}
  - {do: PATCH <s>/grandchild, body: {metadata: {finalizers: null}}}
  - {do: GET <s>, names: [loose], eventually: true}
  - {do: PATCH <s>/loose, body: {metadata: {finalizers: null}}}
  - {do: GET <s>, names: [], eventually: true}

- name: objects that own each other still go
  needs: controllers
  steps:
  - {do: POST <s>, body: {metadata: {name: child, ownerReferences: [*blocking]}}, as: child}
  - {do: PATCH <s>/owner, body: {metadata: {ownerReferences: [*child]}}}
  - {do: DELETE <s>/owner?propagationPolicy=Foreground}
  - {do: GET <s>, names: [], eventually: true}

- name: an orphaning deletion releases its dependents first
  needs: controllers
  steps:
  - {do: POST <s>, for: 20, concurrently: true, body: {metadata: {name: child-<it>, ownerReferences: [*owner]}}}
  - {do: DELETE <s>/owner?propagationPolicy=Orphan}
  - {do: GET <s>/owner, fails: 404 NotFound, eventually: true}
  - {do: GET <s>, want: {items: {$all: [{$length: 20}, {$each: {metadata: {ownerReferences: null}}}]}}}

- name: one living owner is enough
  needs: controllers
  steps:
  - {do: POST <s>, body: {metadata: {name: other}}, as: other}
  - do: POST <s>
    body: {metadata: {name: child, ownerReferences: [*owner, {apiVersion: v1, kind: Secret, name: other, uid: <other.uid>}]}}
  - {do: DELETE <s>/owner}
  - {do: GET <s>/child, want: {metadata: {ownerReferences: [{name: other}]}}, eventually: true}

- name: a namesake is no owner, and an unknown kind is no reason to delete
  needs: controllers
  steps:
  - do: POST <s>
    body: {metadata: {name: kept, ownerReferences: [{apiVersion: unknown.example.com/v1, kind: Thing, name: a, uid: <ns>-1}]}}
  - do: POST <s>
    body: {metadata: {name: stray, ownerReferences: [{apiVersion: v1, kind: Secret, name: owner, uid: <ns>-2}]}}
  - {do: GET <s>, names: [kept, owner], eventually: true}

- name: a cluster-scoped owner reaches into namespaces
  needs: controllers
  steps:
  - {do: POST /apis/rbac.authorization.k8s.io/v1/clusterroles, body: {metadata: {name: <ns>}}, as: role}
  - do: PATCH <s>/owner
    body: {metadata: {ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: <ns>, uid: <role.uid>}]}}
  - {do: DELETE /apis/rbac.authorization.k8s.io/v1/clusterroles/<ns>}
  - {do: GET <s>, names: [], eventually: true}

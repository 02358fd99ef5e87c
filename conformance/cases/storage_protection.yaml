# Claims, volumes and attribute classes outlive their deletion for as long as they are in use, and no longer.
let:
  claims: <core>/persistentvolumeclaims
  volumes: /api/v1/persistentvolumes
  classes: /apis/storage.k8s.io/v1/volumeattributesclasses
  claimSpec: {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}
  pod: {spec: {schedulerName: none, containers: [{name: c, image: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]}}
setup:
- {do: POST <claims>, body: {metadata: {name: a}, spec: <claimSpec>}}
- {do: POST <claims>, body: {metadata: {name: unused}, spec: <claimSpec>}}
cases:
- name: a namespace with a claim is deleted
  needs: controllers
  steps:
  - {do: DELETE <core>}
  - {do: GET <core>, fails: 404 NotFound, eventually: true}

- name: a claim waits for the pods on nodes
  needs: controllers
  steps:
  - {do: POST <core>/pods, from: <pod>, body: {metadata: {name: waiting}}, eventually: true}
  - {for: [one, two], do: POST <core>/pods, from: <pod>, body: {metadata: {name: <it>}, spec: {nodeName: <ns>}}}
  - {do: DELETE <claims>/a}
  - {do: DELETE <core>/pods/one?gracePeriodSeconds=0}
  - {do: DELETE <claims>/unused}
  - {do: GET <claims>/unused, fails: 404 NotFound, eventually: true}
  - {do: GET <claims>/a, want: {metadata: {finalizers: [kubernetes.io/pvc-protection]}}}
  - {do: DELETE <core>/pods/two?gracePeriodSeconds=0}
  - {do: GET <claims>/a, fails: 404 NotFound, eventually: true}

- name: the claim of an ephemeral volume waits for its pod
  needs: controllers
  steps:
  - do: POST <core>/pods
    from: <pod>
    body:
      metadata: {name: p, finalizers: [example.com/hold]}
      spec: {nodeName: <ns>, volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: <claimSpec>}}}]}
    as: p
    eventually: true
  - do: POST <claims>
    body:
      metadata: {name: p-v, ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: <p.uid>, controller: true}]}
      spec: <claimSpec>
  - {for: [p-v, unused], do: DELETE <claims>/<it>}
  - {do: GET <claims>/unused, fails: 404 NotFound, eventually: true}
  - {do: GET <claims>/p-v}
  - {do: DELETE <core>/pods/p?gracePeriodSeconds=0}
  - {do: GET <claims>/p-v, fails: 404 NotFound, eventually: true}

- name: the finalizer comes back, and others stay
  needs: controllers
  steps:
  - {do: PATCH <claims>/a, body: {metadata: {finalizers: [example.com/hold]}}}
  - {do: GET <claims>/a, want: {metadata: {finalizers: [example.com/hold, kubernetes.io/pvc-protection]}}, eventually: true}
  - {do: DELETE <claims>/a}
  - {do: GET <claims>/a, want: {metadata: {finalizers: [example.com/hold]}}, eventually: true}

- name: a bound volume and its class wait
  needs: controllers
  steps:
  - {do: POST <classes>, body: {metadata: {name: <ns>}, driverName: example.com, parameters: {a: b}}}
  - do: POST <volumes>
    body:
      metadata: {name: <ns>}
      spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: h}, volumeAttributesClassName: <ns>}
  - {do: PATCH <volumes>/<ns>/status, body: {status: {phase: Bound}}}
  - {do: PATCH <claims>/a/status, body: {status: {currentVolumeAttributesClassName: <ns>}}}
  - {for: [<classes>/<ns>, <volumes>/<ns>, <claims>/unused], do: DELETE <it>}
  - {do: GET <claims>/unused, fails: 404 NotFound, eventually: true}
  - {do: PATCH <volumes>/<ns>/status, body: {status: {phase: Released}}}
  - {do: GET <volumes>/<ns>, fails: 404 NotFound, eventually: true}
  - {do: GET <classes>/<ns>}
  - {do: DELETE <claims>/a}
  - {do: GET <classes>/<ns>, fails: 404 NotFound, eventually: true}

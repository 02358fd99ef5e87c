# The default admission plugins, but for quotas, Pod Security and NodeRestriction, which have files of their own.
# The reference reads other objects from caches, so the first step that depends on one is repeated until it holds.
let:
  try: <core>/pods?dryRun=All
  claims: <core>/persistentvolumeclaims
  tokenPath: /var/run/secrets/kubernetes.io/serviceaccount
  container: {name: c, image: "example.com/app:1"}
  pod: {metadata: {name: a}, spec: {serviceAccountName: runner, schedulerName: none, containers: [<container>]}}
  claim:
    metadata: {name: a}
    spec: {storageClassName: <ns>, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}, imagePullSecrets: [{name: pull}]}}
cases:
- name: a missing namespace is the first complaint
  steps:
  - {do: POST /api/v1/namespaces/<ns>-none/pods, body: {metadata: {name: A}}, fails: 404 NotFound, message: 'namespaces "<ns>-none" not found'}

- name: a pod gets a token, pull secrets, a priority and tolerations
  steps:
  - do: POST <try>
    from: <pod>
    body: {spec: {initContainers: [{name: i, image: i, volumeMounts: [{name: own, mountPath: <tokenPath>}]}], volumes: [{name: own}]}}
    want:
      spec:
        imagePullSecrets: [{name: pull}]
        priority: 0
        preemptionPolicy: PreemptLowerPriority
        initContainers: [{volumeMounts: [{name: own}]}]
        containers: [{volumeMounts: [{name: kube-api-access-..., readOnly: true, mountPath: <tokenPath>}]}]
        tolerations:
          $is:
          - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
          - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
        volumes:
        - name: own
        - name: kube-api-access-...
          projected:
            $is:
              defaultMode: 420
              sources:
              - serviceAccountToken: {expirationSeconds: 3607, path: token}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}
  - do: POST <try>
    from: <pod>
    each:
    - {body: {spec: {automountServiceAccountToken: false}}, want: {spec: {volumes: null}}}
    - {body: {spec: {imagePullSecrets: [{name: own}]}}, want: {spec: {imagePullSecrets: [{name: own}]}}}
    - {body: {spec: {volumes: [{name: kube-api-access-x}]}}, want: {spec: {volumes: [{name: kube-api-access-x}]}}}
    - {body: {spec: {tolerations: [{operator: Exists}]}}, want: {spec: {tolerations: [{operator: Exists}]}}}
    - body: {metadata: {name: null, generateName: p-}, spec: {serviceAccountName: none}}
      fails: 403 Forbidden
      message: 'pods "p-" is forbidden: error looking up service account <ns>/none: serviceaccount "none" not found'

- name: a pod straight after its namespace finds the default account
  needs: controllers
  steps:
  - {do: POST <try>, from: <pod>, body: {spec: {serviceAccountName: null}}, want: {spec: {serviceAccountName: default, serviceAccount: default}}}

- name: a replacement keeps the priority and the tolerations
  steps:
  - {do: POST <core>/pods, from: <pod>, body: {spec: {automountServiceAccountToken: false}}, as: a}
  - do: PUT <core>/pods/a
    from: <a>
    body: {spec: {priority: null, preemptionPolicy: null, tolerations: null}}
    want: {metadata: {generation: 1}, spec: {priority: 0, tolerations: {$length: 2}}}

- name: a mirror pod has no account
  steps:
  - do: POST <try>
    from: {metadata: {name: a, annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: <ns>, containers: [<container>]}}
    each:
    - {body: {}, want: {spec: {serviceAccountName: null, volumes: null}}}
    - {body: {spec: {serviceAccountName: runner}}, fails: 403 Forbidden, message: "...may not reference service accounts"}
    - {body: {spec: {volumes: [{name: v, secret: {secretName: s}}]}}, fails: 403 Forbidden, message: "...may not reference secrets"}
    - body: {spec: {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}
      fails: 403 Forbidden
      message: "...may not use ServiceAccountToken volume projections"

- name: an account can hold its pods to its secrets
  steps:
  - do: POST <core>/serviceaccounts
    body: {metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}, secrets: [{name: listed}]}
  - {do: POST <core>/pods, from: <pod>, body: {spec: {serviceAccountName: strict, volumes: [{name: v, secret: {secretName: listed}}]}}}
  - do: POST <try>
    from: {metadata: {name: b}, spec: {serviceAccountName: strict, containers: [<container>]}}
    fails: 403 Forbidden
    each:
    - body: {spec: {volumes: [{name: v, secret: {secretName: s}}]}}
      message: '...: volume with secret.secretName="s" is not allowed because service account strict does not reference that secret'
    - body: {spec: {initContainers: [{name: i, image: i, env: [{name: E, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]}}
      message: '...: init container i with envVar E referencing secret.secretName="s" is not allowed...'
    - body: {spec: {imagePullSecrets: [{name: listed}]}}
      message: '...: imagePullSecrets[0].name="listed" is not allowed...that imagePullSecret'

- name: ephemeral containers are held to the account's secrets too
  beyond: the reference refuses with a bare 500
  steps:
  - {do: PATCH <core>/serviceaccounts/runner, body: {metadata: {annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}}}
  - {do: POST <core>/pods, body: <pod>}
  - do: PATCH <core>/pods/a/ephemeralcontainers
    body: {spec: {ephemeralContainers: [{name: e, image: e, envFrom: [{secretRef: {name: s}}]}]}}
    fails: 403 Forbidden
    message: '...: ephemeral container e with envFrom referencing secret.secretName="s" is not allowed...'

- name: the class decides the priority
  steps:
  - {do: POST /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: <ns>}, value: 7, preemptionPolicy: Never}}
  - {do: POST <try>, from: <pod>, body: {spec: {priorityClassName: <ns>}}, want: {spec: {priority: 7, preemptionPolicy: Never}}, eventually: true}
  - do: POST <try>
    from: <pod>
    fails: 403 Forbidden
    each:
    - {body: {spec: {priorityClassName: none}}, message: "...: no PriorityClass with name none was found"}
    - body: {spec: {priorityClassName: <ns>, priority: 8}}
      message: "...: the integer value of priority (8) must not be provided in pod spec; priority admission controller computed 7 from..."
    - body: {spec: {preemptionPolicy: Never}}
      message: "...: the string value of PreemptionPolicy (Never) must not be provided...computed PreemptLowerPriority from..."

- name: the runtime class adds its overhead and its scheduling
  steps:
  - do: POST /apis/node.k8s.io/v1/runtimeclasses
    body:
      metadata: {name: <ns>}
      handler: h
      overhead: {podFixed: {cpu: 100m}}
      scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: k, operator: Exists}]}
  - do: POST <try>
    from: <pod>
    body: {spec: {runtimeClassName: <ns>, nodeSelector: {a: b}, tolerations: [{key: k, value: v}]}}
    want:
      spec:
        overhead: {cpu: 100m}
        nodeSelector: {a: b, sandbox: "yes"}
        tolerations: [{effect: NoExecute}, {effect: NoExecute}, {key: k, operator: Exists}]
  - do: POST <try>
    from: <pod>
    fails: 403 Forbidden
    each:
    - {body: {spec: {runtimeClassName: none}}, message: '...: pod rejected: RuntimeClass "none" not found'}
    - {body: {spec: {overhead: {cpu: 1}}}, message: "...: pod rejected: Pod Overhead set without corresponding RuntimeClass..."}
    - {body: {spec: {runtimeClassName: <ns>, overhead: {cpu: 1}}}, message: "...: pod rejected: Pod's Overhead doesn't match..."}
    - body: {spec: {runtimeClassName: <ns>, nodeSelector: {sandbox: "no"}}}
      message: "...: conflict: runtimeClass.scheduling.nodeSelector[sandbox] = yes; pod.spec.nodeSelector[sandbox] = no"

- name: a limit range fills in and bounds containers
  steps:
  - do: POST <core>/limitranges
    body:
      metadata: {name: a}
      spec:
        limits:
        - {type: Container, min: {cpu: 100m}, max: {cpu: 1}, default: {cpu: 500m, memory: 1Gi}, maxLimitRequestRatio: {cpu: 4}}
        - {type: Pod, max: {memory: 2Gi}}
        - {type: PersistentVolumeClaim, min: {storage: 3Gi}}
  - do: POST <try>
    body: <pod>
    eventually: true
    want:
      metadata: {annotations: {kubernetes.io/limit-ranger: "LimitRanger plugin set: cpu, memory request for container c; cpu, memory limit for container c"}}
      spec: {containers: [{resources: {$is: {limits: {cpu: 500m, memory: 1Gi}, requests: {cpu: 500m, memory: 1Gi}}}}]}
      status: {qosClass: Guaranteed}
  - do: POST <try>
    from: <pod>
    fails: 403 Forbidden
    each:
    - body: {spec: {containers: [{name: c, image: i, resources: {limits: {cpu: 2}}}]}}
      message: 'pods "a" is forbidden: maximum cpu usage per Container is 1, but limit is 2'
    - body: {spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 50m}}}]}}
      message: "...: [minimum cpu usage per Container is 100m, but request is 50m, cpu max limit to request ratio per Container is 4, but provided ratio is 10.000000]"
    - body: {spec: {containers: [<container>, {name: d, image: i}], initContainers: [{name: s, image: i, restartPolicy: Always}]}}
      message: "...: maximum memory usage per Pod is 2Gi, but limit is 3Gi"
  - {do: POST <claims>, body: <claim>, fails: 403 Forbidden, message: "...: minimum storage usage per PersistentVolumeClaim is 3Gi, but request is 2Gi"}
  - {do: POST <core>/pods, body: <pod>}
  - do: PATCH <core>/pods/a/resize
    type: strategic
    body: {spec: {containers: [{name: c, resources: {limits: {cpu: 2}, requests: {cpu: 2}}}]}}
    fails: 403 Forbidden

- name: a claim is protected, and grows only if its class allows
  steps:
  - {do: POST <claims>, body: <claim>, want: {metadata: {finalizers: [kubernetes.io/pvc-protection]}}}
  - {do: PATCH <claims>/a, body: {spec: {volumeName: <ns>}}}
  - {do: PATCH <claims>/a/status, body: {status: {phase: Bound}}}
  - do: PATCH <claims>/a
    body: {spec: {resources: {requests: {storage: 3Gi}}}}
    fails: 403 Forbidden
    message: "...: only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize"
  - {do: POST /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: <ns>}, provisioner: example.com/p, allowVolumeExpansion: true}}
  - {do: PATCH <claims>/a, body: {spec: {resources: {requests: {storage: 3Gi}}}}, eventually: true}
  - {do: PATCH <claims>/a, body: {metadata: {finalizers: null}}}

- name: volumes are protected and nodes start tainted
  steps:
  - do: POST /api/v1/persistentvolumes?dryRun=All
    body: {metadata: {name: <ns>}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /a}}}
    want: {metadata: {finalizers: [kubernetes.io/pv-protection]}}
  - do: POST /apis/storage.k8s.io/v1/volumeattributesclasses?dryRun=All
    body: {metadata: {name: <ns>}, driverName: example.com, parameters: {a: b}}
    want: {metadata: {finalizers: [kubernetes.io/vac-protection]}}
  - do: POST /api/v1/nodes?dryRun=All
    body: {metadata: {name: <ns>}}
    want: {spec: {taints: {$is: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}}

- name: only a create asks for its namespace
  steps:
  - fails: 404 NotFound
    body: {metadata: {name: a}}
    each:
    - {do: PUT /api/v1/namespaces/<ns>-none/secrets/a, message: 'secrets "a" not found'}
    - {do: PATCH /api/v1/namespaces/<ns>-none/secrets/a, message: 'secrets "a" not found'}
    - {do: PUT /api/v1/namespaces/<ns>-none/endpoints/a, message: 'namespaces "<ns>-none" not found'}
    - do: PATCH /api/v1/namespaces/<ns>-none/secrets/a?fieldManager=a
      type: apply
      body: {apiVersion: v1, kind: Secret, metadata: {name: a}}
      message: 'namespaces "<ns>-none" not found'

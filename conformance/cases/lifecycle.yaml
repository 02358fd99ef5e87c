# What differs from kind to kind over an object's life. A variant names only what departs from the values under `let`.
let:
  object: {}
  change: {}
  # After the create, a new label, a new annotation and `change`.
  generation: [null, null, null, null]
  # The code of a PUT of a missing object, and of a PUT without a resource version.
  put: 404
  blind: 200
  # The kind that DELETE answers with.
  deleted: Status
  # A label written through the status subresource: `new` if it is stored.
  label: new
  named: {metadata: {name: <ns>}}
  pod: {schedulerName: none, restartPolicy: Never, containers: [{name: c, image: "example.com/app:1"}]}
  template: {metadata: {labels: {app: a}}, spec: {schedulerName: none, containers: [{name: c, image: "example.com/app:1"}]}}
  selector: {matchLabels: {app: a}}
  condition: {type: Mine, status: "True", reason: Mine, lastTransitionTime: "2020-01-01T00:00:00Z"}
  webhook: {name: none.example.com, clientConfig: {service: {namespace: <ns>, name: none}}, sideEffects: None, admissionReviewVersions: [v1]}
cases:
- name: create, change and delete
  steps:
  - {do: PUT <path>/<ns>?dryRun=All, from: <named>, body: <object>, code: <put>}
  - {do: POST <path>, from: <named>, body: <object>, want: {metadata: {generation: <generation.0>}}}
  - {do: PATCH <path>/<ns>, body: {metadata: {labels: {k: v}}}, want: {metadata: {generation: <generation.1>}}}
  - {do: PATCH <path>/<ns>, body: {metadata: {annotations: {k: v}}}, want: {metadata: {generation: <generation.2>}}}
  - {do: PATCH <path>/<ns>, body: <change>, want: {$all: [<change>, {metadata: {generation: <generation.3>}}]}, as: changed}
  - {do: PUT <path>/<ns>, from: <changed>, body: {metadata: {resourceVersion: null}}, code: <blind>}
  - {do: GET <path>?fieldSelector=metadata.name=<ns>&labelSelector=k=v, accept: table, want: {rows: [{cells: {$has: [<ns>]}}]}}
  # Admission puts a finalizer on some kinds, and a controller may put it back for a moment.
  - {do: PATCH <path>/<ns>, body: {metadata: {finalizers: null}}}
  - {do: DELETE <path>/<ns>?propagationPolicy=Background, want: {kind: <deleted>}}
  - {do: GET <path>/<ns>, fails: 404 NotFound, eventually: true}
  variants:
    ConfigMap:
      path: <core>/configmaps
      change: {data: {k: v}}
    Secret:
      path: <core>/secrets
      change: {data: {k: dg==}}
    ServiceAccount:
      path: <core>/serviceaccounts
      change: {automountServiceAccountToken: false}
      deleted: ServiceAccount
    Endpoints:
      path: <core>/endpoints
      change: {subsets: [{addresses: [{ip: 10.1.0.1}]}]}
      put: 201
    Event:
      path: <core>/events
      object: {involvedObject: {namespace: <ns>}}
      change: {message: m}
      put: 201
    LimitRange:
      path: <core>/limitranges
      change: {spec: {limits: [{type: Pod, max: {cpu: "1"}}]}}
      put: 201
    Node:
      path: /api/v1/nodes
      change: {spec: {unschedulable: true}}
    PersistentVolume:
      path: /api/v1/persistentvolumes
      object: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: <ns>, csi: {driver: example.com, volumeHandle: h}}}
      change: {spec: {mountOptions: [ro]}}
      deleted: PersistentVolume
    PersistentVolumeClaim:
      path: <core>/persistentvolumeclaims
      object: {spec: {accessModes: [ReadWriteOnce], storageClassName: <ns>, resources: {requests: {storage: 1Gi}}}}
      change: {spec: {volumeName: <ns>}}
      deleted: PersistentVolumeClaim
    PodTemplate:
      path: <core>/podtemplates
      object: {template: <template>}
      change: {template: {spec: {hostname: h}}}
      generation: [1, 1, 1, 2]
      deleted: PodTemplate
    ReplicationController:
      path: <core>/replicationcontrollers
      object: {spec: {replicas: 0, template: <template>}}
      change: {spec: {minReadySeconds: 1}}
      generation: [1, 1, 1, 2]
    ResourceQuota:
      path: <core>/resourcequotas
      change: {spec: {hard: {pods: "1"}}}
      deleted: ResourceQuota
    Service:
      path: <core>/services
      object: {spec: {clusterIP: None}}
      change: {spec: {publishNotReadyAddresses: true}}
      put: 201
      deleted: Service
    ControllerRevision:
      path: /apis/apps/v1/namespaces/<ns>/controllerrevisions
      object: {data: {k: v}, revision: 1}
      change: {revision: 2}
    DaemonSet:
      path: /apis/apps/v1/namespaces/<ns>/daemonsets
      object: {spec: {selector: <selector>, template: <template>}}
      change: {spec: {minReadySeconds: 1}}
      generation: [1, 1, 1, 2]
    Deployment:
      path: /apis/apps/v1/namespaces/<ns>/deployments
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      change: {spec: {minReadySeconds: 1}}
      generation: [1, 1, 2, 3]
    ReplicaSet:
      path: /apis/apps/v1/namespaces/<ns>/replicasets
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      change: {spec: {minReadySeconds: 1}}
      generation: [1, 1, 1, 2]
    StatefulSet:
      path: /apis/apps/v1/namespaces/<ns>/statefulsets
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      change: {spec: {minReadySeconds: 1}}
      generation: [1, 1, 1, 2]
    CronJob:
      path: /apis/batch/v1/namespaces/<ns>/cronjobs
      object: {spec: {schedule: "@yearly", suspend: true, jobTemplate: {spec: {template: {spec: <pod>}}}}}
      change: {spec: {schedule: "@monthly"}}
      generation: [1, 1, 1, 2]
    Job:
      path: /apis/batch/v1/namespaces/<ns>/jobs
      object: {spec: {suspend: true, template: {spec: <pod>}}}
      change: {spec: {parallelism: 2}}
      generation: [1, 1, 1, 2]
    Lease:
      path: /apis/coordination.k8s.io/v1/namespaces/<ns>/leases
      change: {spec: {holderIdentity: me}}
      put: 201
      blind: 422
    EndpointSlice:
      path: /apis/discovery.k8s.io/v1/namespaces/<ns>/endpointslices
      object: {addressType: IPv4}
      change: {endpoints: [{addresses: [10.1.0.1]}]}
      generation: [1, 2, 2, 3]
    FlowSchema:
      path: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas
      object: {spec: {priorityLevelConfiguration: {name: <ns>}}}
      change: {spec: {matchingPrecedence: 9000}}
      generation: [1, 1, 1, 2]
    Ingress:
      path: /apis/networking.k8s.io/v1/namespaces/<ns>/ingresses
      object: {spec: {rules: [{host: example.com}]}}
      change: {spec: {ingressClassName: <ns>}}
      generation: [1, 1, 1, 2]
    IngressClass:
      path: /apis/networking.k8s.io/v1/ingressclasses
      object: {spec: {controller: example.com/c}}
      change: {spec: {parameters: {kind: K, name: p}}}
      generation: [1, 1, 1, 2]
    NetworkPolicy:
      path: /apis/networking.k8s.io/v1/namespaces/<ns>/networkpolicies
      change: {spec: {podSelector: <selector>}}
      generation: [1, 1, 1, 2]
    RuntimeClass:
      path: /apis/node.k8s.io/v1/runtimeclasses
      object: {handler: h}
      change: {scheduling: {nodeSelector: {k: v}}}
      put: 201
      blind: 422
    PodDisruptionBudget:
      path: /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets
      change: {spec: {minAvailable: 1}}
      generation: [1, 1, 1, 2]
      blind: 422
    ClusterRole:
      path: /apis/rbac.authorization.k8s.io/v1/clusterroles
      change: {rules: [{verbs: [get], nonResourceURLs: [/none]}]}
      put: 201
    ClusterRoleBinding:
      path: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
      object: {roleRef: {kind: ClusterRole, name: <ns>}}
      change: {subjects: [{kind: User, name: <ns>}]}
      put: 201
    Role:
      path: /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/roles
      change: {rules: [{verbs: [get], apiGroups: [example.com], resources: [none]}]}
      put: 201
    RoleBinding:
      path: /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/rolebindings
      object: {roleRef: {kind: Role, name: <ns>}}
      change: {subjects: [{kind: User, name: <ns>}]}
      put: 201
    DeviceClass:
      path: /apis/resource.k8s.io/v1/deviceclasses
      change: {spec: {selectors: [{cel: {expression: "false"}}]}}
      generation: [1, 1, 1, 2]
      deleted: DeviceClass
    ResourceClaim:
      path: /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims
      deleted: ResourceClaim
    ResourceClaimTemplate:
      path: /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaimtemplates
      deleted: ResourceClaimTemplate
    ResourceSlice:
      path: /apis/resource.k8s.io/v1/resourceslices
      object: {spec: {driver: example.com, nodeName: <ns>, pool: {name: p, resourceSliceCount: 1}}}
      change: {spec: {pool: {generation: 1}}}
      generation: [1, 1, 1, 2]
      deleted: ResourceSlice
    PriorityClass:
      path: /apis/scheduling.k8s.io/v1/priorityclasses
      object: {value: 1}
      change: {description: d}
      generation: [1, 1, 1, 1]
    CSIDriver:
      path: /apis/storage.k8s.io/v1/csidrivers
      change: {spec: {storageCapacity: true}}
      generation: [null, null, null, 1]
      blind: 422
      deleted: CSIDriver
    CSINode:
      path: /apis/storage.k8s.io/v1/csinodes
      change: {spec: {drivers: [{name: example.com, nodeID: i}]}}
      blind: 422
      deleted: CSINode
    CSIStorageCapacity:
      path: /apis/storage.k8s.io/v1/namespaces/<ns>/csistoragecapacities
      object: {storageClassName: <ns>}
      change: {capacity: 1Gi}
      blind: 422
    StorageClass:
      path: /apis/storage.k8s.io/v1/storageclasses
      object: {provisioner: example.com/p}
      change: {allowVolumeExpansion: true}
      deleted: StorageClass
    VolumeAttachment:
      path: /apis/storage.k8s.io/v1/volumeattachments
      object: {spec: {attacher: example.com, nodeName: <ns>, source: {persistentVolumeName: <ns>}}}
      blind: 422
      deleted: VolumeAttachment
    VolumeAttributesClass:
      path: /apis/storage.k8s.io/v1/volumeattributesclasses
      object: {driverName: example.com, parameters: {k: v}}
      deleted: VolumeAttributesClass
    MutatingWebhookConfiguration:
      path: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations
      change: {webhooks: [<webhook>]}
      generation: [1, 1, 1, 2]
      blind: 422
    ValidatingWebhookConfiguration:
      path: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
      change: {webhooks: [<webhook>]}
      generation: [1, 1, 1, 2]
      blind: 422
    ValidatingAdmissionPolicy:
      path: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
      object: {spec: {validations: [{expression: "true"}], matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [none], operations: [CREATE]}]}}}
      change: {spec: {failurePolicy: Ignore}}
      generation: [1, 1, 1, 2]
      blind: 422
    ValidatingAdmissionPolicyBinding:
      path: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
      object: {spec: {policyName: <ns>, validationActions: [Audit]}}
      change: {spec: {validationActions: [Warn]}}
      generation: [1, 1, 1, 2]
      blind: 422

- name: an autoscaler counts the changes of its spec
  since: "1.37"
  steps:
  - do: POST /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers
    body: {metadata: {name: a}, spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
    want: {metadata: {generation: 1}}
  - do: PATCH /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers/a
    each:
    - {body: {metadata: {annotations: {k: v}}}, want: {metadata: {generation: 1}}}
    - {body: {spec: {maxReplicas: 2}}, want: {metadata: {generation: 2}}}
  - {do: DELETE /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers/a, want: {kind: Status}}

- name: status is written through its subresource
  steps:
  - {do: POST <path>, from: {metadata: {name: <ns>, labels: {k: first}}}, body: <object>}
  - do: PATCH <path>/<ns>
    body: {metadata: {labels: {k: old}}, status: <status>}
    want: {$not: {status: <status>}}
    as: before
  - do: PATCH <path>/<ns>/status
    body: {metadata: {labels: {k: new}}, spec: null, status: <status>}
    want: {metadata: {labels: {k: <label>}, managedFields: {$has: [{subresource: status}]}}, spec: {$is: <before.spec>}, status: <status>}
  variants:
    Node:
      path: /api/v1/nodes
      status: {phase: Running}
    PersistentVolume:
      path: /api/v1/persistentvolumes
      object: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: <ns>, csi: {driver: example.com, volumeHandle: h}}}
      status: {reason: Mine}
    PersistentVolumeClaim:
      path: <core>/persistentvolumeclaims
      object: {spec: {accessModes: [ReadWriteOnce], storageClassName: <ns>, resources: {requests: {storage: 1Gi}}}}
      status: {capacity: {storage: 1Gi}}
    ReplicationController:
      path: <core>/replicationcontrollers
      object: {spec: {replicas: 0, template: <template>}}
      status: {replicas: 1}
    ResourceQuota:
      path: <core>/resourcequotas
      status: {used: {pods: "1"}}
    Service:
      path: <core>/services
      object: {spec: {clusterIP: None}}
      status: {conditions: [<condition>]}
    DaemonSet:
      path: /apis/apps/v1/namespaces/<ns>/daemonsets
      object: {spec: {selector: <selector>, template: <template>}}
      status: {collisionCount: 1}
    Deployment:
      path: /apis/apps/v1/namespaces/<ns>/deployments
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      status: {collisionCount: 1}
      label: old
    ReplicaSet:
      path: /apis/apps/v1/namespaces/<ns>/replicasets
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      status: {replicas: 1}
    StatefulSet:
      path: /apis/apps/v1/namespaces/<ns>/statefulsets
      object: {spec: {replicas: 0, selector: <selector>, template: <template>}}
      status: {collisionCount: 1}
    HorizontalPodAutoscaler:
      path: /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers
      object: {spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
      status: {desiredReplicas: 1}
    CronJob:
      path: /apis/batch/v1/namespaces/<ns>/cronjobs
      object: {spec: {schedule: "@yearly", suspend: true, jobTemplate: {spec: {template: {spec: <pod>}}}}}
      status: {lastScheduleTime: "2020-01-01T00:00:00Z"}
    Job:
      path: /apis/batch/v1/namespaces/<ns>/jobs
      object: {spec: {suspend: true, template: {spec: <pod>}}}
      status: {terminating: 1}
    Ingress:
      path: /apis/networking.k8s.io/v1/namespaces/<ns>/ingresses
      object: {spec: {rules: [{host: example.com}]}}
      status: {loadBalancer: {ingress: [{hostname: example.com}]}}
    PodDisruptionBudget:
      path: /apis/policy/v1/namespaces/<ns>/poddisruptionbudgets
      status: {expectedPods: 1}
    VolumeAttachment:
      path: /apis/storage.k8s.io/v1/volumeattachments
      object: {spec: {attacher: example.com, nodeName: <ns>, source: {persistentVolumeName: <ns>}}}
      status: {attached: true}
      label: old

- name: some kinds orphan their dependents by default
  steps:
  - {do: POST <path>, from: <named>, body: <object>}
  - {do: DELETE <path>/<ns>?dryRun=All, want: {metadata: {finalizers: [orphan]}}}
  variants:
    Job: {path: /apis/batch/v1/namespaces/<ns>/jobs, object: {spec: {suspend: true, template: {spec: <pod>}}}}
    ReplicationController: {path: <core>/replicationcontrollers, object: {spec: {replicas: 0, template: <template>}}}

- name: a PUT that creates is a create
  steps:
  - do: PUT /apis/coordination.k8s.io/v1/namespaces/<ns>/leases/a
    code: 201
    each:
    - {body: {metadata: {name: a}, spec: {leaseDurationSeconds: 0}}, invalid: [Invalid spec.leaseDurationSeconds]}
    - {body: {metadata: {name: a, uid: gone}}, fails: 409 Conflict}
    - body: {metadata: {name: a}, spec: {holderIdentity: me}}
      want: {metadata: {uid: ..., creationTimestamp: ..., managedFields: [{operation: Update}]}}
  - {do: PATCH /apis/coordination.k8s.io/v1/namespaces/<ns>/leases/b, body: {}, fails: 404 NotFound}

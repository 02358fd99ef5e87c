# The reference's graph follows a moment behind, so the steps that need a new edge are `eventually`.
let:
  review: /apis/authorization.k8s.io/v1/subjectaccessreviews
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: robot}}}
- do: POST <core>/pods
  body:
    metadata: {name: pod}
    spec:
      nodeName: <ns>
      serviceAccountName: robot
      imagePullSecrets: [{name: pull}]
      initContainers: [{name: i, image: i, envFrom: [{configMapRef: {name: env}}]}]
      containers: [{name: c, image: unused, env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: k}}}]}]
      resourceClaims: [{name: a, resourceClaimName: device}, {name: b, resourceClaimTemplateName: template}]
      volumes:
      - {name: a, projected: {sources: [{secret: {name: projected}}]}}
      - {name: b, persistentVolumeClaim: {claimName: data}}
      - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}
cases:
- name: a node reads what its pods use, and nothing else
  steps:
  - do: GET <core>/<it>
    for: [secrets/pull, secrets/env, secrets/projected, configmaps/env, persistentvolumeclaims/data, persistentvolumeclaims/pod-scratch]
    headers: &node {impersonate-user: "system:node:<ns>", impersonate-group: "system:nodes"}
    fails: 404 NotFound
    eventually: true
  - for: [pods/pod, serviceaccounts/robot, "secrets?fieldSelector=metadata.name=pull", "pods?fieldSelector=spec.nodeName=<ns>"]
    do: GET <core>/<it>
    headers: *node
  - do: GET <core>/<it>
    for: [secrets/unused, secrets/data, configmaps/pull, persistentvolumeclaims/scratch, serviceaccounts/default, pods/other]
    headers: *node
    fails: 403 Forbidden
    message: "...: no relationship found between node '<ns>' and this object"
  - fails: 403 Forbidden
    headers: *node
    each:
    - {do: GET <core>/secrets, message: "...: No Object name found"}
    - {do: GET /api/v1/namespaces/default/secrets/pull}
    - {do: DELETE <core>/secrets/pull}
    - {do: GET <core>/pods}
    - {do: GET <core>/secrets/pull, headers: {impersonate-user: "system:node:other", impersonate-group: "system:nodes"}}
    - {do: GET <core>/secrets/pull, headers: {impersonate-user: "system:node:<ns>"}}
  - {do: DELETE <core>/pods/pod?gracePeriodSeconds=0}
  - {do: GET <core>/secrets/pull, headers: *node, fails: 403 Forbidden, eventually: true}

- name: a volume and its secrets follow the claim
  steps:
  - do: POST /api/v1/persistentvolumes
    body:
      metadata: {name: <ns>}
      spec:
        accessModes: [ReadWriteOnce]
        capacity: {storage: 1}
        claimRef: {namespace: <ns>, name: data}
        csi:
          driver: example.com
          volumeHandle: a
          nodeStageSecretRef: {namespace: default, name: <ns>}
          controllerPublishSecretRef: {namespace: <ns>, name: controller}
  - {do: GET /api/v1/persistentvolumes/<ns>, headers: *node, eventually: true}
  - {do: GET /api/v1/namespaces/default/secrets/<ns>, headers: *node, fails: 404 NotFound}
  - {for: [<ns>, controller], do: GET <core>/secrets/<it>, headers: *node, fails: 403 Forbidden}
  - {do: PATCH /api/v1/persistentvolumes/<ns>, body: {spec: {claimRef: {name: other}}}}
  - for: [persistentvolumes/<ns>, namespaces/default/secrets/<ns>]
    do: GET /api/v1/<it>
    headers: *node
    fails: 403 Forbidden
    eventually: true

- name: devices and attachments belong to one node
  steps:
  - do: PATCH <core>/pods/pod/status
    body: {status: {resourceClaimStatuses: [{name: a, resourceClaimName: forged}, {name: b, resourceClaimName: made}]}}
  - do: POST /apis/storage.k8s.io/v1/volumeattachments
    body: {metadata: {name: <ns>}, spec: {attacher: example.com, nodeName: <ns>, source: {persistentVolumeName: a}}}
  - do: POST /apis/resource.k8s.io/v1/resourceslices
    body: {metadata: {name: <ns>}, spec: {driver: example.com, nodeName: <ns>, pool: {name: <ns>, resourceSliceCount: 1}}}
  - headers: *node
    eventually: true
    each:
    - {do: GET /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims/made, fails: 404 NotFound}
    - {do: GET /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims/device, fails: 404 NotFound}
    - {do: GET /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims/forged, fails: 403 Forbidden}
    - {do: GET /apis/storage.k8s.io/v1/volumeattachments/<ns>}
    - {do: GET /apis/resource.k8s.io/v1/resourceslices/<ns>}
  - for: [storage.k8s.io/v1/volumeattachments, resource.k8s.io/v1/resourceslices]
    do: GET /apis/<it>/<ns>
    headers: {impersonate-user: "system:node:other", impersonate-group: "system:nodes"}
    fails: 403 Forbidden

- name: reviews see a node's selectors and tokens
  steps:
  - do: POST <review>
    eventually: true
    each:
    - body: {spec: {user: "system:node:<ns>", groups: ["system:nodes"], resourceAttributes: {verb: create, resource: serviceaccounts, subresource: token, namespace: <ns>, name: robot}}}
      want: {status: {$is: {allowed: true}}}
    - body: {spec: {user: "system:node:<ns>", groups: ["system:nodes"], resourceAttributes: {verb: create, resource: serviceaccounts, subresource: token, namespace: <ns>, name: default}}}
      want: {status: {allowed: false}}
    - body: {spec: {user: "system:node:<ns>", groups: ["system:nodes"], resourceAttributes: {verb: watch, resource: pods, fieldSelector: {requirements: [{key: spec.nodeName, operator: In, values: [<ns>]}]}}}}
      want: {status: {allowed: true}}
    - body: {spec: {user: "system:node:<ns>", groups: ["system:nodes"], resourceAttributes: {verb: watch, resource: pods, fieldSelector: {requirements: [{key: spec.nodeName, operator: In, values: [<ns>, b]}]}}}}
      want: {status: {allowed: false}}
    - body: {spec: {user: "system:node:", groups: ["system:nodes"], resourceAttributes: {verb: list, resource: services}}}
      want: {status: {$is: {allowed: false, reason: 'node: unknown node for user "system:node:"'}}}
  - do: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews
    headers: *node
    body: {spec: {namespace: <ns>}}
    want: {status: {incomplete: true, evaluationError: node authorizer does not support user rule resolution}}

- name: a node reads the claim that stands for its pod's extended resources
  since: "1.36"
  steps:
  - {do: GET /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims/extended, headers: *node, fails: 403 Forbidden}
  - do: POST <core>/pods
    body: {metadata: {name: b}, spec: {nodeName: <ns>, serviceAccountName: robot, containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]}}
  - do: PATCH <core>/pods/b/status
    body: {status: {extendedResourceClaimStatus: {resourceClaimName: extended, requestMappings: [{containerName: c, resourceName: example.com/gpu, requestName: r}]}}}
  - {do: GET /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims/extended, headers: *node, fails: 404 NotFound, eventually: true}

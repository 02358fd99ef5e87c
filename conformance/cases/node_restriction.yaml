# NodeRestriction. The node is granted every right through RBAC, so that only admission refuses.
let:
  kubelet: &kubelet {Impersonate-User: "system:node:<ns>", Impersonate-Group: "system:nodes"}
  self: /api/v1/nodes/<ns>
  pods: <core>/pods
  rbac: /apis/rbac.authorization.k8s.io/v1
  container: {name: c, image: i}
  pod: {metadata: {name: own}, spec: {serviceAccountName: runner, nodeName: <ns>, containers: [<container>]}}
  # For O=system:nodes, CN=system:node:other.
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIdE1JR1ZBZ0VBTURNeEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekVhTUJnR0ExVUVBd3dSYzNsegpkR1Z0T201dlpHVTZiM1JvWlhJd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DQUFUc3NmU1ZMVnhJCmIvTVBsdC80bEgrbE9SbEJVNDNDaEZtZUVId1htdUdIOHJCczdma2cyN1pqR3pmM2FpK3lwd1NjYmVzRzBYV2oKSzl1NlpEVFczaU1Bb0FBd0NnWUlLb1pJemowRUF3SURSd0F3UkFJZ2QxTWd1Ylc4SmplZkRBU2h0MXBRSFBpSAp3TzRGOXlsT0VFTjJRZkJ4RnlzQ0lEeVRpTnRTL1RWMEFLdFRXdC9EbHo5WWR5SFlEaldkMUhFaTR6MDdxRURXCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
  stub: MIG5MGICAQAwADBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABCTHRlKNu/CuzwIj3rkq2j+RlpWCEf6IINf/dm4b2B7OnSsiSeB7OMOS4WMitKppXJWnj1tgstDkr44PHaPxbBqgADAKBggqhkjOPQQDAgNHADBEAiBatJjOLDt28nzq2k2qcSt85aij+zZDsv7NVxdBh8FseQIgbercuB0r5McuEBmGFcUIKFgCmwxqs6yIBelnX64lWEM=
  certificates: /apis/certificates.k8s.io/v1/namespaces/<ns>/podcertificaterequests
  certified: {spec: {volumes: [{name: v, projected: {sources: [{podCertificate: {signerName: example.com/a, keyType: ED25519, credentialBundlePath: p}}]}}]}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}, as: runner}
- {do: POST /api/v1/nodes, body: {metadata: {name: <ns>}}, as: node}
- do: POST <rbac>/clusterroles
  body: {metadata: {name: <ns>}, rules: [{verbs: [create, update, patch, delete, list], apiGroups: ["*"], resources: ["*"]}]}
- do: POST <rbac>/clusterrolebindings
  body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: "system:node:<ns>"}]}
- {do: GET <core>/secrets, headers: *kubelet, eventually: true}
cases:
- name: a node edits only itself, and not what steers pods
  steps:
  - do: PATCH <self>
    headers: *kubelet
    each:
    - body: {metadata: {labels: {kubernetes.io/hostname: a, x.node.kubernetes.io/a: b, example.com/a: b}}}
    - body: {metadata: {labels: {node-role.kubernetes.io/master: "", node-restriction.kubernetes.io/a: b}}}
      fails: 403 Forbidden
      message: "...: is not allowed to modify labels: node-restriction.kubernetes.io/a, node-role.kubernetes.io/master"
    - {body: {spec: {taints: null}}, fails: 403 Forbidden, message: '...: node "<ns>" is not allowed to modify taints'}
    - body: {metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]}}
      fails: 403 Forbidden
      message: "...is not allowed to modify ownerReferences"
  - do: POST /api/v1/nodes?dryRun=All
    headers: *kubelet
    fails: 403 Forbidden
    each:
    - {body: {metadata: {name: other}}, message: 'nodes "other" is forbidden: node "<ns>" is not allowed to modify node "other"'}
    - {body: {metadata: {name: <ns>, labels: {k8s.io/a: b}}}, message: "...is not allowed to set the following labels: k8s.io/a"}

- name: a node creates only mirror pods that refer to nothing
  steps:
  - do: POST <pods>?dryRun=All
    headers: *kubelet
    body:
      metadata:
        name: a
        annotations: {kubernetes.io/config.mirror: x}
        ownerReferences: [{apiVersion: v1, kind: Node, name: <ns>, uid: <node.uid>, controller: true}]
      spec: {nodeName: <ns>, containers: [<container>]}
    eventually: true
    as: mirror
  - do: POST <pods>?dryRun=All
    headers: *kubelet
    from: <mirror>
    fails: 403 Forbidden
    each:
    - {body: {metadata: {annotations: null}, spec: {serviceAccountName: runner}}, message: "...can only create mirror pods"}
    - {body: {spec: {nodeName: other}}, message: "...can only create pods with spec.nodeName set to itself"}
    - {body: {metadata: {ownerReferences: null}}, message: "...can only create pods with an owner reference set to itself"}
    - {body: {metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: <ns>, uid: a}]}}, message: "...with a controller owner..."}
    - body: {metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: <ns>, uid: a, controller: true}]}}
      message: "...: node <ns> UID mismatch: expected a got <node.uid>"
    - {body: {spec: {volumes: [{name: v, configMap: {name: a}}]}}, message: "...can not create pods that reference configmaps"}
    - {body: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]}}, message: "...reference persistentvolumeclaims"}
    - {body: {spec: {volumes: [{name: v, csi: {driver: a}}]}}, message: "...reference csidrivers (via CSI volumes)"}

- name: a node reports on, evicts and deletes only its own pods
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: POST <pods>, from: <pod>, body: {metadata: {name: foreign}, spec: {nodeName: other}}}
  - {do: PATCH <pods>/own/status, headers: *kubelet, body: {status: {message: a}}}
  - headers: *kubelet
    fails: 403 Forbidden
    eventually: true
    each:
    - {do: PATCH <pods>/own, body: {metadata: {labels: {a: b}}}, message: '...unexpected operation "UPDATE", node...'}
    - {do: PATCH <pods>/own/status, body: {metadata: {labels: {a: b}}}, message: "...cannot update labels through pod status"}
    - do: PATCH <pods>/own/status
      body: {status: {nodeAllocatableResourceClaimStatuses: [{resourceClaimName: a}]}}
      message: "...cannot update node allocatable resource claim statuses"
    - {do: PATCH <pods>/own/resize, body: {}, message: '...unexpected pod subresource "resize"...'}
    - {do: PATCH <pods>/foreign/status, body: {status: {message: a}}, message: "...can only update pod status for pods with..."}
    - {do: DELETE <pods>/foreign, message: "...can only delete pods with spec.nodeName set to itself"}
    - do: POST <pods>/foreign/eviction
      body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: foreign}}
      message: "...: node <ns> can only evict pods with spec.nodeName set to itself"
  - {do: DELETE <pods>/own?gracePeriodSeconds=0, headers: *kubelet}
  - {do: DELETE <pods>/foreign?gracePeriodSeconds=0}

- name: a node gets tokens only for its pods and their audiences
  steps:
  - {do: POST /apis/storage.k8s.io/v1/csidrivers, body: {metadata: {name: <ns>}, spec: {tokenRequests: [{audience: driver}]}}}
  - do: POST <pods>
    from: <pod>
    body:
      spec:
        volumes:
        - {name: a, projected: {sources: [{serviceAccountToken: {path: t, audience: vault}}]}}
        - {name: b, csi: {driver: <ns>}}
    as: own
  - do: POST <core>/serviceaccounts/runner/token
    headers: *kubelet
    from: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: own, uid: <own.uid>}}}
    eventually: true
    each:
    - body: {}
    - body: {spec: {audiences: [vault]}}
    - body: {spec: {audiences: [driver]}}
    - body: {spec: {audiences: [other]}}
      fails: 403 Forbidden
      message: '...: system:node:<ns> is not authorized to request tokens for audience "other"'
    - {body: {spec: {audiences: [vault, driver]}}, fails: 403 Forbidden, message: "...: node may only request 0 or 1 audiences"}
    - {body: {spec: {boundObjectRef: null}}, fails: 403 Forbidden, message: "...: node requested token not bound to a pod"}
    - {body: {spec: {boundObjectRef: {name: none}}}, fails: 404 NotFound, message: 'pod "none" not found'}
  - {do: DELETE <pods>/own?gracePeriodSeconds=0}

- name: a node gets certificates only for its pods and their signers
  since: "1.37"
  steps:
  - {do: POST <pods>, from: <pod>, body: <certified>, as: own}
  - {do: POST <pods>, from: <pod>, body: {metadata: {name: foreign}, spec: {nodeName: other}}, as: foreign}
  - do: POST <certificates>
    headers: *kubelet
    body: &certificate
      metadata: {name: a}
      spec:
        {signerName: example.com/a, stubPKCS10Request: <stub>, podName: own, podUID: <own.uid>, nodeName: <ns>, nodeUID: <node.uid>,
         serviceAccountName: runner, serviceAccountUID: <runner.uid>}
    eventually: true
  - {do: GET <certificates>/a, headers: *kubelet, eventually: true}
  - {do: GET <certificates>/a, headers: {Impersonate-User: "system:node:other", Impersonate-Group: "system:nodes"}, fails: 403 Forbidden}
  - {do: DELETE <certificates>/a, headers: *kubelet, fails: 403 Forbidden, message: "...: unexpected operation DELETE"}
  - do: POST <certificates>
    headers: *kubelet
    from: *certificate
    fails: 403 Forbidden
    eventually: true
    each:
    - {body: {spec: {nodeName: other}}, message: '...NodeName="other", which is not the requesting node "<ns>"'}
    - {body: {spec: {podName: foreign, podUID: <foreign.uid>}}, message: '...: pod "<ns>/foreign" is not running on node "<ns>"...'}
    - {body: {spec: {serviceAccountName: other}}, message: '...contains serviceAccountName ("other") that differs from running pod ("runner")'}
    - {body: {spec: {signerName: example.com/b}}, message: '...does not mount a podCertificate projected volume for signer "example.com/b"'}
  - do: PATCH <rbac>/clusterroles/<ns>
    body: {rules: [{verbs: [request-serviceaccounts-podcertificate-signer], apiGroups: [certificates.k8s.io], resources: ["example.com:b"], resourceNames: [runner]}]}
  - {do: POST <certificates>, headers: *kubelet, from: *certificate, body: {metadata: {name: b}, spec: {signerName: example.com/b}}, eventually: true}

- name: a certificate is not for an object that is gone or replaced
  since: "1.37"
  beyond: the reference answers 500
  steps:
  - {do: POST <pods>, from: <pod>, body: <certified>, as: own}
  - do: POST <certificates>
    headers: *kubelet
    from: *certificate
    fails: 403 Forbidden
    each:
    - {body: {spec: {nodeUID: a}}, message: '...names node UID "a"...'}
    - {body: {spec: {podUID: a}}, message: '...names pod UID "a"...'}
    - {body: {spec: {serviceAccountUID: a}}, message: '...names service account UID "a"...'}
    - {body: {spec: {podName: none}}, message: '...the pod "none" named in the PodCertificateRequest was not found'}

- name: a node reports only the resize of a claim
  steps:
  - do: POST <core>/persistentvolumeclaims
    body: {metadata: {name: a}, spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {do: PATCH <core>/persistentvolumeclaims/a, body: {metadata: {finalizers: null}}}
  - do: PATCH <core>/persistentvolumeclaims/a/status
    headers: *kubelet
    each:
    - body: {status: {capacity: {storage: 1Gi}}}
    - {body: {status: {phase: Bound}}, fails: 403 Forbidden}
    - {body: {metadata: {labels: {a: b}}}, fails: 403 Forbidden}
    - {do: PATCH <core>/persistentvolumeclaims/a, body: {}, fails: 403 Forbidden, message: "...: may only update PVC status"}

- name: leases, drivers, slices and certificates carry the node's own name
  steps:
  - {do: POST /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases?dryRun=All, headers: *kubelet, body: {metadata: {name: <ns>}}}
  - headers: *kubelet
    fails: 403 Forbidden
    each:
    - do: POST /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases?dryRun=All
      body: {metadata: {name: other}}
      message: "...: can only access node lease with the same name as the requesting node"
    - do: POST /apis/coordination.k8s.io/v1/namespaces/<ns>/leases
      body: {metadata: {name: <ns>}}
      message: '...: can only access leases in the "kube-node-lease" system namespace'
    - do: POST /apis/storage.k8s.io/v1/csinodes?dryRun=All
      body: {metadata: {name: other}}
      message: "...: can only access CSINode with the same name as the requesting node"
    - do: POST /apis/resource.k8s.io/v1/resourceslices?dryRun=All
      body: {metadata: {name: a}, spec: {nodeName: other}}
      message: "...: can only create ResourceSlice with the same NodeName as the requesting node"
    - do: POST /apis/certificates.k8s.io/v1/certificatesigningrequests?dryRun=All
      body: {metadata: {name: a}, spec: {signerName: kubernetes.io/kubelet-serving, request: <request>, usages: [server auth]}}
      message: "...: can only create a node CSR with CN=system:node:<ns>"

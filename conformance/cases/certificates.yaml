# Requests for certificates, and trust bundles: who asked, who may approve, sign and attest, and what may not be asked for.
let:
  requests: /apis/certificates.k8s.io/v1/certificatesigningrequests
  rbac: /apis/rbac.authorization.k8s.io/v1
  clerk: &clerk {Impersonate-User: <ns>}
  # For O=system:masters, CN=m.
  pem: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIaE1JR0hBZ0VBTUNVeEZ6QVZCZ05WQkFvTURuTjVjM1JsYlRwdFlYTjBaWEp6TVFvd0NBWURWUVFEREFGdApNRmt3RXdZSEtvWkl6ajBDQVFZSUtvWkl6ajBEQVFjRFFnQUVwK2J6M1ROSU5uTVVvdjlxMDR1NE5lbEtJRkFRCm1FaHBkL3VLamNSemhEY3NZNlo3WUd4Tlk0b0VpVEN1T0orSHVIcVhkLzVuT2ZGQzRISFhIOXBXd2FBQU1Bb0cKQ0NxR1NNNDlCQU1DQTBrQU1FWUNJUURiSTd4UFF3SzNFcEx0NGhnZUxYbEdxQ3NqTCtTU1MrSTAwLy9yOUxreAp1UUloQUkrZGRTUmduOWgxa3ZyY1VtbFFPSGhsQlpXQVpRelhHTm5sU3dkdDh4R0gKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
  request: {metadata: {name: <ns>}, spec: {signerName: example.com/a, request: <pem>, usages: [client auth]}}
  approved: {status: {conditions: [{type: Approved, status: "True"}]}}
  writes: {verbs: ["*"], apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests, "*/approval", "*/status"]}
  bundles: /apis/certificates.k8s.io/v1/clustertrustbundles
  ofPods: /apis/certificates.k8s.io/v1/namespaces/<ns>/podcertificaterequests
  authority: |
    -----BEGIN CERTIFICATE-----
    MIIBezCCASGgAwIBAgIUHTl6u9fRvWq03YXy45G5QrmgHUUwCgYIKoZIzj0EAwIw
    EjEQMA4GA1UEAwwHZXhhbXBsZTAgFw0yNjEyMjUwOTM3MzdaGA8yMTI2MTIwMTA5
    MzczN1owEjEQMA4GA1UEAwwHZXhhbXBsZTBZMBMGByqGSM49AgEGCCqGSM49AwEH
    A0IABLzKU6UPLaN2v0LrPKnO0EAcoODByiYT1nkU2Ym1obKBIHpDDrvRniu23c8L
    7DMy5+Yxi4WV5qdObnvmD0R2m0+jUzBRMB0GA1UdDgQWBBT0Oa6f8DhB/2koeV2Q
    C8NqGOpopzAfBgNVHSMEGDAWgBT0Oa6f8DhB/2koeV2QC8NqGOpopzAPBgNVHRMB
    Af8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIQCtc2AwSF3LMDvqMRroUmYGOw+g
    7mM2xKfXCZmPe2UD4AIgfzOyO0bCf+owTp4mosSax79lNeWjP1Ic2i+Sqi2ixVA=
    -----END CERTIFICATE-----
cases:
- name: nobody can ask to be a master
  steps:
  - do: POST <requests>
    from: <request>
    body: {spec: {signerName: kubernetes.io/kube-apiserver-client}}
    fails: 403 Forbidden
    message: "...: use of kubernetes.io/kube-apiserver-client signer with system:masters group is not allowed"

- name: approving and signing need rights to the signer
  steps:
  - {do: POST <rbac>/clusterroles, body: {metadata: {name: <ns>}, rules: [<writes>]}}
  - do: POST <rbac>/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: <ns>}]}
  - do: POST <requests>
    headers: *clerk
    from: <request>
    body: {spec: {username: admin, groups: ["system:masters"]}}
    eventually: true
    want: {spec: {username: <ns>, groups: ["system:authenticated"]}}
  - do: PATCH <requests>/<ns>/approval
    headers: *clerk
    body: <approved>
    fails: 403 Forbidden
    message: '...: user not permitted to approve requests with signerName "example.com/a"'
  - do: PATCH <rbac>/clusterroles/<ns>
    body: {rules: [<writes>, {verbs: [approve], apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*]}]}
  - {do: PATCH <requests>/<ns>/approval, headers: *clerk, body: <approved>, want: <approved>, eventually: true}
  - {do: PATCH <requests>/<ns>/status, headers: *clerk, body: {}}
  - do: PATCH <requests>/<ns>/status
    headers: *clerk
    body: {status: {conditions: [{type: Approved, status: "True"}, {type: Failed, status: "True"}]}}
    fails: 403 Forbidden
    message: '...: user not permitted to sign requests with signerName "example.com/a"'

- name: a signer's trust bundle needs the right to attest
  since: "1.37"
  steps:
  - do: POST <rbac>/clusterroles
    body: {metadata: {name: <ns>}, rules: [&bundles {verbs: ["*"], apiGroups: [certificates.k8s.io], resources: [clustertrustbundles]}]}
  - &binding
    do: POST <rbac>/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: <ns>}]}
  - {do: POST <bundles>, headers: *clerk, body: {metadata: {name: <ns>}, spec: {trustBundle: <authority>}}, eventually: true}
  - do: POST <bundles>
    body: {metadata: {name: "example.com:<ns>:a"}, spec: {signerName: example.com/<ns>, trustBundle: <authority>}}
  - {do: GET <bundles>?fieldSelector=spec.signerName=example.com/<ns>, names: ["example.com:<ns>:a"]}
  - {do: "PATCH <bundles>/example.com:<ns>:a?dryRun=All", headers: *clerk, body: {metadata: {finalizers: [example.com/a]}}}
  - do: PATCH <bundles>/example.com:<ns>:a
    headers: *clerk
    body: {metadata: {labels: {a: b}}}
    fails: 403 Forbidden
    message: '...: user not permitted to attest for signerName "example.com/<ns>"'
  - do: PATCH <rbac>/clusterroles/<ns>
    body: {rules: [*bundles, {verbs: [attest], apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*]}]}
  - {do: "PATCH <bundles>/example.com:<ns>:a", headers: *clerk, body: {metadata: {labels: {a: b}}}, eventually: true}

- name: only its signer answers a pod's request, and only once
  since: "1.37"
  steps:
  - do: POST <ofPods>
    body:
      metadata: {name: a}
      spec:
        signerName: example.com/a
        podName: p
        podUID: "1"
        serviceAccountName: s
        serviceAccountUID: "2"
        nodeName: one
        nodeUID: "3"
        stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAnJ/pSHObQlzfFpniLkb6eWnsRt1jWQbi31KHT+I/iNigADAFBgMrZXADQQDjWrf6kYTnjeiAoc6w0FrOdFNAoMGnuFGb0UpbrFSGni8Uu1e5k0Ps8DN6cS/BbJn3a/x6IEo40yRgyHfz2/oP
    want: {spec: {maxExpirationSeconds: 86400}}
  - {do: GET <ofPods>?fieldSelector=spec.nodeName=one, names: [a]}
  - {do: POST <rbac>/clusterroles, body: {metadata: {name: <ns>}, rules: [<writes>]}}
  - *binding
  - {do: PATCH <ofPods>/a/status, headers: *clerk, body: {}, eventually: true}
  - do: PATCH <ofPods>/a/status
    headers: *clerk
    body: &denied {status: {conditions: [{type: Denied, status: "True", reason: Policy, lastTransitionTime: "2025-01-01T00:00:00Z"}]}}
    invalid: [Forbidden spec.signerName]
  - do: PATCH <rbac>/clusterroles/<ns>
    body: {rules: [<writes>, {verbs: [sign], apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/a]}]}
  - {do: PATCH <ofPods>/a/status, headers: *clerk, body: *denied, want: *denied, eventually: true}
  - {do: PATCH <ofPods>/a/status, body: {status: null}, invalid: [Invalid status]}

# CertificateSigningRequests: who asked, who may approve and sign, and what may not be asked for.
let:
  requests: /apis/certificates.k8s.io/v1/certificatesigningrequests
  rbac: /apis/rbac.authorization.k8s.io/v1
  clerk: &clerk {Impersonate-User: <ns>}
  # For O=system:masters, CN=m.
  pem: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIaE1JR0hBZ0VBTUNVeEZ6QVZCZ05WQkFvTURuTjVjM1JsYlRwdFlYTjBaWEp6TVFvd0NBWURWUVFEREFGdApNRmt3RXdZSEtvWkl6ajBDQVFZSUtvWkl6ajBEQVFjRFFnQUVwK2J6M1ROSU5uTVVvdjlxMDR1NE5lbEtJRkFRCm1FaHBkL3VLamNSemhEY3NZNlo3WUd4Tlk0b0VpVEN1T0orSHVIcVhkLzVuT2ZGQzRISFhIOXBXd2FBQU1Bb0cKQ0NxR1NNNDlCQU1DQTBrQU1FWUNJUURiSTd4UFF3SzNFcEx0NGhnZUxYbEdxQ3NqTCtTU1MrSTAwLy9yOUxreAp1UUloQUkrZGRTUmduOWgxa3ZyY1VtbFFPSGhsQlpXQVpRelhHTm5sU3dkdDh4R0gKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
  request: {metadata: {name: <ns>}, spec: {signerName: example.com/a, request: <pem>, usages: [client auth]}}
  approved: {status: {conditions: [{type: Approved, status: "True"}]}}
  writes: {verbs: ["*"], apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests, "*/approval", "*/status"]}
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

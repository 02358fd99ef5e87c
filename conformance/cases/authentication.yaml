# Service account tokens and the two reviews. The reference remembers a good token for ten seconds,
# so a token that is to be refused is not used before.
let:
  token: <core>/serviceaccounts/robot/token
  whoami: /apis/authentication.k8s.io/v1/selfsubjectreviews
  reviews: /apis/authentication.k8s.io/v1/tokenreviews
  name: system:serviceaccount:<ns>:robot
  pod:
    metadata: {name: a}
    spec:
      serviceAccountName: robot
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 0
      nodeName: <ns>
      containers: [{name: c, image: "example.com/app:1"}]
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: robot}}, as: robot}
cases:
- name: a token stands for its account
  steps:
  - do: POST <token>
    body: {}
    as: t
    want:
      kind: TokenRequest
      metadata: {name: robot, namespace: <ns>, uid: <robot.uid>, creationTimestamp: ...}
      spec: {audiences: [...], expirationSeconds: 3600}
      status: {token: ..., expirationTimestamp: ...}
  - do: POST <reviews>
    body: {spec: {token: <t.status.token>}}
    want:
      status:
        authenticated: true
        audiences: <t.spec.audiences>
        user:
          username: <name>
          uid: <robot.uid>
          groups: ["system:serviceaccounts", "system:serviceaccounts:<ns>", "system:authenticated"]
          extra: {$only: {authentication.kubernetes.io/credential-id: [JTI=...]}}
  - {do: GET <core>/secrets, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 403 Forbidden, message: ...<name>...}

- name: the caller can ask who it is
  steps:
  - do: POST <whoami>
    body: {}
    want: {kind: SelfSubjectReview, status: {userInfo: {username: ..., groups: {$has: ["system:authenticated"]}}}}
  - {do: GET <whoami>, fails: 405 MethodNotAllowed}

- name: a token is good only for its audiences
  steps:
  - {do: POST <token>, body: {spec: {audiences: [x, z]}}, as: t}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 401 Unauthorized}
  - do: POST <reviews>
    each:
    - body: {spec: {token: <t.status.token>, audiences: [z, other]}}
      want: {status: {authenticated: true, audiences: [z]}}
    - body: {spec: {token: <t.status.token>, audiences: [other]}}
      want: {status: {authenticated: null, error: '...token audiences ["x" "z"] is invalid for the target audiences ["other"]]'}}

- name: a review ignores the verdict that it is sent
  steps:
  - {do: POST <reviews>, body: {spec: {}}, fails: 400 BadRequest}
  - do: POST <reviews>
    body: {spec: {token: junk}, status: {authenticated: true, user: {username: boss}}}
    want: {status: {authenticated: null, error: invalid bearer token}}

- name: bad requests for a token
  steps:
  - {do: POST <core>/serviceaccounts, body: {metadata: {name: other}}}
  - {do: POST <core>/pods, from: <pod>, body: {spec: {serviceAccountName: other}}}
  - {do: POST <core>/secrets, body: {metadata: {name: a}}}
  - {do: POST <core>/serviceaccounts/missing/token, body: {}, fails: 404 NotFound}
  - {do: GET <token>, fails: 405 MethodNotAllowed}
  - do: POST <token>
    each:
    - {body: {metadata: {name: other}}, invalid: [Invalid metadata.name]}
    - {body: {metadata: {namespace: other}}, fails: 400 BadRequest}
    - {body: {metadata: {uid: other}}, fails: 409 Conflict}
    - {body: {spec: {expirationSeconds: 599}}, invalid: [Invalid spec.expirationSeconds]}
    - {body: {spec: {expirationSeconds: 4294967297}}, invalid: [Invalid spec.expirationSeconds]}
    - {body: {spec: {expirationSeconds: 4294967296}}, want: {status: {token: ...}}}
    - {body: {spec: {boundObjectRef: {}}}, fails: 400 BadRequest}
    - {body: {spec: {boundObjectRef: {apiVersion: apps/v1, kind: Pod, name: a}}}, fails: 400 BadRequest}
    - {body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod}}}, fails: 400 BadRequest}
    - {body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: a}}}, fails: 400 BadRequest, message: ...different serviceaccount name.}
    - {body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: missing}}}, fails: 404 NotFound}
    - {body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a, uid: other}}}, fails: 409 Conflict}

- name: a pod's token says where it runs, and outlives the node
  steps:
  - {do: POST /api/v1/nodes, body: {metadata: {name: <ns>}}, as: node}
  - {do: POST <core>/pods, body: <pod>, as: a}
  - {do: POST <token>, body: {spec: {expirationSeconds: 3607, boundObjectRef: {apiVersion: v1, kind: Pod, name: a}}}, as: t, want: {spec: {expirationSeconds: 3607}}}
  - {do: DELETE /api/v1/nodes/<ns>}
  - do: POST <reviews>
    body: {spec: {token: <t.status.token>}}
    want:
      status:
        user:
          extra:
            authentication.kubernetes.io/pod-name: [a]
            authentication.kubernetes.io/pod-uid: [<a.uid>]
            authentication.kubernetes.io/node-name: [<ns>]
            authentication.kubernetes.io/node-uid: [<node.uid>]

- name: a token dies with what it is bound to
  variants:
    pod: {kind: Pod, at: <core>/pods, id: a, object: <pod>}
    secret: {kind: Secret, at: <core>/secrets, id: a, object: {metadata: {name: a}}}
    node: {kind: Node, at: /api/v1/nodes, id: <ns>, object: {metadata: {name: <ns>}}}
  steps:
  - {do: POST <at>, body: <object>}
  - {do: POST <token>, body: {spec: {boundObjectRef: {apiVersion: v1, kind: <kind>, name: <id>}}}, as: t}
  - {do: DELETE <at>/<id>}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 401 Unauthorized}
  - {do: POST <at>, body: <object>}
  - do: POST <reviews>
    body: {spec: {token: <t.status.token>}}
    eventually: true
    want: {status: {authenticated: null, error: ...does not match service account...}}

- name: a token outlasts a deletion that has only begun
  steps:
  - {do: POST <core>/secrets, body: {metadata: {name: a, finalizers: [example.com/hold]}}}
  - {do: POST <token>, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a}}}, as: t}
  - {do: DELETE <core>/secrets/a}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}}

- name: a token does not outlast a deletion for long
  needs: time
  steps:
  - {do: POST <core>/secrets, body: {metadata: {name: a, finalizers: [example.com/hold]}}}
  - {do: POST <token>, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a}}}, as: t}
  - {do: DELETE <core>/secrets/a}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 401 Unauthorized, eventually: true}

- name: a deleted account is refused on the next request
  beyond: the reference goes on accepting a token for ten seconds
  steps:
  - {do: POST <token>, body: {}, as: t}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}}
  - {do: DELETE <core>/serviceaccounts/robot}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 401 Unauthorized}
  - {do: POST <core>/serviceaccounts, body: {metadata: {name: robot}}}
  - {do: GET /version, anonymous: true, headers: {authorization: Bearer <t.status.token>}, fails: 401 Unauthorized}

- name: the keys are published
  steps:
  - do: GET /.well-known/openid-configuration
    want: {issuer: "https://...", jwks_uri: "https://...", response_types_supported: [id_token], subject_types_supported: [public]}
  - do: GET /openid/v1/jwks
    want: {keys: {$has: [{use: sig, kid: ..., alg: ...}]}}
    wantHeaders: {content-type: application/jwk-set+json, cache-control: "public, max-age=3600"}
  - {do: GET /openid/v1/jwks, anonymous: true, fails: 403 Forbidden}

- name: no token is bound to a webhook
  steps:
  - {do: POST <core>/serviceaccounts, body: {metadata: {name: attester}}}
  - {do: POST <core>/serviceaccounts/attester/token, body: {spec: {expirationSeconds: 1, attestations: {a: [b]}}}, invalid: [Invalid spec.attestations]}
  - do: POST <core>/serviceaccounts/attester/token
    from: {spec: {audiences: [a], boundObjectRef: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, name: a}}}
    each:
    - {body: {spec: {audiences: [a, b]}}, invalid: [Invalid spec.audiences, Invalid spec.attestations]}
    - {body: {spec: {attestations: {a: [b]}}}, invalid: ["NotSupported spec.attestations[a]"]}
    - {body: {spec: {attestations: {admissionReviewAPIGroups: [a, b]}}}, invalid: ["Invalid spec.attestations[admissionReviewAPIGroups]"]}
    - {body: {spec: {attestations: {admissionReviewAPIGroups: [A]}}}, invalid: ["Invalid spec.attestations[admissionReviewAPIGroups][0]"]}
    - body: {spec: {attestations: {admissionReviewAPIGroups: [apps]}}}
      fails: 400 BadRequest
      message: ...Kind=MutatingWebhookConfiguration (feature gate APIServerWebhookAuthenticationToken is disabled)

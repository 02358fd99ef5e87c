# The reference learns of a new role or binding a moment later, so the first step that needs one is `eventually`.
let:
  rbac: /apis/rbac.authorization.k8s.io/v1
  roles: /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/roles
  bindings: /apis/rbac.authorization.k8s.io/v1/namespaces/<ns>/rolebindings
  review: /apis/authorization.k8s.io/v1/subjectaccessreviews
setup:
- {do: POST <roles>, body: {metadata: {name: own}}}
- do: POST <bindings>
  body: {metadata: {name: own}, roleRef: {kind: Role, name: own}, subjects: [{kind: User, name: <ns>}]}
cases:
- name: a rule grants its verbs on its resources in its namespace
  steps:
  - do: PATCH <roles>/own
    body:
      rules:
      - {apiGroups: [""], resources: [secrets, "pods/*"], verbs: [list]}
      - {apiGroups: [""], resources: [namespaces], verbs: [get]}
      - {apiGroups: ["*"], resources: ["*/scale"], verbs: [get]}
  - {do: GET <core>/secrets, headers: &user {impersonate-user: <ns>}, eventually: true}
  - headers: *user
    each:
    - {do: GET <core>}
    - {do: GET /apis/apps/v1/namespaces/<ns>/deployments/a/scale, fails: 404 NotFound}
  - headers: *user
    fails: 403 Forbidden
    each:
    - do: GET <core>/secrets/a
      message: 'secrets "a" is forbidden: User "<ns>" cannot get resource "secrets" in API group "" in the namespace "<ns>"'
    - {do: GET <core>/secrets?watch=true}
    - {do: GET <core>/pods}
    - {do: GET /api/v1/secrets}
    - {do: GET /api/v1/namespaces/default}
    - {do: GET /api/v1/namespaces/default/secrets}
    - {do: GET /apis/apps/v1/namespaces/<ns>/deployments/a}
  - {do: DELETE <bindings>/own}
  - {do: GET <core>/secrets, headers: *user, fails: 403 Forbidden, eventually: true}

- name: a selector on the name counts as the name
  steps:
  - do: PATCH <roles>/own
    body: {rules: [{apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [list, deletecollection]}]}
  - {for: [a, b], do: POST <core>/secrets, body: {metadata: {name: <it>}}}
  - {do: GET <core>/secrets?fieldSelector=metadata.name=a, headers: *user, names: [a], eventually: true}
  - {do: "GET <core>/secrets?fieldSelector=metadata.name=a,metadata.name=b", headers: *user, names: []}
  - headers: *user
    fails: 403 Forbidden
    each:
    - {do: GET <core>/secrets}
    - {do: GET <core>/secrets?fieldSelector=metadata.name=b}
    - {do: GET <core>/secrets?fieldSelector=metadata.name!=a}
    - {do: DELETE <core>/secrets?fieldSelector=metadata.name=a}

- name: a write that makes an object needs the right to create
  steps:
  - do: PATCH <roles>/own
    body: {rules: [{apiGroups: [""], resources: [secrets, limitranges], verbs: [patch, update]}]}
  - {do: POST <core>/secrets, body: {metadata: {name: a}}}
  - do: PATCH <core>/secrets/a?fieldManager=m
    type: apply
    headers: *user
    body: {apiVersion: v1, kind: Secret, metadata: {name: a}}
    eventually: true
  - headers: *user
    fails: 403 Forbidden
    message: ... "b" is forbidden...User "<ns>" cannot create resource ...
    each:
    - {do: PATCH <core>/secrets/b?fieldManager=m, type: apply, body: {apiVersion: v1, kind: Secret, metadata: {name: b}}}
    - {do: PUT <core>/limitranges/b, body: {metadata: {name: b}}}

- name: reviews say which binding allows, and which role is missing
  steps:
  - do: PATCH <roles>/own
    body: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  - do: PATCH <bindings>/own
    body: {subjects: [{kind: ServiceAccount, name: robot}, {kind: Group, name: <ns>}]}
  - do: POST <bindings>
    body: {metadata: {name: lost}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: lost}]}
  - do: POST <review>
    eventually: true
    each:
    - body: {spec: {user: "system:serviceaccount:<ns>:robot", resourceAttributes: &pods {namespace: <ns>, verb: get, resource: pods}}}
      want: {status: {$is: {allowed: true, reason: 'RBAC: allowed by RoleBinding "own/<ns>" of Role "own" to ServiceAccount "robot/<ns>"'}}}
    - body: {spec: {groups: [<ns>], resourceAttributes: *pods}}
      want: {status: {allowed: true, reason: ... to Group "<ns>"}}
    - body: {spec: {user: <ns>, resourceAttributes: *pods}, status: {allowed: true}}
      want: {status: {$is: {allowed: false}}}
    - body: {spec: {user: lost, resourceAttributes: *pods}}
      want: {status: {$is: {allowed: false, reason: 'rbac: RBAC: clusterrole.rbac.authorization.k8s.io "<ns>" not found'}}}
    - body: {spec: {groups: ["system:monitoring"], nonResourceAttributes: {verb: get, path: /readyz/ping}}}
      want: {status: {reason: 'RBAC: allowed by ClusterRoleBinding "system:monitoring" of ClusterRole "system:monitoring" to Group "system:monitoring"'}}
  - do: POST /apis/authorization.k8s.io/v1/namespaces/<ns>/localsubjectaccessreviews
    body: {spec: {groups: [<ns>], resourceAttributes: *pods}}
    accept: yaml
    want: {kind: LocalSubjectAccessReview, metadata: {namespace: <ns>}, status: {allowed: true}}
  - headers: {impersonate-user: "system:serviceaccount:<ns>:robot"}
    each:
    - do: POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews
      body: {spec: {resourceAttributes: *pods}}
      want: {status: {allowed: true}}
    - do: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews
      body: {spec: {namespace: <ns>}}
      want:
        status:
          incomplete: false
          resourceRules: {$has: [{$is: {verbs: [get], apiGroups: [""], resources: [pods]}}]}
          nonResourceRules: {$has: [{nonResourceURLs: {$has: [/version]}}]}
    - {do: POST <review>, body: {spec: {user: a, resourceAttributes: *pods}}, fails: 403 Forbidden}

- name: a review that asks nothing clear is refused
  steps:
  - do: POST <review>
    each:
    - {body: {metadata: {name: a}}, invalid: [Invalid spec, Invalid spec.user, Invalid metadata]}
    - {body: {spec: {user: a, resourceAttributes: {}, nonResourceAttributes: {}}}, invalid: [Invalid spec]}
    - body: {spec: {user: a, resourceAttributes: {fieldSelector: {}, labelSelector: {rawSelector: a, requirements: [{key: a, operator: In}]}}}}
      invalid:
      - Required spec.resourceAttributes.fieldSelector.requirements
      - Invalid spec.resourceAttributes.labelSelector.rawSelector
      - Required spec.resourceAttributes.labelSelector.requirements[0].values
    - body: {spec: {user: a, resourceAttributes: {fieldSelector: {rawSelector: a}}}}
      want: {status: {evaluationError: spec.resourceAttributes.fieldSelector ignored due to parse error}}
  - do: POST /apis/authorization.k8s.io/v1/namespaces/<ns>/localsubjectaccessreviews
    each:
    - {body: {spec: {user: a, resourceAttributes: {namespace: default}}}, invalid: [Invalid spec.resourceAttributes.namespace]}
    - {body: {spec: {user: a, nonResourceAttributes: {}}}, invalid: [Invalid spec.nonResourceAttributes]}
  - {do: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {}, fails: 400 BadRequest}

- name: nobody writes a role with more than they have
  steps:
  - do: PATCH <roles>/own
    body:
      rules:
      - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, update, patch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [free], verbs: [escalate]}
      - {apiGroups: [""], resources: [pods, "*/status"], verbs: [get]}
      - {apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [get]}
  - do: POST <roles>
    headers: *user
    body: {metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods, secrets, pods/status], resourceNames: [a], verbs: [get]}]}
    eventually: true
  - headers: *user
    fails: 403 Forbidden
    message: "roles.rbac.authorization.k8s.io \"...\" is forbidden: user \"<ns>\" (groups=[\"system:authenticated\"]) is attempting
      to grant RBAC permissions not currently held:\n{APIGroups:[\"\"], Resources:[\"pods\"], Verbs:[\"list\"]}\n{APIGroups:[\"\"],
      Resources:[\"secrets\"], Verbs:[\"get\" \"list\"]}"
    each:
    - {do: POST <roles>, body: {metadata: {name: free}, rules: &more [{apiGroups: [""], resources: [pods, secrets], verbs: [get, list]}]}}
    - {do: PUT <roles>/a, body: {metadata: {name: a}, rules: *more}}
    - {do: PUT <roles>/b, body: {metadata: {name: b}, rules: *more}}
    - {do: PATCH <roles>/a?dryRun=All, body: {rules: *more}}
    - do: PATCH <roles>/a?fieldManager=m&force=true
      type: apply
      body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: *more}
  - {do: PATCH <roles>/a, headers: *user, body: {rules: [{apiGroups: ["*"], resources: [pods], verbs: [get]}]}, fails: 403 Forbidden}
  - {do: PUT <roles>/free, headers: *user, body: {metadata: {name: free}, rules: *more}, code: 201}
  - {do: POST <roles>, body: {metadata: {name: mighty}, rules: *more}}
  - headers: *user
    do: PATCH <roles>/mighty
    each:
    - {body: {metadata: {finalizers: [example.com/a]}}}
    - {body: {metadata: {finalizers: null}}}
    - {body: {metadata: {labels: {a: b}}}, fails: 403 Forbidden}

- name: a rule too large to check is refused
  beyond: the reference works through the whole product of the lists
  steps:
  - {do: PATCH <roles>/own, body: {rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}]}}
  - do: POST <roles>
    headers: *user
    body:
      metadata: {name: a}
      rules: [{verbs: &all [a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r, s, t, u, v, w], apiGroups: *all, resources: *all, resourceNames: *all}]
    fails: 403 Forbidden
    message: ...too many to check for escalation

- name: nobody binds a role with more than they have
  steps:
  - do: PATCH <roles>/own
    body:
      rules:
      - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, patch]}
      - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: ["system:heapster"], verbs: [bind]}
  - {do: POST <bindings>, headers: *user, body: {metadata: {name: a}, roleRef: {kind: Role, name: own}}, eventually: true}
  - {do: POST <bindings>, body: {metadata: {name: boss}, roleRef: {kind: ClusterRole, name: cluster-admin}}}
  - do: POST <bindings>
    headers: *user
    each:
    - {body: {metadata: {name: b}, roleRef: {kind: ClusterRole, name: "system:heapster"}}}
    - {body: {metadata: {name: c}, roleRef: {kind: ClusterRole, name: cluster-admin}}, fails: 403 Forbidden}
    - {body: {metadata: {name: c}, roleRef: {kind: Role, name: later}}, fails: 404 NotFound}
    - {do: PATCH <bindings>/boss, body: {subjects: [{kind: User, name: <ns>}]}, fails: 403 Forbidden}

- name: an aggregation rule takes every right
  steps:
  - do: POST <rbac>/clusterroles
    body: {metadata: {name: <ns>}, rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [create]}]}
  - do: POST <rbac>/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: <ns>}]}
  - do: POST <rbac>/clusterroles
    headers: *user
    body: {metadata: {name: <ns>-all}, aggregationRule: {clusterRoleSelectors: [{}]}}
    fails: 403 Forbidden
    message: ...must have cluster-admin privileges to use the aggregationRule
    eventually: true

- name: an aggregated role follows the roles that it selects
  needs: controllers
  steps:
  - do: POST <rbac>/clusterroles
    each:
    - body: {metadata: {name: <ns>}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: <ns>}}]}}
    - body: {metadata: {name: <ns>-b, labels: {part: <ns>}}, rules: [&b {nonResourceURLs: [/b], verbs: [get]}, &a {nonResourceURLs: [/a], verbs: [get]}]}
    - body: {metadata: {name: <ns>-a, labels: {part: <ns>}}, rules: [*a]}
  - do: GET <rbac>/clusterroles/<ns>
    want:
      rules: [*a, *b]
      metadata: {managedFields: {$has: [{manager: clusterrole-aggregation-controller, operation: Apply}]}}
    eventually: true
  - {do: DELETE <rbac>/clusterroles/<ns>-b}
  - {do: PATCH <rbac>/clusterroles/<ns>-a, body: {metadata: {labels: null}}}
  - {do: GET <rbac>/clusterroles/<ns>, want: {rules: {$is: null}}, eventually: true}

- name: an impersonated user has the groups that its name implies
  steps:
  - do: POST <rbac>/clusterroles
    body: {metadata: {name: <ns>}, rules: [{nonResourceURLs: [/<ns>], verbs: [get]}]}
  - do: POST <rbac>/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: Group, name: "system:serviceaccounts:<ns>"}]}
  - {do: GET /<ns>, headers: {impersonate-user: "system:serviceaccount:<ns>:a"}, code: 404, eventually: true}
  - fails: 403 Forbidden
    each:
    - {do: GET /<ns>, headers: {impersonate-user: "system:serviceaccount:<ns>:a", impersonate-group: other}}
    - {do: GET /<ns>, headers: {impersonate-user: "system:serviceaccount:<ns>:a:b"}}
    - {do: GET /api, headers: {impersonate-user: "system:anonymous"}}
    - {do: GET /api, headers: {impersonate-user: a, impersonate-group: "system:unauthenticated"}}
  - {do: GET /api/v1/namespaces/<ns>, headers: {impersonate-other: a}}

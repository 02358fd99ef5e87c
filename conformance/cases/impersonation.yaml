# Constrained impersonation. The actor is a service account of the case's own, since a server remembers which sort of
# grant last served a user, and words its refusal by that.
let:
  rbac: /apis/rbac.authorization.k8s.io/v1
  role: /apis/rbac.authorization.k8s.io/v1/clusterroles/<ns>
  whoami: /apis/authentication.k8s.io/v1/selfsubjectreviews
  group: [authentication.k8s.io]
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: actor}}}
- {do: POST <core>/pods, body: {metadata: {name: a}, spec: {serviceAccountName: actor, nodeName: <ns>, containers: [{name: c, image: i}]}}}
- {do: POST <core>/serviceaccounts/actor/token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: a}}}, as: t}
- {do: POST <rbac>/clusterroles, body: {metadata: {name: <ns>}}}
- do: POST <rbac>/clusterrolebindings
  body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: ServiceAccount, namespace: <ns>, name: actor}]}
- {do: GET /api, anonymous: true, headers: {authorization: &actor Bearer <t.status.token>}, eventually: true}
cases:
- name: a user is lent for the listed requests only
  since: "1.36"
  steps:
  - do: GET <core>/secrets
    anonymous: true
    headers: &ann {authorization: *actor, impersonate-user: ann}
    fails: 403 Forbidden
    message: '...:actor" cannot impersonate-on:user-info:list resource "secrets" in API group "" in the namespace "<ns>"...'
  - do: PATCH <role>
    body:
      rules:
      - {verbs: ["impersonate:user-info"], apiGroups: <group>, resources: [users], resourceNames: [ann]}
      - {verbs: ["impersonate-on:user-info:list"], apiGroups: [""], resources: [secrets]}
      - {verbs: ["impersonate-on:user-info:get"], nonResourceURLs: [/api]}
  - {do: GET /api, anonymous: true, headers: *ann, eventually: true}
  - anonymous: true
    headers: *ann
    fails: 403 Forbidden
    each:
    - {do: GET <core>/secrets, message: '...User "ann" cannot list resource "secrets"...'}
    - {do: GET <core>/secrets/a, message: 'secrets "a" is forbidden: ... cannot impersonate-on:user-info:get resource "secrets"...'}
    - {do: GET /apis, message: '...cannot impersonate-on:user-info:get path "/apis"...'}
    - do: GET /api
      headers: {authorization: *actor, impersonate-user: bob}
      message: 'users.authentication.k8s.io "bob" is forbidden: ... cannot impersonate:user-info resource "users"...'

- name: each part of a user is a right, and some cannot be granted
  since: "1.36"
  steps:
  - do: PATCH <role>
    body:
      rules:
      - {verbs: ["impersonate-on:user-info:create"], apiGroups: <group>, resources: [selfsubjectreviews]}
      - {verbs: ["impersonate:user-info"], apiGroups: <group>, resources: [users, groups, userextras/example.com/a, userextras/plain]}
      - {verbs: ["impersonate:user-info"], apiGroups: <group>, resources: [uids], resourceNames: ["7"]}
  - do: POST <whoami>
    anonymous: true
    headers: {authorization: *actor, impersonate-user: ann, impersonate-uid: "7", impersonate-group: staff, impersonate-extra-example.com%2fa: b}
    body: {}
    eventually: true
    want: {status: {userInfo: {username: ann, uid: "7", groups: [staff, "system:authenticated"], extra: {example.com/a: [b]}}}}
  - do: POST <whoami>
    anonymous: true
    body: {}
    fails: 403 Forbidden
    each:
    - {headers: {authorization: *actor, impersonate-user: ann, impersonate-uid: "8"}, message: 'uids.authentication.k8s.io "8" is...'}
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-group: "system:masters"}
      message: 'groups.authentication.k8s.io "system:masters" is forbidden: ...: impersonating the system:masters group is not allowed'
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-group: ""}
      message: "...: impersonating the empty string group is not allowed"
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-extra-example.com%2fb: b}
      message: '...cannot impersonate:user-info resource "userextras/example.com/b"...'
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-extra-plain: b}
      message: '...: impersonating an invalid key in extra is not allowed: extra.key: Invalid value: "plain": must be a domain-prefixed path...'
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-extra-example.com%2f%41: b}
      message: '...: impersonating a non-lowercase key in extra is not allowed: "example.com/A"'
    - headers: {authorization: *actor, impersonate-user: ann, impersonate-extra-example.com%2fa: ""}
      message: 'userextras.authentication.k8s.io is forbidden: ...: impersonating the empty string value in extra is not allowed'
    - {headers: {authorization: *actor, impersonate-user: "system:node:a"}, message: ...cannot impersonate-on:arbitrary-node:create...}
    - {headers: {authorization: *actor, impersonate-user: "system:serviceaccount:a:b"}, message: ...cannot impersonate-on:serviceaccount:create...}

- name: a node or an account comes with its groups and nothing else
  since: "1.36"
  variants:
    own node: {sort: associated-node, resource: nodes, listed: [], user: "system:node:<ns>", other: "system:node:b", groups: ["system:nodes", "system:authenticated"]}
    any node: {sort: arbitrary-node, resource: nodes, listed: [a], user: "system:node:a", other: "system:node:<ns>", groups: ["system:nodes", "system:authenticated"]}
    account:
      sort: serviceaccount
      resource: serviceaccounts
      listed: [a]
      user: "system:serviceaccount:x:a"
      other: "system:serviceaccount:x:b"
      groups: ["system:serviceaccounts", "system:serviceaccounts:x", "system:authenticated"]
  steps:
  - do: PATCH <role>
    body:
      rules:
      - {verbs: ["impersonate-on:<sort>:create"], apiGroups: <group>, resources: [selfsubjectreviews]}
      - {verbs: ["impersonate:<sort>"], apiGroups: <group>, resources: [<resource>], resourceNames: <listed>}
      - {verbs: ["impersonate:<sort>"], apiGroups: <group>, resources: [groups]}
  - do: POST <whoami>
    anonymous: true
    headers: {authorization: *actor, impersonate-user: <user>}
    body: {}
    eventually: true
    want: {status: {userInfo: {$only: {username: <user>, groups: <groups>}}}}
  - anonymous: true
    fails: 403 Forbidden
    each:
    - {do: POST <whoami>, body: {}, headers: {authorization: *actor, impersonate-user: <other>}}
    - do: POST <whoami>
      body: {}
      headers: {authorization: *actor, impersonate-user: <user>, impersonate-group: staff}
      message: '...cannot impersonate resource...'
    - {do: GET /api, headers: {authorization: *actor, impersonate-user: <user>}, message: '...cannot impersonate-on:<sort>:get path...'}

- name: the plain verb allows any request and implies no group for a node
  steps:
  - {do: PATCH <role>, body: {rules: [{verbs: [impersonate], apiGroups: [""], resources: [users], resourceNames: ["system:node:a"]}]}}
  - do: POST <whoami>
    anonymous: true
    headers: {authorization: *actor, impersonate-user: "system:node:a"}
    body: {}
    eventually: true
    want: {status: {userInfo: {groups: ["system:authenticated"]}}}
  - {do: GET /api, anonymous: true, headers: *ann, fails: 403 Forbidden, message: 'users "ann" is forbidden: ... cannot impersonate resource "users"...'}

- name: the constrained verbs mean nothing without their gate
  until: "1.35"
  steps:
  - do: PATCH <role>
    body:
      rules:
      - {verbs: ["impersonate:user-info"], apiGroups: <group>, resources: [users]}
      - {verbs: ["impersonate-on:user-info:get", get], nonResourceURLs: [/api, /<ns>]}
  - {do: GET /<ns>, anonymous: true, headers: {authorization: *actor}, code: 404, eventually: true}
  - {do: GET /api, anonymous: true, headers: *ann, fails: 403 Forbidden, message: '...cannot impersonate resource "users"...'}

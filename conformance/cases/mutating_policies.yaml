# MutatingAdmissionPolicy. Each policy matches only the case's namespace. The reference takes some seconds to see a
# policy or a kind's schema, so the first step that needs it is repeated.
let:
  policies: /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies
  bindings: /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings
  try: <core>/configmaps?dryRun=All
  here: {matchLabels: {kubernetes.io/metadata.name: <ns>}}
  maps: {operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
  pods: {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  policy:
    metadata: {name: <ns>}
    spec: {reinvocationPolicy: Never, matchConstraints: {namespaceSelector: <here>, resourceRules: [<maps>]}}
  binding: {metadata: {name: <ns>}, spec: {policyName: <ns>}}
  map: {metadata: {name: a}, data: {k: v}}
  denied: "policy '<ns>' with binding '<ns>' denied request"
  appendX: {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'replace', path: '/data/k', value: object.data.k + 'x'}]"}}
cases:
- name: a configuration is merged by the keys of lists, and the built-in plugins see it
  since: "1.36"
  steps:
  - {do: POST <core>/serviceaccounts, body: {metadata: {name: own}}}
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConstraints: {resourceRules: [<pods>]}
        mutations:
        - patchType: ApplyConfiguration
          applyConfiguration:
            expression: >-
              Object{
                metadata: Object.metadata{labels: {'in': namespaceObject.metadata.name}},
                spec: Object.spec{
                  activeDeadlineSeconds: 3.0,
                  initContainers: [Object.spec.initContainers{name: 'side', image: 'side:1'}],
                  containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: 'mirror/' + c.image})
                }
              }
  - {do: POST <bindings>, body: <binding>}
  - do: POST <core>/pods?dryRun=All
    body: {metadata: {name: a, labels: {own: label}}, spec: {serviceAccountName: own, containers: [{name: c, image: "i:1", args: [kept]}]}}
    eventually: true
    want:
      metadata: {labels: {$is: {own: label, in: <ns>}}}
      spec:
        activeDeadlineSeconds: 3
        containers: [{name: c, image: "mirror/i:1", args: [kept]}]
        initContainers: [{name: side, imagePullPolicy: IfNotPresent, volumeMounts: [{name: kube-api-access-...}]}]

- name: each mutation sees the last one's result, and a failed test changes nothing
  since: "1.36"
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConditions: [{name: named, expression: object.metadata.name != 'spared'}]
        variables: [{name: k, expression: object.data.k}]
        mutations:
        - <appendX>
        - patchType: JSONPatch
          jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/data/no', value: 'a'}, JSONPatch{op: 'test', path: '/data/k', value: 'v'}]"}
        - patchType: JSONPatch
          jsonPatch:
            expression: >-
              [JSONPatch{op: 'add', path: '/metadata/labels', value: {'by': request.operation}},
               JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('example.com/k'), value: variables.k}]
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: <map>, eventually: true, want: {data: {$is: {k: vx}}, metadata: {labels: {$is: {by: CREATE, example.com/k: vx}}}}}
  - {do: POST <try>, from: <map>, body: {metadata: {name: spared}}, want: {data: {$is: {k: v}}}}
  - {do: POST <core>/configmaps, body: <map>}
  - {do: PATCH <core>/configmaps/a, body: {data: {k: w}}, want: {data: {k: wx}, metadata: {labels: {by: UPDATE}}}}
  - {do: DELETE <core>/configmaps/a}

- name: a policy that asks for it is invoked once more
  since: "1.36"
  steps:
  - {do: POST <policies>, from: <policy>, body: {spec: {reinvocationPolicy: IfNeeded, mutations: [<appendX>]}}}
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: <map>, eventually: true, want: {data: {k: vxx}}}

- name: a policy runs for each param
  since: "1.36"
  steps:
  - {do: POST <core>/secrets, for: [p, q], body: {metadata: {name: <it>, labels: {param: "yes"}}}}
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        paramKind: {apiVersion: v1, kind: Secret}
        mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {params.metadata.name: 'seen'}}"}}]
  - {do: POST <bindings>, from: <binding>, body: {spec: {paramRef: {selector: {matchLabels: {param: "yes"}}, parameterNotFoundAction: Deny}}}}
  - {do: POST <try>, body: <map>, eventually: true, want: {data: {$is: {k: v, p: seen, q: seen}}}}
  - {do: DELETE <core>/secrets/<it>, for: [p, q]}
  - do: POST <try>
    body: <map>
    eventually: true
    fails: 403 Forbidden
    message: "<denied>: failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"

- name: a mutation that fails is for the failure policy to judge
  since: "1.36"
  variants:
    missing key: {expression: "Object{data: object.absent}", why: "expression '...' resulted in error: no such key: absent"}
    unknown field: {expression: "Object{colour: 1}", why: "error applying patch: failed to convert patch object to typed object: .colour: field not declared in schema"}
    "null": {expression: "Object{data: null}", why: "error applying patch: failed to convert patch object to typed object: .data: ..."}
    type name: {expression: "Object{metadata: Object.spec{}}", why: 'type mismatch: unexpected type name "Object.spec", expected "Object.metadata", ...'}
    atomic:
      expression: "Object{metadata: Object.metadata{ownerReferences: [Object.metadata.ownerReferences{uid: 'a'}]}}"
      why: "error applying patch: invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: .metadata.ownerReferences[0]"
    cost: {expression: "Object{data: {'k': string(size(lists.range(1000000)))}}", why: "...actual cost limit exceeded"}
  steps:
  - do: POST <policies>
    from: <policy>
    body: {spec: {mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: <expression>}}, <appendX>]}}
  - {do: POST <bindings>, body: <binding>}
  - do: POST <try>
    body: <map>
    eventually: true
    fails: 403 Invalid
    want: {message: "<denied>: <why>", details: {name: a, kind: configmaps, causes: [{message: "<denied>: <why>"}]}}
  - {do: PATCH <policies>/<ns>, body: {spec: {failurePolicy: Ignore}}}
  - {do: POST <try>, body: <map>, eventually: true, want: {data: {$is: {k: vx}}}}

- name: a patch that adds an unknown field is refused under any failure policy
  since: "1.36"
  steps:
  - do: POST <policies>
    from: <policy>
    body: {spec: {failurePolicy: Ignore, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/colour', value: 1}]"}}]}}
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: <map>, eventually: true, fails: 500 InternalError, message: '...strict decoding error: unknown field "colour"'}

- name: a policy changes the version of a built-in kind that it names
  beyond: the reference cannot convert the result back, and fails the mutation
  since: "1.36"
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers]}]}
        mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{targetCPUUtilizationPercentage: 33}}"}}]
  - {do: POST <bindings>, body: <binding>}
  - do: POST /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers?dryRun=All
    body: {metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
    eventually: true
    want: {apiVersion: autoscaling/v2, spec: {metrics: [{resource: {name: cpu, target: {averageUtilization: 33}}}]}}

- name: a custom object is merged by the schema of the version that the policy names
  since: "1.36"
  steps:
  - do: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
    body:
      metadata: {name: widgets.<ns>.example.com}
      spec:
        group: <ns>.example.com
        scope: Namespaced
        names: {plural: widgets, kind: Widget}
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                spec: {type: object, properties: {size: {type: integer, default: 1}}}
        - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [<ns>.example.com], apiVersions: [v1], resources: [widgets]}]}
        mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{tags: ['b'], spec: Object.spec{}}"}}]
  - {do: POST <bindings>, body: <binding>}
  - do: POST /apis/<ns>.example.com/v2/namespaces/<ns>/widgets?dryRun=All
    body: {apiVersion: <ns>.example.com/v2, kind: Widget, metadata: {name: a}, tags: [a]}
    eventually: true
    want: {apiVersion: <ns>.example.com/v2, tags: [a, b], spec: {size: 1}}

- name: whoever names params must be able to read them
  since: "1.36"
  steps:
  - do: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
    body: {metadata: {name: <ns>}, rules: [{verbs: [create], apiGroups: [admissionregistration.k8s.io], resources: ["*"]}]}
  - do: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: <ns>}]}
  - do: POST <policies>
    headers: {Impersonate-User: <ns>}
    from: <policy>
    body: {spec: {paramKind: {apiVersion: v1, kind: Secret}, mutations: [<appendX>]}}
    eventually: true
    invalid: [Forbidden spec.paramKind]
  - do: POST <bindings>
    headers: {Impersonate-User: <ns>}
    from: <binding>
    body: {spec: {paramRef: {name: a, parameterNotFoundAction: Allow}}}
    invalid: [Forbidden spec.paramRef]

- name: the kinds are not served before they are stable
  until: "1.35"
  steps:
  - {do: GET <policies>, fails: 404 NotFound}
  - {do: GET <bindings>, fails: 404 NotFound}

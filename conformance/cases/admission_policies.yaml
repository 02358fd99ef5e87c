# ValidatingAdmissionPolicy. Each policy matches only the case's namespace. The reference takes up to a second to see a
# policy, so the first step that needs it is repeated.
let:
  policies: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  bindings: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  try: <core>/secrets?dryRun=All
  here: {matchLabels: {kubernetes.io/metadata.name: <ns>}}
  secrets: {operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
  policy: {metadata: {name: <ns>}, spec: {matchConstraints: {namespaceSelector: <here>, resourceRules: [<secrets>]}}}
  binding: {metadata: {name: <ns>}, spec: {policyName: <ns>, validationActions: [Deny]}}
  denied: "ValidatingAdmissionPolicy '<ns>' with binding '<ns>' denied request"
  warned: "Validation failed for ValidatingAdmissionPolicy '<ns>' with binding '<ns>'"
  maps: {apiVersion: v1, kind: ConfigMap}
cases:
- name: a false validation denies with its reason and message
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        variables:
        - {name: name, expression: object.metadata.name}
        - {name: loud, expression: variables.name.upperAscii()}
        - {name: unused, expression: object.absent}
        validations:
        - {expression: " variables.name != 'plain' "}
        - {expression: "variables.name != 'worded'", message: not this one, reason: Forbidden}
        - {expression: "variables.name != 'computed'", messageExpression: "'not ' + variables.loud", reason: RequestEntityTooLarge}
        - {expression: "variables.name != 'fallback'", messageExpression: "string(object.absent)", message: plan b}
        - {expression: "variables.name != 'lines'", messageExpression: "'a\\nb'"}
        - {expression: "variables.name != 'broken' || object.absent == 1"}
        - {expression: "variables.name != 'lazy' || variables.unused == 1"}
  - {do: POST <bindings>, body: <binding>}
  - do: POST <try>
    body: {metadata: {name: plain}}
    eventually: true
    fails: 422 Invalid
    want:
      message: "secrets \"plain\" is forbidden: <denied>: failed expression: variables.name != 'plain'"
      details: {name: plain, kind: secrets, causes: [{$only: {message: "<denied>: failed expression: variables.name != 'plain'"}}]}
  - do: POST <try>
    each:
    - {body: {metadata: {name: fine}}}
    - {body: {metadata: {name: worded}}, fails: 403 Forbidden, message: "...<denied>: not this one"}
    - {body: {metadata: {name: computed}}, fails: 413 RequestEntityTooLarge, message: "...<denied>: not COMPUTED"}
    - {body: {metadata: {name: fallback}}, fails: 422 Invalid, message: "...<denied>: plan b"}
    - {body: {metadata: {name: lines}}, fails: 422 Invalid, message: "...<denied>: failed expression: variables.name != 'lines'"}
    - {body: {metadata: {name: broken}}, fails: 422 Invalid, message: "...<denied>: expression '...' resulted in error: no such key: absent"}
    - {body: {metadata: {name: lazy}}, fails: 422 Invalid, message: '...resulted in error: composited variable "unused" fails to evaluate: no such key: absent'}
  - {do: DELETE <bindings>/<ns>}
  - {do: POST <try>, body: {metadata: {name: plain}}, eventually: true}

- name: applies from the next request
  beyond: the reference takes up to a second
  steps:
  - {do: POST <policies>, from: <policy>, body: {spec: {validations: [{expression: "false"}]}}}
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: {metadata: {name: a}}, fails: 422 Invalid}
  - {do: PATCH <policies>/<ns>, body: {spec: {validations: [{expression: "true"}]}}}
  - {do: POST <try>, body: {metadata: {name: a}}}

- name: expressions see the request, the namespace and the authorizer
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        validations:
        - expression: "false"
          messageExpression: >-
            [request.operation, request.name, request.kind.kind, request.resource.resource, string(request.options.kind),
            string(request.dryRun), string(object == null), string(oldObject == null), string(has(request.subResource))].join(' ')
        - expression: namespaceObject.metadata.name == request.namespace && namespaceObject.status.phase == 'Active'
        - expression: size(request.userInfo.username) > 0 && 'system:authenticated' in request.userInfo.groups
        - expression: authorizer.requestResource.check('get').allowed() && authorizer.path('/logs').check('get').allowed()
        - expression: "!authorizer.serviceAccount(request.namespace, 'a').group('').resource('secrets').check('get').allowed()"
  - {do: POST <bindings>, from: <binding>, body: {spec: {validationActions: [Warn, Audit]}}}
  - {do: POST <try>, body: {metadata: {name: a}}, eventually: true, warnings: ["<warned>: CREATE a Secret secrets CreateOptions true false true false"]}
  - {do: POST <core>/secrets, body: {metadata: {name: a}}}
  - {do: PATCH <core>/secrets/a, body: {}, warnings: ["<warned>: UPDATE a Secret secrets UpdateOptions false false false false"]}
  - {do: DELETE <core>/secrets/a, warnings: ["<warned>: DELETE a Secret secrets DeleteOptions false true false false"]}

- name: rules, exclusions, selectors and conditions narrow a policy
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConstraints:
          excludeResourceRules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], resourceNames: [excluded]}]
        matchConditions:
        - {name: a, expression: "request.name != 'unmatched'"}
        - {name: b, expression: "!(request.name in ['unmatched', 'broken']) || object.absent == 1"}
        validations: [{expression: "false"}]
  - do: POST <bindings>
    from: <binding>
    body: {spec: {matchResources: {objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}}}}
  - {do: POST <try>, body: {metadata: {name: a}}, eventually: true, fails: 422 Invalid}
  - each:
    - {do: POST <try>, body: {metadata: {name: excluded}}}
    - {do: POST <try>, body: {metadata: {name: unmatched}}}
    - {do: POST <try>, body: {metadata: {name: broken}}, fails: 422 Invalid, message: "...<denied>: expression '...' resulted in error: no such key: absent"}
    - {do: POST <core>/configmaps, body: {metadata: {name: a}}}
  - {do: POST <core>/secrets, body: {metadata: {name: a, labels: {exempt: "yes"}}}}
  - {do: PATCH <core>/secrets/a, body: {metadata: {labels: null}}, fails: 422 Invalid}

- name: a policy sees the version that it names
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        matchConstraints:
          resourceRules: [{operations: [CREATE], apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers]}]
        validations:
        - expression: "false"
          messageExpression: "[request.kind.version, request.requestKind.version, string(object.spec.targetCPUUtilizationPercentage)].join(' ')"
  - {do: POST <bindings>, body: <binding>}
  - do: POST /apis/autoscaling/v2/namespaces/<ns>/horizontalpodautoscalers?dryRun=All
    body: {metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
    eventually: true
    fails: 422 Invalid
    message: "...<denied>: v1 v2 80"

- name: params are found by name or by selector
  steps:
  - do: POST <policies>
    from: <policy>
    body: {spec: {paramKind: <maps>, validations: [{expression: "object.metadata.name != params.data.banned"}]}}
  - {do: POST <bindings>, from: <binding>, body: {spec: {paramRef: {name: one, parameterNotFoundAction: Deny}}}}
  - do: POST <try>
    body: {metadata: {name: a}}
    eventually: true
    fails: 422 Invalid
    message: "...<denied>: failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"
  - {do: POST <core>/configmaps, body: {metadata: {name: one, labels: {k: v}}, data: {banned: x}}}
  - {do: POST <core>/configmaps, body: {metadata: {name: two, labels: {k: v}}, data: {banned: z}}}
  - {do: POST <try>, body: {metadata: {name: z}}, eventually: true}
  - {do: POST <try>, body: {metadata: {name: x}}, fails: 422 Invalid}
  - {do: PATCH <bindings>/<ns>, body: {spec: {paramRef: {name: null, namespace: <ns>, selector: {matchLabels: {k: v}}, parameterNotFoundAction: Allow}}}}
  - {do: POST <try>, body: {metadata: {name: z}}, eventually: true, fails: 422 Invalid}
  - {do: POST <try>, body: {metadata: {name: x}}, fails: 422 Invalid}
  - {do: POST <try>, body: {metadata: {name: a}}}
  - {do: DELETE <core>/configmaps?labelSelector=k=v}
  - {do: POST <try>, body: {metadata: {name: x}}, eventually: true}

- name: a misconfiguration is for the failure policy to judge, even where the binding only warns
  variants:
    unknown kind:
      spec: {paramKind: {apiVersion: <ns>.example.com/v1, kind: Absent}}
      why: "ValidatingAdmissionPolicy '<ns>' denied request: failed to configure policy: failed to find resource referenced by paramKind: '<ns>.example.com/v1, Kind=Absent'"
    namespace for a cluster-scoped kind:
      spec: {paramKind: {apiVersion: v1, kind: Namespace}}
      why: "<denied>: failed to configure binding: paramRef.namespace must not be provided for a cluster-scoped `paramKind`"
    broken annotation:
      spec: {auditAnnotations: [{key: k, valueExpression: string(object.absent)}]}
      why: "<denied>: expression 'string(object.absent)' resulted in error: no such key: absent"
  steps:
  - {do: POST <policies>, from: <policy>, body: {spec: {validations: [{expression: "true"}]}}}
  - {do: PATCH <policies>/<ns>, body: {spec: <spec>}}
  - do: POST <bindings>
    from: <binding>
    body: {spec: {validationActions: [Warn], paramRef: {name: a, namespace: <ns>, parameterNotFoundAction: Allow}}}
  - {do: POST <try>, body: {metadata: {name: a}}, eventually: true, fails: 422 Invalid, message: 'secrets "a" is forbidden: <why>'}
  - {do: PATCH <policies>/<ns>, body: {spec: {failurePolicy: Ignore}}}
  - {do: POST <try>, body: {metadata: {name: a}}, eventually: true, warnings: []}

- name: evaluation has a budget
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        validations:
        - expression: "request.name != 'one' || ['a', 'b', 'c'].all(verb, authorizer.requestResource.check(verb).allowed())"
        matchConditions:
        - {name: a, expression: &two "request.name != 'all' || ['a', 'b'].all(verb, authorizer.requestResource.check(verb).allowed())"}
        - {name: b, expression: *two}
        - {name: c, expression: *two}
        - {name: d, expression: *two}
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: {metadata: {name: one}}, eventually: true, fails: 422 Invalid, message: "...resulted in error: operation cancelled: actual cost limit exceeded"}
  - {do: POST <try>, body: {metadata: {name: all}}, fails: 422 Invalid, message: "...<denied>: validation failed due to running out of cost budget, no further validation rules will be run"}

- name: policies judge webhook configurations, but not policies or reviews
  steps:
  - do: POST <policies>
    body:
      metadata: {name: <ns>}
      spec:
        matchConstraints:
          objectSelector: {matchLabels: {case: <ns>}}
          resourceRules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]
        validations: [{expression: "namespaceObject != null"}]
  - {do: POST <bindings>, body: <binding>}
  - do: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All
    body: {metadata: {name: <ns>, labels: {case: <ns>}}}
    eventually: true
    fails: 422 Invalid
  - {do: POST <policies>?dryRun=All, from: <policy>, body: {metadata: {name: <ns>-2, labels: {case: <ns>}}, spec: {validations: [{expression: "true"}]}}}
  - {do: POST <bindings>?dryRun=All, from: <binding>, body: {metadata: {name: <ns>-2, labels: {case: <ns>}}}}
  - {do: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {metadata: {labels: {case: <ns>}}}}

- name: whoever names params must be able to read them
  steps:
  - do: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
    body:
      metadata: {name: <ns>}
      rules:
      - {apiGroups: [admissionregistration.k8s.io], resources: ["*"], verbs: [create, patch]}
      - {apiGroups: [""], resources: [configmaps], verbs: [get]}
      - {apiGroups: [""], resources: [secrets], resourceNames: [mine], verbs: [get]}
  - do: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
    body: {metadata: {name: <ns>}, roleRef: {kind: ClusterRole, name: <ns>}, subjects: [{kind: User, name: <ns>}]}
  - do: POST <policies>
    from: <policy>
    body: {spec: {paramKind: <maps>, validations: [{expression: "true"}]}}
    headers: &user {Impersonate-User: <ns>}
    eventually: true
  - do: PATCH <policies>/<ns>
    body: {spec: {paramKind: {kind: Secret}}}
    headers: *user
    invalid: [Forbidden spec.paramKind]
    message: '...user &{<ns>  [system:authenticated] map[]} must have "get" permission on all objects of the referenced paramKind (kind=Secret, apiVersion=v1)'
  - {do: PATCH <policies>/<ns>, body: {spec: {paramKind: {kind: Secret}}}}
  - {do: PATCH <policies>/<ns>, body: {spec: {failurePolicy: Ignore}}, headers: *user}
  - {do: POST <bindings>, from: <binding>, body: {spec: {paramRef: {name: mine, parameterNotFoundAction: Allow}}}, headers: *user}
  - do: PATCH <bindings>/<ns>
    headers: *user
    invalid: [Forbidden spec.paramRef]
    each:
    - {body: {spec: {paramRef: {name: theirs}}}, message: '...does not have "get" permission on the object referenced by paramRef'}
    - {body: {spec: {policyName: <ns>-absent}}, message: "...unable to get policy <ns>-absent to determine minimum required permissions and user ... for all groups, versions and resources"}

- name: lists can be sorted, sliced and flattened
  steps:
  - do: POST <policies>
    from: <policy>
    body:
      spec:
        validations:
        - expression: "[3, 1, 2].sort() == [1, 2, 3] && ['b', 'a', 'b'].distinct().reverse() == ['a', 'b']"
        - expression: "['ccc', 'a', 'bb'].sortBy(s, size(s)).slice(1, 3) == ['bb', 'ccc']"
        - expression: "[[[0]], [[1], [2]]].flatten(2) == lists.range(3) && [[1], []].flatten() == [1]"
        - expression: "object.metadata.name != 'short' || [1].slice(0, 2) == []"
        - expression: "object.metadata.name != 'mixed' || [dyn(1), dyn('a')].sort() == []"
  - {do: POST <bindings>, body: <binding>}
  - {do: POST <try>, body: {metadata: {name: short}}, eventually: true, fails: 422 Invalid, message: "...cannot slice(0, 2), list is length 1"}
  - {do: POST <try>, body: {metadata: {name: mixed}}, fails: 422 Invalid, message: "...list elements must have the same type"}
  - {do: POST <try>, body: {metadata: {name: fine}}}

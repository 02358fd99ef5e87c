# What is answered before any kubelet or pod is dialled.
let: {pods: <core>/pods, admission: /apis/admissionregistration.k8s.io/v1}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
- do: POST <pods>
  body: {metadata: {name: one}, spec: {serviceAccountName: runner, schedulerName: none, containers: [{name: app, image: app}]}}
cases:
- name: discovery lists them
  steps:
  - do: GET /api/v1
    want:
      resources:
        $has:
        - {name: nodes/proxy, kind: NodeProxyOptions, namespaced: false, verbs: [create, delete, get, patch, update]}
        - {name: pods/attach, kind: PodAttachOptions, verbs: [create, get]}
        - {name: pods/exec, kind: PodExecOptions, verbs: [create, get], group: null, version: null}
        - {name: pods/log, kind: Pod, verbs: [get]}
        - {name: pods/portforward, kind: PodPortForwardOptions, verbs: [create, get]}
        - {name: pods/proxy, kind: PodProxyOptions, verbs: [create, delete, get, patch, update]}
        - {name: services/proxy, kind: ServiceProxyOptions, verbs: [create, delete, get, patch, update]}
  - do: GET /openapi/v3/api/v1
    want:
      paths:
        "/api/v1/namespaces/{namespace}/pods/{name}/log": {get: {operationId: readCoreV1NamespacedPodLog}}
        "/api/v1/namespaces/{namespace}/pods/{name}/exec": {post: {operationId: connectCoreV1PostNamespacedPodExec}}
        "/api/v1/nodes/{name}/proxy/{path}": {head: {operationId: connectCoreV1HeadNodeProxyWithPath}}

- name: log options are checked before the pod is read
  steps:
  - each:
    - {do: GET <pods>/none/log?tailLines=-1&limitBytes=0&sinceSeconds=0, invalid: [Invalid tailLines, Invalid limitBytes, Invalid sinceSeconds]}
    - {do: GET <pods>/none/log?stream=Stdout, invalid: [Forbidden stream]}
    - do: GET <pods>/none/log?sinceSeconds=1&sinceTime=2020-01-01T00:00:00Z
      fails: 422 Invalid
      message: 'PodLogOptions "none" is invalid: []: Forbidden: at most one of `sinceTime` or `sinceSeconds` may be specified'
    - {do: GET <pods>/none/log?tailLines=x, fails: 400 BadRequest, message: 'strconv.ParseInt: parsing "x": invalid syntax'}
    - {do: GET <pods>/none/log?sinceTime=x, fails: 400 BadRequest}
    - {do: GET <pods>/none/log, fails: 404 NotFound, message: 'pods "none" not found'}

- name: a container must be named if there are several
  steps:
  - do: POST <pods>
    body:
      metadata: {name: two}
      spec:
        serviceAccountName: runner
        schedulerName: none
        initContainers: [{name: init, image: app}]
        containers: [{name: a, image: app}, {name: b, image: app}]
  - for: [log, exec, attach]
    do: GET <pods>/two/<it>
    fails: 400 BadRequest
    message: "a container name must be specified for pod two, choose one of: [init a b]"
  - {for: [log, exec, attach], do: GET <pods>/two/<it>?container=c, fails: 400 BadRequest, message: container c is not valid for pod two}
  - {do: GET <pods>/two/log?container=init, code: 204}

- name: a pod without a node cannot be reached
  steps:
  - {do: GET <pods>/one/log, code: 204}
  - {for: [exec, attach, portforward], do: POST <pods>/one/<it>, fails: 400 BadRequest, message: pod one does not have a host assigned}
  - {for: [exec, attach, portforward, proxy], do: POST <pods>/one/<it>?dryRun=All, fails: 400 BadRequest, message: dryRun is not supported}
  - {do: GET <pods>/one/portforward?ports=65536, fails: 400 BadRequest, message: "cannot convert to []int32: ...value out of range"}

- name: each takes only its methods and paths
  steps:
  - each:
    - {do: POST <pods>/one/log, fails: 405 MethodNotAllowed}
    - {do: DELETE <pods>/one/exec, fails: 405 MethodNotAllowed}
    - {do: GET <pods>/one/log/more, fails: 404 NotFound}
    - {do: GET /api/v1/watch/namespaces/<ns>/pods/one/log, fails: 404 NotFound}
    - {do: GET /api/v1/pods/one/log, fails: 404 NotFound}

- name: a proxy needs a target
  steps:
  - {do: POST <core>/services, body: {metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}}
  - each:
    - {do: "GET <pods>/ftp:one:21/proxy/", fails: 400 BadRequest, message: 'invalid pod request "ftp:one:21"'}
    - {do: "GET <core>/services/a:b:c:d/proxy/", fails: 400 BadRequest, message: 'invalid service request "a:b:c:d"'}
    - {do: "GET /api/v1/nodes/:1/proxy/", fails: 400 BadRequest, message: 'invalid node request ":1"'}
    - {do: "GET <pods>/none:80/proxy/a/b", fails: 404 NotFound, message: 'pods "none" not found'}
    - {do: GET /api/v1/nodes/<ns>/proxy/, fails: 404 NotFound, message: 'nodes "<ns>" not found'}
    - {do: "GET <core>/services/web:81/proxy/", fails: 503 ServiceUnavailable, message: 'no service port 81 found for service "web"'}
    - {do: GET <core>/services/none/proxy/, fails: 503 ServiceUnavailable, message: 'no endpoints available for service "none"'}
  - {do: "GET <core>/services/web:80/proxy/", fails: 503 ServiceUnavailable, message: 'no endpoints available for service "web"'}

- name: admission sees the options
  steps:
  - do: POST <admission>/validatingadmissionpolicies
    body:
      metadata: {name: <ns>}
      spec:
        matchConstraints:
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: <ns>}}
          resourceRules:
          - {apiGroups: [""], apiVersions: [v1], operations: [CONNECT], resources: [pods/exec, pods/proxy, pods/log]}
        validations:
        - expression: "false"
          messageExpression: >-
            request.kind.kind + ' ' + request.name + ' ' +
            (has(object.path) ? object.path : object.command.join('+') + ' ' + string(object.stdin && !has(object.tty)))
  - do: POST <admission>/validatingadmissionpolicybindings
    body: {metadata: {name: <ns>}, spec: {policyName: <ns>, validationActions: [Deny]}}
  - {do: POST <pods>/one/exec?command=a&command=b&stdin=true&tty=false, eventually: true, fails: 422 Invalid, message: "... PodExecOptions one a+b true"}
  - {do: "GET <pods>/one:80/proxy/a/b/", fails: 422 Invalid, message: "... PodProxyOptions one:80 /a/b/"}
  - {do: GET <pods>/one/log, code: 204}

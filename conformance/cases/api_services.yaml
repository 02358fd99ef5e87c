# The rules of APIService, and the local ones that a server registers.
let:
  all: /apis/apiregistration.k8s.io/v1/apiservices
  local:
    metadata: {name: v1.rules.example.com}
    spec: {group: rules.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
  available: {conditions: [{type: Available, status: "True", reason: Local}]}
cases:
- name: built-in group versions are registered
  steps:
  - do: GET <all>/v1.
    want: {spec: {$is: {version: v1, groupPriorityMinimum: 18000, versionPriority: 1}}, status: <available>}
  - do: GET <all>/v2.autoscaling
    want:
      metadata: {labels: {kube-aggregator.kubernetes.io/automanaged: onstart}}
      spec: {group: autoscaling, groupPriorityMinimum: 17500, versionPriority: 30}
  - {do: GET <all>/v1.apiregistration.k8s.io, code: 404}

- name: names, priorities and connections
  steps:
  - do: POST <all>?dryRun=All
    from: <local>
    each:
    - {body: {status: {conditions: [{type: Other, status: "True"}]}}, want: {status: <available>}}
    - {body: {spec: {service: {namespace: a, name: b}}}, want: {spec: {service: {port: 443}}, status: {$is: {}}}}
    - body: {spec: {groupPriorityMinimum: 20000, versionPriority: 1000}}
    - {body: {spec: {version: v2}}, invalid: [Invalid metadata.name]}
    - {body: {metadata: {name: v2.}, spec: {group: "", version: v2}}, invalid: [Required spec.group]}
    - {body: {metadata: {name: V1.A_}, spec: {group: A_, version: V1}}, invalid: [Invalid spec.group, Invalid spec.version]}
    - body: {spec: {groupPriorityMinimum: 0, versionPriority: 1001}}
      invalid: [Invalid spec.groupPriorityMinimum, Invalid spec.versionPriority]
    - body: {spec: {caBundle: YQ==, insecureSkipTLSVerify: true}}
      invalid: [Invalid spec.caBundle, Invalid spec.insecureSkipTLSVerify]
    - body: {spec: {service: {port: 0}, caBundle: YQ==, insecureSkipTLSVerify: true}}
      invalid:
      - Required spec.service.namespace
      - Required spec.service.name
      - Invalid spec.service.port
      - Invalid spec.insecureSkipTLSVerify

- name: the status takes only conditions
  steps:
  - do: PATCH <all>/v1.apps/status?dryRun=All
    each:
    - {body: {spec: {versionPriority: 1}}, want: {spec: {versionPriority: 15}}}
    - {body: {status: {conditions: [{type: Available, status: x}]}}, invalid: ["NotSupported status.conditions[0].status"]}

# The rules of ConfigMap, Secret, ServiceAccount, Node and Lease.
let:
  maps: <core>/configmaps
  secrets: <core>/secrets
  nodes: /api/v1/nodes
  leases: /apis/coordination.k8s.io/v1/namespaces/<ns>/leases
  named: {metadata: {name: a}}
cases:
- name: ConfigMap keys and size
  steps:
  - do: POST <maps>?dryRun=All
    from: <named>
    each:
    - {body: {data: {.A_b-1.c: ""}, binaryData: {b: AAE=}}, want: {data: {.A_b-1.c: ""}, binaryData: {b: AAE=}}}
    - body: {data: {k: <x*1048576>}}
    - {body: {data: {k: <x*1048577>}}, invalid: ["TooLong []"]}
    - {body: {data: {..a: v}, binaryData: {a/b: ""}}, invalid: ["Invalid data[..a]", "Invalid binaryData[a/b]"]}
    - {body: {data: {k: v}, binaryData: {k: ""}}, invalid: ["Invalid data[k]"]}

- name: immutable data
  variants: {ConfigMap: {path: <maps>}, Secret: {path: <secrets>}}
  steps:
  - {do: POST <path>, from: <named>, body: {data: {k: dg==}, immutable: true}}
  - do: PATCH <path>/a
    each:
    - {body: {data: {k: dw==}}, invalid: [Forbidden data]}
    - {body: {immutable: false}, invalid: [Forbidden immutable]}
    - {body: {immutable: null, data: null}, invalid: [Forbidden immutable, Forbidden data]}
    - body: {metadata: {labels: {k: v}}}
  - {do: DELETE <path>/a}

- name: Secret stringData is written into data
  steps:
  - do: POST <secrets>
    from: <named>
    body: {data: {a: dg==, b: dg==}, stringData: {b: w}}
    want: {type: Opaque, data: {$is: {a: dg==, b: dw==}}, stringData: null}
  - {do: PATCH <secrets>/a, body: {stringData: {c: v}}, want: {data: {a: dg==, c: dg==}, stringData: null}}
  - {do: PATCH <secrets>/a, body: {type: example.com/other}, invalid: [Invalid type]}

- name: Secret types need their keys
  steps:
  - do: POST <secrets>?dryRun=All
    from: <named>
    each:
    - {body: {type: kubernetes.io/tls}, invalid: ["Required data[tls.crt]", "Required data[tls.key]"]}
    - {body: {type: kubernetes.io/basic-auth}, invalid: ["Required data[username]", "Required data[password]"]}
    - body: {type: kubernetes.io/basic-auth, stringData: {username: u}}
    - {body: {type: kubernetes.io/ssh-auth}, invalid: ["Required data[ssh-privatekey]"]}
    - {body: {type: kubernetes.io/dockercfg}, invalid: ["Required data[.dockercfg]"]}
    - body: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}
      invalid: ["Invalid data[.dockerconfigjson]"]
      message: {$not: ...hunter2...}
    - body: {type: kubernetes.io/service-account-token}
      invalid: ["Required metadata.annotations[kubernetes.io/service-account.name]"]
    - {body: {stringData: {k: <x*1048577>}}, invalid: [TooLong data]}
    - {body: {stringData: {a b: v}}, invalid: ["Invalid data[a b]"]}

- name: ServiceAccount keeps only the names of its secrets
  steps:
  - do: POST <core>/serviceaccounts
    from: <named>
    body: {secrets: [{name: s, namespace: other, kind: Secret}], automountServiceAccountToken: false}
    want: {secrets: [{$is: {name: s}}], automountServiceAccountToken: false}

- name: Node is created with its status
  steps:
  - do: POST <nodes>
    body: {metadata: {name: <ns>}, spec: {podCIDR: 10.1.0.0/24}, status: {capacity: {cpu: "2"}}}
    want:
      spec: {podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24]}
      status: {capacity: {cpu: "2"}, allocatable: {cpu: "2"}, daemonEndpoints: {kubeletEndpoint: {Port: 0}}, nodeInfo: {machineID: ""}}

- name: Node spec and status are written apart
  steps:
  - {do: POST <nodes>, body: {metadata: {name: <ns>}}}
  - do: PATCH <nodes>/<ns>
    body: {spec: {unschedulable: true}, status: {capacity: {cpu: "2"}}}
    want: {spec: {unschedulable: true}, status: {capacity: null}}
  - do: PATCH <nodes>/<ns>/status
    type: strategic
    body: {metadata: {labels: {k: v}}, spec: {unschedulable: false}, status: {conditions: [{type: Ready, status: "True"}]}}
    want: {metadata: {labels: {k: v}}, spec: {unschedulable: true}, status: {conditions: [{type: Ready}]}}
  - {do: "GET <nodes>?fieldSelector=spec.unschedulable=true,metadata.name=<ns>", names: [<ns>]}
  - {do: "GET <nodes>?fieldSelector=spec.unschedulable=false,metadata.name=<ns>", names: []}
  - do: GET <nodes>/<ns>
    accept: table
    want: {rows: [{cells: [<ns>, "Ready,SchedulingDisabled", <<none>, ...s, "", <<none>, <<none>, <<unknown>, <<unknown>, <<unknown>]}]}

- name: Node validation
  steps:
  - {do: POST <nodes>, body: {metadata: {name: <ns>}, spec: {podCIDR: 10.1.0.0/24, providerID: "example://a"}}}
  - do: PATCH <nodes>/<ns>
    each:
    - {body: {spec: {podCIDR: 10.2.0.0/24, podCIDRs: [10.2.0.0/24]}}, invalid: [Forbidden spec.podCIDRs]}
    - {body: {spec: {providerID: "example://b"}}, invalid: [Invalid spec.providerID]}
    - {body: {spec: {taints: [{key: k}]}}, invalid: ["Required metadata.taints[0].effect"]}
    - {body: {spec: {taints: [{key: k, effect: NoSchedule}, {key: k, effect: NoSchedule}]}}, invalid: ["Duplicate metadata.taints[1]"]}
    - {do: PATCH <nodes>/<ns>/status, body: {status: {capacity: {cpu: "-1"}}}, invalid: [Invalid status.capacity.cpu, Invalid status.allocatable.cpu]}

- name: Lease
  steps:
  - do: POST <leases>
    from: <named>
    body: {spec: {holderIdentity: me, leaseTransitions: 0, renewTime: "2020-01-01T01:00:00.123456+01:00", strategy: OldestEmulationVersion}}
    want: {spec: {$is: {holderIdentity: me, leaseTransitions: 0, renewTime: "2020-01-01T00:00:00.123456Z"}}}
    as: a
  - do: PUT <leases>/a
    from: <a>
    each:
    - {body: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}, invalid: [Invalid spec.leaseDurationSeconds, Invalid spec.leaseTransitions]}
    - {body: {spec: {renewTime: "2020-01-01T00:00:00Z"}}, fails: 400 BadRequest}
    - {body: {metadata: {resourceVersion: null}}, invalid: [Invalid metadata.resourceVersion]}

- name: columns
  variants:
    ConfigMap: {path: <maps>, extra: {data: {a: v}, binaryData: {b: ""}}, columns: [{name: Name}, {name: Data}, {name: Age}], cells: [a, 2, ...s]}
    ServiceAccount: {path: <core>/serviceaccounts, extra: {}, columns: [{name: Name}, {name: Age}], cells: [a, ...s]}
    Lease: {path: <leases>, extra: {spec: {holderIdentity: me}}, columns: [{name: Name}, {name: Holder}, {name: Age}], cells: [a, me, ...s]}
  steps:
  - {do: POST <path>, from: <named>, body: <extra>}
  - {do: GET <path>/a, accept: table, want: {columnDefinitions: <columns>, rows: [{cells: <cells>}]}}

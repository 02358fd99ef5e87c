# The ResourceQuota plugin. The cases write each quota's status, as the quota controller would.
# The reference reads quotas from a cache, so the first step that depends on one is repeated until it holds.
let:
  quotas: <core>/resourcequotas
  pods: <core>/pods
  try: <core>/pods?dryRun=All
  claims: <core>/persistentvolumeclaims
  small: {name: c, image: i, resources: {requests: {cpu: 100m}}}
  pod: {metadata: {name: a}, spec: {serviceAccountName: runner, schedulerName: none, containers: [<small>]}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
cases:
- name: a pod is charged for the most that it needs at once
  steps:
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {pods: 5, cpu: 1, requests.example.com/gpu: 1}}}}
  - {do: PATCH <quotas>/q/status, body: {status: {hard: {pods: 5, cpu: 1, requests.example.com/gpu: 1}}}}
  - do: POST <try>
    body: <pod>
    eventually: true
    fails: 403 Forbidden
    message: "...: status unknown for quota: q, resources: cpu,pods,requests.example.com/gpu"
  - {do: PATCH <quotas>/q/status, body: {status: {used: {pods: 0, cpu: 0, requests.example.com/gpu: 0}}}}
  - {do: POST <try>, body: <pod>, eventually: true}
  - {do: GET <quotas>/q, want: {status: {used: {pods: "0"}}}}
  - do: POST <pods>
    from: <pod>
    body:
      spec:
        initContainers:
        - {name: sidecar, image: i, restartPolicy: Always, resources: {requests: {cpu: 200m}}}
        - {name: init, image: i, resources: {requests: {cpu: 500m}, limits: {example.com/gpu: 1}}}
  - {do: GET <quotas>/q, want: {status: {used: {$is: {pods: "1", cpu: 700m, requests.example.com/gpu: "1"}}}}}
  - do: POST <pods>
    from: <pod>
    fails: 403 Forbidden
    each:
    - body: {metadata: {name: b}, spec: {containers: [{name: d, image: i}, {name: c, image: i}]}}
      message: 'pods "b" is forbidden: failed quota: q: must specify cpu for: c,d'
    - body: {metadata: {name: b}, spec: {resources: {requests: {cpu: 400m}}, containers: [{name: c, image: i}]}}
      message: 'pods "b" is forbidden: exceeded quota: q, requested: cpu=400m, used: cpu=700m, limited: cpu=1'

- name: a resize is charged the difference
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {requests.cpu: 500m}}}}
  - {do: PATCH <quotas>/q/status, body: {status: {hard: {requests.cpu: 500m}, used: {requests.cpu: 100m}}}}
  - do: PATCH <pods>/a/resize?dryRun=All
    type: strategic
    body: {spec: {containers: [{name: c, resources: {requests: {cpu: 600m}}}]}}
    eventually: true
    fails: 403 Forbidden
    message: "...requested: requests.cpu=500m, used: requests.cpu=100m, limited: requests.cpu=500m"
  - {do: PATCH <pods>/a/resize, type: strategic, body: {spec: {containers: [{name: c, resources: {requests: {cpu: 300m}}}]}}}
  - {do: GET <quotas>/q, want: {status: {used: {requests.cpu: 300m}}}}

- name: a scope picks its pods
  variants:
    terminating: {scope: {scopeName: Terminating, operator: Exists}, inside: {activeDeadlineSeconds: 5}}
    best effort: {scope: {scopeName: BestEffort, operator: Exists}, inside: {containers: [{name: c, image: i}]}}
    priority:
      scope: {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
      inside: {priorityClassName: system-node-critical}
    affinity:
      scope: {scopeName: CrossNamespacePodAffinity, operator: Exists}
      inside: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaceSelector: {}}]}}}
  steps:
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {pods: 0}, scopeSelector: {matchExpressions: [<scope>]}}}}
  - {do: PATCH <quotas>/q/status, body: {status: {hard: {pods: 0}, used: {pods: 0}}}}
  - {do: POST <try>, from: <pod>, body: {spec: <inside>}, fails: 403 Forbidden, message: "...exceeded quota...", eventually: true}
  - {do: POST <pods>, body: <pod>}

- name: a pod that moves into a scope is charged in full
  steps:
  - {do: POST <pods>, body: <pod>}
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {pods: 0}, scopes: [Terminating]}}}
  - {do: PATCH <quotas>/q/status, body: {status: {hard: {pods: 0}, used: {pods: 0}}}}
  - {do: PATCH <pods>/a?dryRun=All, body: {spec: {activeDeadlineSeconds: 5}}, fails: 403 Forbidden, eventually: true}

- name: services count with their node ports
  steps:
  - {do: POST <core>/services, body: {metadata: {name: a}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}}}
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {services: 1, services.nodeports: 1, services.loadbalancers: 1}}}}
  - do: PATCH <quotas>/q/status
    body: {status: {hard: {services: 1, services.nodeports: 1, services.loadbalancers: 1}, used: {services: 1, services.nodeports: 0, services.loadbalancers: 0}}}
  - do: PATCH <core>/services/a?dryRun=All
    body: {spec: {type: NodePort}}
    eventually: true
    fails: 403 Forbidden
    message: "...requested: services.nodeports=2, used: services.nodeports=0, limited: services.nodeports=1"
  - {do: PATCH <core>/services/a, body: {spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false}}}
  - {do: GET <quotas>/q, want: {status: {used: {services: "1", services.nodeports: "0", services.loadbalancers: "1"}}}}

- name: claims count by their class
  variants:
    storage:
      path: <claims>
      entry: gold.storageclass.storage.k8s.io/requests.storage
      amount: 2Gi
      spec: {storageClassName: gold, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
    devices:
      path: /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims
      entry: gpu.deviceclass.resource.k8s.io/devices
      amount: "35"
      spec:
        devices:
          requests:
          - {name: a, exactly: {deviceClassName: gpu, allocationMode: All}}
          - {name: b, firstAvailable: [{name: x, deviceClassName: gpu, count: 3}, {name: z, deviceClassName: gpu}]}
  steps:
  - {do: POST <quotas>, text: '{"metadata": {"name": "q"}, "spec": {"hard": {"<entry>": 1}}}', type: json}
  - {do: PATCH <quotas>/q/status, text: '{"status": {"hard": {"<entry>": 1}, "used": {"<entry>": 0}}}'}
  - do: POST <path>?dryRun=All
    body: {metadata: {name: a}, spec: <spec>}
    eventually: true
    fails: 403 Forbidden
    message: "...requested: <entry>=<amount>, used: <entry>=0, limited: <entry>=1"

- name: racing creates stop at the limit
  steps:
  - {do: POST <quotas>, body: {metadata: {name: q}, spec: {hard: {count/leases.coordination.k8s.io: 5, secrets: 0}}}}
  - do: PATCH <quotas>/q/status
    body: {status: {hard: {count/leases.coordination.k8s.io: 5, secrets: 0}, used: {count/leases.coordination.k8s.io: 0, secrets: 0}}}
  - {do: POST <core>/secrets?dryRun=All, body: {metadata: {name: a}}, fails: 403 Forbidden, eventually: true}
  - do: POST /apis/coordination.k8s.io/v1/namespaces/<ns>/leases
    body: {metadata: {generateName: l-}}
    for: 24
    concurrently: true
    tally: {"201": 5, "403": 19}
  - {do: GET <quotas>/q, want: {status: {used: {count/leases.coordination.k8s.io: "5"}}}}

- name: a claim on devices counts as extended resources, unless its pod has paid
  since: "1.36"
  steps:
  - {do: POST /apis/resource.k8s.io/v1/deviceclasses, body: {metadata: {name: <ns>}, spec: {extendedResourceName: <ns>.example.com/gpu}}}
  - {do: POST <quotas>, body: {metadata: {name: q}}}
  - do: PATCH <quotas>/q/status
    body:
      status:
        hard: {requests.<ns>.example.com/gpu: 2, requests.deviceclass.resource.kubernetes.io/<ns>: 9}
        used: {requests.<ns>.example.com/gpu: 0, requests.deviceclass.resource.kubernetes.io/<ns>: 0}
  - do: POST /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims?dryRun=All
    body: {metadata: {name: a}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: <ns>, count: 3}}]}}}
    eventually: true
    fails: 403 Forbidden
    message: "...: exceeded quota: q, requested: requests.<ns>.example.com/gpu=3, ..."
  - do: POST <pods>
    from: <pod>
    body: {spec: {containers: [{name: c, image: i, resources: {limits: {<ns>.example.com/gpu: 2}}}]}}
    as: owner
  - do: POST /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims
    body: &for-pod
      metadata:
        generateName: a-
        annotations: {resource.kubernetes.io/extended-resource-claim: "true"}
        ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: <owner.uid>, controller: true}]
      spec: {devices: {requests: [{name: r, exactly: {deviceClassName: <ns>, count: 2}}]}}
    eventually: true
  - do: GET <quotas>/q
    want: {status: {used: {requests.<ns>.example.com/gpu: "2", requests.deviceclass.resource.kubernetes.io/<ns>: "2"}}}
  - {do: POST /apis/resource.k8s.io/v1/namespaces/<ns>/resourceclaims?dryRun=All, body: *for-pod, eventually: true, fails: 403 Forbidden}

- name: a resize that moves CPU between containers is free
  steps:
  - do: POST <pods>
    from: <pod>
    body: {spec: {containers: [<small>, {name: d, image: i, resources: {requests: {cpu: 300m}}}]}}
  - do: PATCH <pods>/a/status
    body: {status: {containerStatuses: [{name: c, resources: {requests: {cpu: 100m}}}, {name: d, resources: {requests: {cpu: 300m}}}]}}
  - {do: POST <quotas>, body: {metadata: {name: q}}}
  - {do: PATCH <quotas>/q/status, body: {status: {hard: {cpu: 400m}, used: {cpu: 400m}}}}
  - do: PATCH <pods>/a/resize?dryRun=All
    type: strategic
    body: {spec: {containers: [{name: c, resources: {requests: {cpu: 300m}}}]}}
    eventually: true
    fails: 403 Forbidden
  - do: PATCH <pods>/a/resize
    type: strategic
    body: {spec: {containers: [{name: c, resources: {requests: {cpu: 300m}}}, {name: d, resources: {requests: {cpu: 100m}}}]}}

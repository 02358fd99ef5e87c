# Cluster IPs and node ports. Each case pins node ports of its own, from the low band that is handed out last.
let:
  services: <core>/services
  addresses: /apis/networking.k8s.io/v1/ipaddresses
  plain: {metadata: {name: a}, spec: {ports: [{port: 80}]}}
  exposed: {metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}]}}
  balanced: {metadata: {name: a}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
cases:
- name: an address is claimed for as long as its service lives
  steps:
  - {do: POST <services>, body: <plain>, as: a, want: {spec: {ipFamilyPolicy: SingleStack, clusterIPs: {$length: 1}}}}
  - do: GET <addresses>/<a.spec.clusterIP>
    want:
      metadata: {labels: {ipaddress.kubernetes.io/managed-by: ipallocator.k8s.io}}
      spec: {parentRef: {$is: {resource: services, namespace: <ns>, name: a}}}
  - do: POST <services>
    from: <plain>
    body: {metadata: {name: b}, spec: {clusterIP: <a.spec.clusterIP>}}
    invalid: [Invalid spec.clusterIPs]
    message: ...provided IP is already allocated
  - {do: DELETE <services>/a, want: {kind: Service}}
  - {do: GET <addresses>/<a.spec.clusterIP>, fails: 404 NotFound}
  - {do: POST <services>, from: <plain>, body: {metadata: {name: b}, spec: {clusterIP: <a.spec.clusterIP>}}}

- name: a deleted claim comes back
  beyond: it leaves the address unclaimed for more than a minute
  steps:
  - {do: POST <services>, body: <plain>, as: a}
  - {do: DELETE <addresses>/<a.spec.clusterIP>}
  - {do: GET <addresses>/<a.spec.clusterIP>, eventually: true, want: {spec: {parentRef: {namespace: <ns>, name: a}}}}

- name: values outside the ranges are refused
  steps:
  - do: POST <services>
    from: <exposed>
    each:
    - {body: {spec: {clusterIP: 192.0.2.1}}, invalid: [Invalid spec.clusterIPs]}
    - {body: {spec: {ports: [{port: 80, nodePort: 1}]}}, invalid: ["Invalid spec.ports[0].nodePort"]}

- name: one of many racing creates gets a port
  steps:
  - for: 8
    concurrently: true
    do: POST <services>
    from: <exposed>
    body: {metadata: {name: s<it>}, spec: {ports: [{port: 80, nodePort: 30011}]}}
    tally: {"201": 1, "422": 7}

- name: a refused create or a dry run holds nothing
  steps:
  - {do: POST <services>, body: <plain>}
  - from: <exposed>
    each:
    - {do: POST <services>, body: {spec: {ports: [{port: 80, nodePort: 30012}]}}, fails: 409 AlreadyExists}
    - do: POST <services>
      body: {metadata: {name: b}, spec: {sessionAffinity: x, ports: [{port: 80, nodePort: 30012}]}}
      invalid: [NotSupported spec.sessionAffinity]
    - {do: "POST <services>?dryRun=All", body: {metadata: {name: b}, spec: {ports: [{port: 80, nodePort: 30012}]}}}
    - {do: POST <services>, body: {metadata: {name: c}, spec: {ports: [{port: 80, nodePort: 30012}]}}}

- name: protocols of one port share a node port
  steps:
  - do: POST <services>
    from: <exposed>
    body: {spec: {ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP, nodePort: 30013}]}}
    want: {spec: {ports: [{nodePort: 30013}, {nodePort: 30013}]}}

- name: a replacement keeps what the server chose
  steps:
  - {do: POST <services>, body: <balanced>, as: a, want: {spec: {healthCheckNodePort: {$above: 0}}}}
  - {do: PUT <services>/a, body: <balanced>, want: {spec: {$is: <a.spec>}}}
  - do: PATCH <services>/a
    each:
    - {body: {spec: {clusterIP: None}}, invalid: ["Invalid spec.clusterIPs[0]"]}
    - {body: {spec: {healthCheckNodePort: 30014}}, invalid: [Forbidden spec.healthCheckNodePort]}

- name: a change of type frees and claims
  steps:
  - do: POST <services>
    from: <balanced>
    body: {spec: {healthCheckNodePort: 30015, ports: [{port: 80, nodePort: 30016}]}}
    as: a
  - do: PATCH <services>/a
    body: {spec: {type: ExternalName, externalName: example.com}}
    want: {spec: {clusterIP: null, ipFamilies: null, healthCheckNodePort: null, ports: [{nodePort: null}]}}
  - do: POST <services>
    from: <exposed>
    body:
      metadata: {name: b}
      spec:
        clusterIP: <a.spec.clusterIP>
        ports: [{name: a, port: 1, nodePort: 30015}, {name: b, port: 2, nodePort: 30016}]
  - do: PATCH <services>/a
    body: {spec: {type: NodePort, externalName: null}}
    want: {spec: {clusterIPs: {$length: 1}, ports: [{nodePort: {$above: 0}}]}}

- name: a refused update keeps the old port and not the new
  steps:
  - {do: POST <services>, from: <exposed>, body: {spec: {ports: [{port: 80, nodePort: 30017}]}}}
  - do: PATCH <services>/a
    body: {spec: {sessionAffinity: x, ports: [{port: 80, nodePort: 30018}]}}
    invalid: [NotSupported spec.sessionAffinity]
  - do: POST <services>
    from: <exposed>
    each:
    - body: {metadata: {name: b}, spec: {ports: [{port: 80, nodePort: 30017}]}}
      invalid: ["Invalid spec.ports[0].nodePort"]
    - body: {metadata: {name: b}, spec: {ports: [{port: 80, nodePort: 30018}]}}

- name: a finalizer holds the claims
  variants:
    main: {via: "", port: 30019}
    status: {via: /status, port: 30020}
  steps:
  - do: POST <services>
    from: <exposed>
    body: {metadata: {finalizers: [example.com/hold]}, spec: {ports: [{port: 80, nodePort: <port>}]}}
    as: a
  - {do: DELETE <services>/a}
  - {do: GET <addresses>/<a.spec.clusterIP>}
  - {do: PATCH <services>/a<via>, body: {metadata: {finalizers: null}}}
  - {do: GET <addresses>/<a.spec.clusterIP>, fails: 404 NotFound}
  - {do: POST <services>, from: <exposed>, body: {spec: {ports: [{port: 80, nodePort: <port>}]}}}

- name: a headless service has no address
  steps:
  - do: POST <services>
    body: {metadata: {name: a}, spec: {clusterIP: None}}
    want: {spec: {clusterIPs: [None], ipFamilyPolicy: RequireDualStack, ipFamilies: {$unordered: [IPv4, IPv6]}}}

- name: the cluster has a default range and a service for its API
  steps:
  - do: GET /apis/networking.k8s.io/v1/servicecidrs/kubernetes
    want: {status: {conditions: [{type: Ready, status: "True"}]}}
  - do: GET /api/v1/namespaces/default/services/kubernetes
    as: api
    want:
      metadata: {labels: {component: apiserver, provider: kubernetes}}
      spec: {type: ClusterIP, selector: null, ports: [{name: https, port: 443, protocol: TCP}]}
  - {do: GET <addresses>/<api.spec.clusterIP>, want: {spec: {parentRef: {namespace: default, name: kubernetes}}}}

# Discovery documents, plain and aggregated, and OpenAPI.
let:
  aggregated: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList
  verbs: [create, delete, deletecollection, get, list, patch, update, watch]
  coordination: {groupVersion: coordination.k8s.io/v1, version: v1}
  configMap: io.k8s.api.core.v1.ConfigMap
cases:
- name: the core group
  steps:
  - do: GET /api
    want: {kind: APIVersions, versions: [v1], serverAddressByClientCIDRs: {$has: [{clientCIDR: 0.0.0.0/0, serverAddress: ...}]}}
  - for: [/api/v1, /api/v1/]
    do: GET <it>
    want:
      kind: APIResourceList
      groupVersion: v1
      resources:
        $has:
        - {name: configmaps, singularName: configmap, namespaced: true, kind: ConfigMap, verbs: <verbs>, shortNames: [cm]}
        - {name: secrets, singularName: secret, namespaced: true, kind: Secret, shortNames: null, group: null}
        - {name: serviceaccounts, shortNames: [sa]}
        - {name: events, shortNames: [ev]}
        - {name: nodes, namespaced: false, shortNames: ["no"], verbs: <verbs>}
        - {name: nodes/status, singularName: "", kind: Node, verbs: [get, patch, update]}
        - {name: namespaces, shortNames: [ns], verbs: [create, delete, get, list, patch, update, watch]}
        - {name: namespaces/finalize, verbs: [update]}
        - {name: namespaces/status, verbs: [get, patch, update]}

- name: a named group
  steps:
  - for: [/apis, /apis/]
    do: GET <it>
    want:
      kind: APIGroupList
      apiVersion: v1
      groups: {$has: [{$is: {name: coordination.k8s.io, versions: [<coordination>], preferredVersion: <coordination>}}]}
  - do: GET /apis/coordination.k8s.io
    want: {$is: {kind: APIGroup, apiVersion: v1, name: coordination.k8s.io, versions: [<coordination>], preferredVersion: <coordination>}}
  - do: GET /apis/coordination.k8s.io/v1
    want:
      kind: APIResourceList
      apiVersion: v1
      groupVersion: coordination.k8s.io/v1
      resources: [{name: leases, singularName: lease, namespaced: true, kind: Lease, verbs: <verbs>}]

- name: a group prefers its newest stable version
  steps:
  - {do: GET /apis/autoscaling, want: {versions: [{version: v2}, {version: v1}], preferredVersion: {version: v2}}}

- name: subresources name their kind, and workloads their category
  steps:
  - do: GET /apis/apps/v1
    want:
      resources:
        $has:
        - {name: deployments, shortNames: [deploy], categories: [all]}
        - {name: deployments/scale, group: autoscaling, version: v1, kind: Scale, verbs: [get, patch, update]}
  - do: GET /api/v1
    want:
      resources:
        $has:
        - {name: pods/eviction, group: policy, version: v1, kind: Eviction, verbs: [create]}
        - {name: pods/binding, kind: Binding, verbs: [create]}
        - {name: bindings, kind: Binding, verbs: [create]}

- name: plain documents in other encodings
  steps:
  - do: GET /apis/coordination.k8s.io/v1
    each:
    - {accept: yaml, want: {kind: APIResourceList}, wantHeaders: {content-type: application/yaml}}
    - {accept: protobuf, want: {"1": {"2": APIResourceList}, "2": {"1": coordination.k8s.io/v1}}}
    - {accept: text/html, fails: 406 NotAcceptable}

- name: aggregated documents
  steps:
  - accept: <aggregated>,application/json
    wantHeaders: {content-type: <aggregated>, etag: '"..."', vary: Accept}
    each:
    - do: GET /api
      want:
        kind: APIGroupDiscoveryList
        apiVersion: apidiscovery.k8s.io/v2
        items:
        - metadata: {name: null}
          versions:
          - version: v1
            freshness: Current
            resources:
              $has:
              - resource: nodes
                singularResource: node
                scope: Cluster
                responseKind: {kind: Node}
                shortNames: ["no"]
                verbs: <verbs>
                subresources: {$has: [{subresource: status, responseKind: {kind: Node}, verbs: [get, patch, update]}]}
    - do: GET /apis
      want:
        items:
          $has:
          - metadata: {name: coordination.k8s.io}
            versions: [{version: v1, freshness: Current, resources: [{resource: leases, scope: Namespaced}]}]

- name: an ETag saves the download
  variants:
    aggregated: {path: /api, accept: <aggregated>}
    OpenAPI v3: {path: /openapi/v3/apis/coordination.k8s.io/v1, accept: json}
  steps:
  - {do: GET <path>, accept: <accept>, headersAs: first}
  - do: GET <path>
    accept: <accept>
    each:
    - {headers: {if-none-match: <first.etag>}, code: 304, want: ""}
    - {headers: {if-none-match: '"other"'}, wantHeaders: {etag: <first.etag>}}

- name: an unknown aggregated version falls back
  steps:
  - do: GET /apis
    accept: application/json;g=apidiscovery.k8s.io;v=v9;as=APIGroupDiscoveryList,application/json
    want: {kind: APIGroupList}
    wantHeaders: {content-type: application/json}

- name: the root lists paths
  steps:
  - {do: GET /, want: {paths: {$has: [/api, /api/v1, /apis, /apis/coordination.k8s.io/v1, /healthz, /metrics, /version]}}}

- name: the OpenAPI v3 index leads to documents that can be cached
  steps:
  - do: GET /openapi/v3
    want:
      paths:
        api/v1: {serverRelativeURL: /openapi/v3/api/v1?hash=...}
        apis/coordination.k8s.io/v1: {serverRelativeURL: /openapi/v3/apis/coordination.k8s.io/v1?hash=...}
    as: index
  - do: GET <index.paths.apis~1batch~1v1.serverRelativeURL>
    want: {openapi: 3.0.0}
    wantHeaders: {cache-control: "public, immutable..."}
  - {do: GET /openapi/v3/apis/batch/v1?hash=stale, code: 301, wantHeaders: {location: <index.paths.apis~1batch~1v1.serverRelativeURL>}}
  - {do: GET /openapi/v3/apis/unheard.example.com/v1, code: 404}

- name: OpenAPI v3 has what kubectl reads
  steps:
  - do: GET /openapi/v3/api/v1
    want:
      components:
        schemas:
          <configMap>:
            description: ...
            x-kubernetes-group-version-kind: [{$is: {group: "", kind: ConfigMap, version: v1}}]
            properties: {data: {type: object, description: ..., additionalProperties: {type: string}}}
          io.k8s.api.core.v1.PodSpec:
            required: [containers]
            properties:
              restartPolicy: {enum: [Always, Never, OnFailure]}
              containers:
                {type: array, x-kubernetes-patch-merge-key: name, x-kubernetes-patch-strategy: merge,
                 x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
      paths:
        /api/v1/namespaces/{namespace}/configmaps/{name}:
          patch:
            x-kubernetes-action: patch
            x-kubernetes-group-version-kind: {group: "", kind: ConfigMap, version: v1}
            parameters: {$has: [{name: fieldValidation, in: query}, {name: dryRun, in: query}]}
            requestBody: {content: {application/strategic-merge-patch+json: {}, application/apply-patch+yaml: {}}}

- name: OpenAPI v2 as JSON
  steps:
  - do: GET /openapi/v2
    wantHeaders: {content-type: application/json, etag: ...}
    want:
      swagger: "2.0"
      definitions:
        <configMap>: {x-kubernetes-group-version-kind: [{kind: ConfigMap}], properties: {immutable: {type: boolean}}}
        io.k8s.apimachinery.pkg.util.intstr.IntOrString: {type: string, format: int-or-string}
      paths:
        /api/v1/namespaces/{namespace}/configmaps/{name}: {patch: {x-kubernetes-group-version-kind: {kind: ConfigMap}}}

- name: OpenAPI v2 as protobuf
  steps:
  - do: GET /openapi/v2
    accept: application/com.github.proto-openapi.spec.v2@v1.0+protobuf
    wantHeaders: {content-type: application/com.github.proto-openapi.spec.v2.v1.0+protobuf}
    want: {"1": "2.0", "9": {"1": {$has: [{"1": <configMap>}]}}}
  - {do: GET /openapi/v2, accept: text/html, code: 406}

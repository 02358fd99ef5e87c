# CustomResourceDefinitions and their objects. Each case defines Widget in a group of its own.
let:
  crds: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  crd: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.<ns>.example.com
  group: <ns>.example.com
  v1: /apis/<ns>.example.com/v1/namespaces/<ns>/widgets
  v2: /apis/<ns>.example.com/v2beta1/namespaces/<ns>/widgets
  widget: {apiVersion: <ns>.example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}
  open: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
setup:
- do: POST <crds>
  as: definition
  want: {spec: {names: {singular: widget, listKind: WidgetList}, conversion: {strategy: None}}, status: {storedVersions: [v1]}}
  body:
    metadata: {name: widgets.<group>}
    spec:
      group: <group>
      scope: Namespaced
      names: {plural: widgets, kind: Widget, shortNames: [wd]}
      versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
          scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count, labelSelectorPath: .status.selector}
        selectableFields: [{jsonPath: .spec.colour}]
        additionalPrinterColumns:
        - {name: Count, type: integer, jsonPath: .spec.count}
        - {name: Web, type: string, jsonPath: '.spec.ports[?(@.name=="web")].port'}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  colour: {type: string, enum: [red, blue], default: red}
                  count: {type: integer, maximum: 9, default: 1}
                  code: {type: string, pattern: '^\w+$', minLength: 2}
                  since: {type: string, format: date-time}
                  note: {type: string, nullable: true}
                  free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                  ports:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items: {type: object, required: [name], properties: {name: {type: string}, port: {x-kubernetes-int-or-string: true}}}
              status: {type: object, properties: {count: {type: integer}, selector: {type: string}}}
      - {name: v2beta1, served: true, storage: false, deprecated: true, schema: <open>}
- do: GET <crd>
  eventually: true
  want: {status: {acceptedNames: {shortNames: [wd]}, conditions: [{type: NamesAccepted, status: "True"}, {type: Established, status: "True"}]}}
cases:
- name: a definition is usable as soon as it is established
  beyond: the reference publishes its routes and discovery a moment later
  steps:
  - {do: POST <v1>, body: <widget>}
  - {do: GET /apis/<group>, want: {preferredVersion: {version: v1}, versions: [{version: v1}, {version: v2beta1}]}}
  - {do: GET /apis/<group>/v1, want: {resources: {$has: [{name: widgets, shortNames: [wd]}, {name: widgets/scale, kind: Scale}]}}}
  - {do: GET /openapi/v3/apis/<group>/v1, want: {components: {schemas: {"com.example.<ns>.v1.Widget": {properties: {kind: {}, spec: {}}}}}}}
  - {do: GET /openapi/v2, want: {definitions: {"com.example.<ns>.v1.WidgetList": {required: [items]}}}}

- name: OpenAPI describes the fields that every object has
  steps:
  - do: GET /openapi/v3/apis/<group>/v1
    eventually: true
    want:
      components:
        schemas:
          com.example.<ns>.v1.Widget:
            properties:
              apiVersion: {description: APIVersion defines ...}
              kind: {description: Kind is ...}
              metadata: {description: Standard object's metadata...}

- name: OpenAPI names the selectable fields of a kind and of its list
  steps:
  - do: GET /openapi/v3/apis/<group>/v1
    eventually: true
    want:
      components:
        schemas:
          com.example.<ns>.v1.Widget: {x-kubernetes-selectable-fields: [{fieldPath: spec.colour}]}
          com.example.<ns>.v1.WidgetList: {x-kubernetes-selectable-fields: [{fieldPath: spec.colour}]}
  - do: GET /openapi/v2
    eventually: true
    want:
      definitions:
        com.example.<ns>.v1.Widget: {x-kubernetes-selectable-fields: [{fieldPath: spec.colour}]}
        com.example.<ns>.v1.WidgetList: {x-kubernetes-selectable-fields: [{fieldPath: spec.colour}]}
        com.example.<ns>.v2beta1.WidgetList: {x-kubernetes-selectable-fields: null}

- name: OpenAPI v2 says little of an object that keeps unknown fields
  steps:
  - do: GET /openapi/v2
    eventually: true
    want:
      definitions:
        com.example.<ns>.v2beta1.Widget: {$only: {type: object, x-kubernetes-group-version-kind: [{kind: Widget}]}}
        com.example.<ns>.v1.Widget: {properties: {spec: {properties: {free: {$only: {x-kubernetes-preserve-unknown-fields: true}}}}}}

- name: objects are pruned and defaulted
  steps:
  - do: POST <v1>
    eventually: true
    from: <widget>
    body: {extra: 1, spec: {extra: 1, free: {kept: [{}]}}, status: {count: 1}}
    warnings: ['unknown field "extra"', 'unknown field "spec.extra"']
    want: {extra: null, status: null, metadata: {generation: 1}, spec: {$is: {colour: red, count: 1, free: {kept: [{}]}}}}
  - do: PATCH <v1>/a
    type: json-patch
    body: [{op: add, path: /spec/note, value: null}, {op: add, path: /spec/code, value: null}, {op: add, path: /spec/colour, value: null}]
    want: {spec: {$is: {colour: red, count: 1, note: null, free: {kept: [{}]}}}}
  - {do: PATCH <v1>/a?fieldValidation=Strict, body: {spec: {extra: 1}}, invalid: [Invalid patch]}
  - {do: PATCH <v1>/a, type: strategic, body: {}, fails: 415 UnsupportedMediaType}
  - {do: GET <v1>, want: {kind: WidgetList, items: [{kind: Widget, apiVersion: <group>/v1}]}}

- name: values are checked
  steps:
  - {do: GET <v1>, eventually: true}
  - do: POST <v1>
    from: <widget>
    each:
    - {body: {spec: {colour: green, count: 10}}, invalid: [NotSupported spec.colour, Invalid spec.count]}
    - {body: {spec: {code: "é!", since: today}}, invalid: [Invalid spec.code, TypeInvalid spec.since]}
    - {body: {spec: {ports: [{name: a}, {name: a}, {port: 1.5}]}}, invalid: ["Duplicate spec.ports[1]", "Required spec.ports[2].name", "TypeInvalid spec.ports[2].port"]}
    - {body: {spec: {inner: {kind: Pod}}}, invalid: [Required spec.inner.apiVersion]}
    - {body: {kind: Gadget}, invalid: [Invalid kind]}
    - {body: {kind: null}, fails: 400 BadRequest}
    - {body: {metadata: {labels: 1}}, fails: 400 BadRequest}

- name: a changed schema defaults on read, and spares what an update leaves alone
  steps:
  - {do: POST <v1>, from: <widget>, body: {spec: {count: 9}}, eventually: true, as: a}
  - {do: GET <v1>?watch=true&resourceVersion=<a.rv>, open: w}
  - do: PATCH <crd>
    type: json-patch
    body:
    - {op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/count/maximum, value: 5}
    - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/code/default, value: abc}
  - {do: GET <v1>/a, want: {metadata: {resourceVersion: <a.rv>}, spec: {code: abc}}, eventually: true}
  - {read: w, events: [], ends: true}
  - {do: PATCH <v1>/a, body: {spec: {colour: blue}}, want: {spec: {count: 9}}}
  - {do: PATCH <v1>/a, body: {spec: {count: 8}}, invalid: [Invalid spec.count]}

- name: status and scale write their own parts
  steps:
  - {do: POST <v1>, body: <widget>, eventually: true}
  - do: PATCH <v1>/a/status
    body: {metadata: {labels: {a: b}}, spec: {count: 5}, status: {count: 2, selector: a=b}}
    want: {metadata: {generation: 1, labels: null}, spec: {count: 1}, status: {count: 2}}
  - {do: PATCH <v1>/a, body: {status: {count: 3}}, want: {metadata: {generation: 1}, status: {count: 2}}}
  - {do: PUT <v1>/a/scale, body: {metadata: {name: a}, spec: {replicas: 4}}, want: {spec: {replicas: 4}, status: {replicas: 2, selector: a=b}}}
  - {do: PATCH <v1>/a/scale, body: {spec: {replicas: 10}}, invalid: [Invalid spec.count]}
  - {do: GET <v1>/a, want: {metadata: {generation: 2}, spec: {count: 4}}}
  - {do: PUT <v1>/a, body: <widget>, invalid: [Invalid metadata.resourceVersion]}

- name: columns and selectable fields come from the definition
  steps:
  - {do: POST <v1>, from: <widget>, body: {spec: {ports: [{name: db, port: 1}, {name: web, port: 80}]}}, eventually: true, as: a}
  - {do: POST <v1>, from: <widget>, body: {metadata: {name: b}, spec: {colour: blue}}}
  - {do: GET <v1>/a, accept: table, want: {columnDefinitions: [{name: Name}, {name: Count}, {name: Web}], rows: [{cells: [a, 1, "80"]}]}}
  - {do: GET <v1>?fieldSelector=spec.colour=blue, names: [b]}
  - {do: GET <v1>?fieldSelector=spec.count=1, fails: 400 BadRequest}
  - {do: GET <v1>?watch=true&fieldSelector=spec.colour=red&resourceVersion=<a.rv>, open: w}
  - {do: PATCH <v1>/a, body: {spec: {colour: blue}}}
  - {read: w, events: [DELETED a]}

- name: appliers share a list by its keys
  steps:
  - {do: PATCH <v1>/a?fieldManager=one, type: apply, from: <widget>, body: {spec: {ports: [{name: a, port: 1}]}}, code: 201, eventually: true}
  - {do: PATCH <v1>/a?fieldManager=two, type: apply, from: <widget>, body: {spec: {ports: [{name: b}]}}, want: {spec: {ports: [{name: a}, {name: b}]}}}
  - {do: PATCH <v1>/a?fieldManager=two, type: apply, from: <widget>, body: {spec: {ports: [{name: a, port: 2}]}}, fails: 409 Conflict}
  - {do: PATCH <v1>/a?fieldManager=one, type: apply, body: <widget>, want: {spec: {ports: [{name: b}]}}}

- name: every version shows the same objects
  steps:
  - {do: POST <v2>, from: <widget>, body: {apiVersion: <group>/v2beta1, spec: {extra: 1}}, eventually: true, as: a}
  - do: GET <v2>/a
    warnings: ["<group>/v2beta1 Widget is deprecated; use <group>/v1 Widget"]
    want: {apiVersion: <group>/v2beta1, spec: {extra: null, colour: red}}
  - {do: GET <v1>/a, want: {apiVersion: <group>/v1, metadata: {uid: <a.uid>}}}
  - do: PATCH <crd>
    type: json-patch
    body: [{op: replace, path: /spec/versions/0/storage, value: false}, {op: replace, path: /spec/versions/1/storage, value: true}]
    want: {status: {storedVersions: [v1, v2beta1]}}
  # A write that changes nothing still moves the object to the new storage version.
  - {do: PATCH <v1>/a, body: {}, want: {metadata: {resourceVersion: {$above: <a.rv>}}}, eventually: true}
  - {do: PATCH <crd>, type: json-patch, body: [{op: remove, path: /spec/versions/0}], invalid: ["Invalid status.storedVersions[0]"]}

- name: a dry run shows what the storage version keeps
  steps:
  - {do: GET <v2>, eventually: true}
  - do: POST <v2>?dryRun=All
    from: <widget>
    body: {apiVersion: <group>/v2beta1, spec: {extra: 1}}
    want: {apiVersion: <group>/v2beta1, spec: {$is: {colour: red, count: 1}}}
  - {do: POST <v1>, body: <widget>}
  - do: PATCH <v2>/a?dryRun=All
    body: {spec: {extra: 1, colour: null, count: 2}}
    want: {spec: {$is: {colour: red, count: 2}}}

- name: an applied null is refused unless it is allowed or defaulted
  steps:
  - {do: GET <v1>, eventually: true}
  - do: PATCH <v1>/a?fieldManager=one
    type: apply
    each:
    - {body: {apiVersion: <group>/v1, kind: Widget, metadata: {name: a}, spec: {code: null}}, invalid: [TypeInvalid spec.code]}
    - body: {apiVersion: <group>/v1, kind: Widget, metadata: {name: a}, spec: {note: null, colour: null}}
      code: 201
      want: {spec: {$is: {note: null, colour: red, count: 1}}}

- name: an exported object loses its deletion timestamp when an apply makes it
  steps:
  - {do: GET <v1>, eventually: true}
  - do: PATCH <v1>/a?fieldManager=one
    type: apply
    from: <widget>
    body: {metadata: {deletionTimestamp: "2001-01-01T00:00:00Z", generation: 7}}
    each: [{code: 201, want: {metadata: {generation: 1, deletionTimestamp: null}}}, {fails: 422 Invalid}]

- name: a number beyond 64 bits is no change when it is sent again
  steps:
  - {do: POST <v1>, from: <widget>, body: {spec: {free: {x: 10000000000000000000}}}, eventually: true}
  - do: PATCH <v1>/a
    want: {metadata: {generation: 1}}
    each:
    - {text: '{"spec": {"free": {"x": 10000000000000000000}}}'}
    - {text: '{"spec": {"free": {"x": 1e19}}}'}
    - {type: json-patch, text: '[{"op": "test", "path": "/spec/free/x", "value": 10000000000000000000}]'}
    - {type: json-patch, text: '[{"op": "add", "path": "/spec/free/x", "value": 10000000000000000000}]'}
    - do: PATCH <v1>/a?fieldManager=one
      type: apply
      text: "{apiVersion: <group>/v1, kind: Widget, metadata: {name: a}, spec: {free: {x: 10000000000000000000}}}"

- name: a whole number is no change however it is written
  beyond: the reference raises the generation for a float that it stores as an integer
  steps:
  - {do: POST <v1>, from: <widget>, body: {spec: {free: {x: 1000, zero: 0}}}, eventually: true, as: a}
  - do: PATCH <v1>/a
    want: {metadata: {generation: 1, resourceVersion: <a.rv>}}
    each:
    - {text: '{"spec": {"free": {"x": 1e3, "zero": -0.0}}}'}
    - {type: json-patch, text: '[{"op": "add", "path": "/spec/free", "value": {"x": 1000.0, "zero": -0}}]'}

- name: every view of an object follows a change of its definition
  steps:
  - {do: POST <v1>, from: <widget>, body: {spec: {note: "\0 \"text\""}}, eventually: true}
  - {do: GET <v1>, accept: table, want: {rows: [{cells: [a, 1, null]}]}}
  - {do: GET <v1>, want: {items: [{spec: {$is: {colour: red, count: 1, note: "\0 \"text\""}}}]}}
  - do: PATCH <crd>
    type: json-patch
    body:
    - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/code/default, value: abc}
    - op: add
      path: /spec/versions/0/additionalPrinterColumns
      value: [{name: Note, type: string, jsonPath: .spec.note}, {name: Code, type: string, jsonPath: .spec.code}]
  - {do: GET <v1>, accept: table, want: {rows: [{cells: [a, "\0 \"text\"", abc]}]}, eventually: true}
  - {do: GET <v1>, want: {items: [{spec: {code: abc}}]}}
  - {do: GET <v1>/a, want: {spec: {code: abc}}}

- name: a printer column takes the first value that its path finds
  steps:
  - do: PATCH <crd>
    type: json-patch
    body:
    - op: add
      path: /spec/versions/0/additionalPrinterColumns
      value:
      - {name: Union, type: string, jsonPath: ".spec.ports[0,1].port"}
      - {name: Names, type: string, jsonPath: ".spec['code','colour']"}
      - {name: Stride, type: string, jsonPath: ".spec.ports[::2].port"}
      - {name: Range, type: string, jsonPath: ".spec.ports[1:] range}{.name}{end"}
      - {name: Quoted, type: string, jsonPath: '.spec.ports[?(@.name=="b)]")].port'}
      - {name: Mistyped, type: string, jsonPath: ".spec.ports[?(@.port>1)].name"}
      - {name: Deep, type: string, jsonPath: ".spec..port"}
      - {name: Empty, type: string, jsonPath: .spec.note}
      - {name: Unreadable, type: string, jsonPath: ".spec.ports["}
  - do: POST <v1>
    from: {apiVersion: <group>/v1, kind: Widget, metadata: {name: a}}
    body: {spec: {ports: [{name: a}, {name: "b)]", port: 2}, {name: c, port: http}]}}
    eventually: true
  - {do: PATCH <v1>/a, type: json-patch, body: [{op: add, path: /spec/note, value: null}], eventually: true}
  - do: GET <v1>/a
    accept: table
    eventually: true
    want: {rows: [{cells: [a, "2", red, http, "b)]", "2", null, "2", "<<no value>"]}]}

- name: what a new schema finds malformed in stored metadata is dropped
  steps:
  - do: POST <v1>
    from: <widget>
    body: {spec: {free: {apiVersion: v1, kind: 1, metadata: {name: a, labels: 1}}}}
    eventually: true
  - do: PATCH <crd>
    type: json-patch
    body: [{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/free/x-kubernetes-embedded-resource, value: true}]
  - {do: GET <v1>, want: {items: [{spec: {free: {$is: {apiVersion: v1, metadata: {name: a}}}}}]}, eventually: true}
  - {do: DELETE <v1>/a}

- name: an apply through one version keeps the fields that only another has
  beyond: the reference fails with 500 where an object does not fit the version of one of its managers
  steps:
  - do: PATCH <crd>
    type: json-patch
    body: [{op: replace, path: /spec/versions/0/storage, value: false}, {op: replace, path: /spec/versions/1/storage, value: true}]
  - {do: PATCH <v1>/a?fieldManager=one, type: apply, from: <widget>, body: {spec: {code: abc}}, code: 201}
  - do: PATCH <v2>/a?fieldManager=one
    type: apply
    from: <widget>
    body: {apiVersion: <group>/v2beta1, spec: {extra: 1}}
    want: {spec: {code: null, extra: 1}}

- name: a name in use waits for its owner to go
  steps:
  - do: POST <crds>
    from: <definition>
    body: {metadata: {name: gadgets.<group>, resourceVersion: null}, spec: {names: {plural: gadgets, singular: gadget, kind: Gadget, listKind: GadgetList}}}
  - do: GET <crds>/gadgets.<group>
    eventually: true
    want: {status: {conditions: [{status: "False", reason: ShortNamesConflict}, {status: "False", reason: NotAccepted}]}}
  - {do: GET /apis/<group>/v1/gadgets, code: 404}
  - {do: DELETE <crd>}
  - {do: GET /apis/<group>/v1/gadgets, eventually: true}

- name: deleting a definition deletes its objects and ends its watches
  steps:
  - {do: POST <v1>, from: <widget>, body: {metadata: {finalizers: [example.com/hold]}}, eventually: true, as: a}
  - {do: GET <v1>?watch=true&resourceVersion=<a.rv>, open: w}
  - {do: DELETE <crd>, want: {metadata: {finalizers: [customresourcecleanup.apiextensions.k8s.io]}}}
  - {read: w, events: [MODIFIED a]}
  - {do: POST <v1>, from: <widget>, body: {metadata: {name: b}}, fails: 403 Forbidden}
  - {do: PATCH <v1>/a, body: {metadata: {finalizers: null}}}
  - {read: w, events: [DELETED a], ends: true}
  - {do: GET <crd>, fails: 404 NotFound, eventually: true}
  - {do: GET /apis/<group>/v1, code: 404, eventually: true}

- name: custom objects own and are owned
  needs: controllers
  steps:
  - {do: POST <v1>, body: <widget>, eventually: true, as: a}
  - {do: POST <core>/secrets, body: {metadata: {name: a, ownerReferences: [{apiVersion: <group>/v1, kind: Widget, name: a, uid: <a.uid>}]}}}
  - {do: DELETE <crd>}
  - {do: GET <core>/secrets, names: [], eventually: true}

- name: a bad schema is refused with its path
  steps:
  - do: PATCH <crd>?dryRun=All
    type: json-patch
    each:
    - body: [{op: add, path: /spec/versions/1/schema/openAPIV3Schema/properties, value: {a: {}, b: {type: string, pattern: "("}}}]
      invalid: ["Required spec.versions[1].schema.openAPIV3Schema.properties[a].type", "Invalid spec.versions[1].schema.openAPIV3Schema.properties[b].pattern"]
    - body: [{op: add, path: /spec/versions/1/schema/openAPIV3Schema/properties, value: {a: {type: string, default: 1}}}]
      invalid: ["TypeInvalid spec.versions[1].schema.openAPIV3Schema.properties[a].default"]
    - {body: [{op: replace, path: /spec/scope, value: Cluster}], invalid: [Invalid spec.scope]}

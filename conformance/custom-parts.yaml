# What coracle-custom-differential makes definitions and objects from.
# Beside its keywords a schema has samples: `good` values that it accepts, and `odd` ones that it may not.

fields:
- {type: string, good: ["", a, "é<&>"]}
- {type: string, description: A text., title: Text, example: a, externalDocs: {url: "https://example.com"}, good: [a, b]}
- {type: string, minLength: 2, maxLength: 3, good: [ab, "ééé"], odd: [a, abcd]}
- {type: string, pattern: '^[a-c]+$', maxLength: 4, good: [a, cab], odd: [d, "", ddddd]}
- {type: string, enum: [p, q], good: [p, q], odd: [r, ""]}
- {type: string, format: date, good: ["2001-02-03"], odd: ["2001-02-30", "2001-02-03T00:00:00Z", [], [a]]}
- {type: string, format: date-time, good: ["2001-02-03T04:05:06Z", "2001-02-03T04:05:06.5+01:00"], odd: ["2001-02-03", "", []]}
- {type: string, format: byte, good: [YQ==, YWJj], odd: [YQ, "", [1]]}
- {type: string, format: duration, good: [1h, 3 weeks], odd: ["3", 3]}
- {type: string, format: uuid, good: [57b73598-8764-4ad0-a76a-679bb6640eb1], odd: ["57b7", {}]}
- {type: string, format: ipv4, good: [10.0.0.1], odd: ["::1", 10.0.0.256, true]}
- {type: string, format: hostname, good: [a.example.com], odd: ["-a", a_b]}
- {type: string, format: uri, good: ["https://example.com/a"], odd: [example.com]}
- {type: string, format: password, good: [a], odd: [1, []]}
- {type: string, format: k8s-short-name, good: [a-b], odd: [A, a.b, ""]}
- {type: string, format: k8s-long-name, good: [a.b], odd: [A, a..b]}
- {type: string, format: unheard-of, good: [a], odd: [1, []]}
- {type: boolean, good: [true, false], odd: ["true", 0]}
- {type: integer, good: [0, -1, 9007199254740993], odd: [1.5, 2.0, 1.0e+3, 10000000000000000000, "1"]}
- {type: integer, format: int32, good: [0, 2147483647], odd: [2147483648, 1.5, "1", []]}
- {type: integer, format: int64, minimum: 1, maximum: 9, good: [1, 9], odd: [0, 10, 1.5, 10000000000000000000]}
- {type: integer, minimum: 0, exclusiveMinimum: true, multipleOf: 2, good: [2, 4], odd: [0, 3, -2]}
- {type: integer, enum: [1, 2], good: [1, 2], odd: [3, 1.0, 1.5]}
- {type: number, good: [0, 1.5, 1.0e+21, 1.0e-7, 10000000000000000000], odd: [1.0, -0.0, 1.0e+18]}
- {type: number, format: float, good: [0.5, 3], odd: [1.0e+300, "1"]}
- {type: number, format: double, minimum: 0.5, maximum: 2.5, exclusiveMaximum: true, good: [0.5, 1], odd: [0, 2, 2.5]}
- {type: number, multipleOf: 0.1, good: [0.3, 1.5], odd: [0.35, 2]}
- {x-kubernetes-int-or-string: true, good: [1, 50%], odd: [1.5, true, {}]}
- {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+%$', good: [1, 5%], odd: [a, 1.5]}
- {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {maximum: 5}], good: [1, a], odd: [6]}
- {x-kubernetes-preserve-unknown-fields: true, good: [1, a, [1, {a: null}], {a: {b: 1}}, {a: {c: null}}, {}]}
- {type: object, x-kubernetes-preserve-unknown-fields: true, good: [{}, {a: 1}, {a: {b: [1]}, c: null}, {a: {d: {}}}]}
- {type: object, good: [{}], odd: [{a: 1}]}
- {type: object, additionalProperties: true, good: [{}, {a: 1}, {b: a}], odd: [{a: {b: 1}}, {a: null}, {a: [{b: 1}]}]}
- {type: object, additionalProperties: {type: string}, minProperties: 1, maxProperties: 2, good: [{a: b}, {c: d}], odd: [{}, {a: null}, {a: b, c: d, e: f}, {a: 1}]}
- {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic, good: [{}, {a: b}, {c: d}]}
- {type: array, items: {type: string}, minItems: 1, maxItems: 2, good: [[a], [b, a]], odd: [[], [a, b, c], [null]]}
- {type: array, items: {type: string}, x-kubernetes-list-type: set, good: [[], [a], [b, a], [c]], odd: [[a, a], [null], [1]]}
- {type: array, items: {type: number}, x-kubernetes-list-type: set, good: [[1], [2, 1.5]], odd: [[1, 1], [1.5, 1.5]]}
- {type: array, items: {type: integer, default: 7}, x-kubernetes-list-type: atomic, good: [[1], []], odd: [[null, 1]]}
- {type: array, items: {x-kubernetes-preserve-unknown-fields: true}, good: [[1, {a: b}], []], odd: [[null]]}
- {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object, properties: {a: {type: string}}}, good: [[{a: b}]], odd: [[{a: b, c: d}]]}
- type: array
  x-kubernetes-list-type: set
  items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: integer}}}
  good: [[{a: 1}], [{a: 2}, {}]]
  odd: [[{a: 1}, {a: 1}]]
- type: object
  properties: {a: {type: string}, b: {type: integer}}
  oneOf: [{required: [a]}, {required: [b]}]
  good: [{a: p}, {b: 1}]
  odd: [{}, {a: p, b: 1}]
- type: object
  properties: {a: {type: string}, b: {type: integer}}
  anyOf: [{properties: {a: {minLength: 2}}}, {properties: {b: {minimum: 2}}}]
  not: {required: [a, b]}
  good: [{a: p}, {b: 1}]
  odd: [{a: p, b: 1}, {a: pq, b: 1}]
- type: object
  x-kubernetes-embedded-resource: true
  x-kubernetes-preserve-unknown-fields: true
  good:
  - {apiVersion: v1, kind: Pod}
  - {apiVersion: a/v1, kind: Pod, metadata: {name: a, labels: {a: b}}, spec: {a: 1}}
  - {apiVersion: v1, kind: Pod, metadata: {finalizers: [a/b], annotations: {c: d}}}
  odd:
  - {kind: Pod}
  - {apiVersion: a/b/c, kind: "a b"}
  - {apiVersion: v1, kind: 1}
  - {apiVersion: v1, kind: Pod, metadata: {name: a/b, labels: {a: "!"}}}
  - {apiVersion: v1, kind: Pod, metadata: {extra: 1, creationTimestamp: null, labels: {}}}
  - {apiVersion: v1, kind: Pod, metadata: {labels: 1}}
  - {apiVersion: v1, kind: Pod, metadata: null}
- type: object
  x-kubernetes-embedded-resource: true
  properties:
    metadata: {type: object, properties: {name: {type: string, maxLength: 2}}}
    spec: {type: object, properties: {a: {type: integer, default: 1}}}
  good: [{apiVersion: v1, kind: A, spec: {}}, {apiVersion: v1, kind: B, metadata: {name: a, namespace: b}}]
  odd: [{}, {apiVersion: v1, kind: A, extra: 1, metadata: {name: abc}}]
- {type: string, maxLength: 8, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}], good: [a, a, a, b]}
- {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}, {rule: self < 5, reason: FieldValueForbidden}], good: [1, 2], odd: [5]}
- {type: number, x-kubernetes-validations: [{rule: self * 2.0 < 5.0, messageExpression: "'got ' + (self > 3.0 ? 'much' : 'some')"}], good: [1, 1.5], odd: [3, 3.5]}
- {type: string, format: duration, maxLength: 8, x-kubernetes-validations: [{rule: "self < duration('2h')"}], good: [1h], odd: [3h, 1d, a]}
- {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : self == 'a'"}], good: [1, a], odd: [0, b]}
- type: object
  properties: {min: {type: integer}, max: {type: integer, nullable: true}}
  x-kubernetes-validations:
  - {rule: "self.min <= self.max", fieldPath: .max, reason: FieldValueRequired}
  - {rule: "!oldSelf.hasValue() || has(self.min)", optionalOldSelf: true}
  good: [{min: 1, max: 2}, {min: 2, max: 2}]
  odd: [{min: 2, max: 1}, {min: 1}, {min: 1, max: null}, {}]
- type: array
  maxItems: 4
  items: {type: integer}
  x-kubernetes-list-type: set
  x-kubernetes-validations: [{rule: "self.all(n, n > 0)", reason: FieldValueDuplicate}]
  good: [[1], [2, 1]]
  odd: [[0], [0, 0], [1, 2, 3, 4, 0]]

spec:
  properties:
    replicas: {type: integer, maximum: 50, good: [0, 1, 3], odd: [-1, 51, 1.5]}
    colour: {type: string, good: [red, blue, ""]}
    paused: {type: boolean, good: [true, false]}
    shown:
      x-kubernetes-preserve-unknown-fields: true
      good:
      - [{type: A, "n": 1, at: "2001-02-03T04:05:06Z"}, {type: B, "n": 2, more: {deep: 1.5}}]
      - [{type: B, "n": 2.5, list: [a, b]}, {type: A, "on": true, at: yesterday}, {"n": null}]
      - [[1, 2], [3]]
      - [{type: "A)]", "n": "1", at: ""}]
      - [a, null]
      - []
      - {type: A, a.b: "<c>", more: {deep: [1, {e: f}]}}
      - 1.0e+21
      - 2.75
      - text

status:
  properties:
    replicas: {type: integer, good: [0, 2], odd: [-1, 3000000000]}
    selector: {type: string, good: [a=b, ""], odd: ["!!"]}

roots:
- {}
- {}
- {description: A widget., required: [spec]}
- {x-kubernetes-preserve-unknown-fields: true}
- {properties: {apiVersion: {type: string, description: Mine., good: [a]}, kind: {type: string, good: [a]}, metadata: {type: object}}}
- {properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 1, good: [a]}}}}}
- {x-kubernetes-validations: [{rule: "self.metadata.name == 'a' || has(self.spec)"}]}
- {x-kubernetes-validations: [{rule: "!has(oldSelf.spec) || has(self.spec)", message: spec stays}]}

columns:
- {type: date, jsonPath: .metadata.creationTimestamp}
- {type: integer, jsonPath: .spec.replicas, description: How many., priority: 1, format: int32}
- {type: number, jsonPath: .status.replicas}
- {type: boolean, jsonPath: .spec.paused}
- {type: string, jsonPath: .spec.paused}
- {type: string, jsonPath: .apiVersion}
- {type: string, jsonPath: '.metadata.labels.a\.b/c'}
- {type: string, jsonPath: ".metadata.labels['a']"}
- {type: string, jsonPath: .spec.a}
- {type: string, jsonPath: .spec.shown}
- {type: integer, jsonPath: .spec.shown}
- {type: number, jsonPath: .spec.shown}
- {type: date, jsonPath: ".spec.shown[*].at"}
- {type: date, jsonPath: .spec.shown}
- {type: string, jsonPath: ".spec.shown[*].type"}
- {type: string, jsonPath: ".spec.shown[*]"}
- {type: string, jsonPath: ".spec.shown[1]"}
- {type: string, jsonPath: ".spec.shown[-1].n"}
- {type: string, jsonPath: ".spec.shown[0,1].more"}
- {type: string, jsonPath: ".spec.shown[0,5].type"}
- {type: string, jsonPath: ".spec.shown[0]['absent','type']"}
- {type: string, jsonPath: ".spec.shown[1:].type"}
- {type: string, jsonPath: ".spec.shown[0:3:2].n"}
- {type: string, jsonPath: ".spec.shown[::2].on"}
- {type: string, jsonPath: ".spec.shown[*][1]"}
- {type: string, jsonPath: ".spec.shown['a.b']"}
- {type: string, jsonPath: '.spec.shown.a\.b'}
- {type: string, jsonPath: .spec.shown.more.*}
- {type: string, jsonPath: .spec.shown..deep}
- {type: integer, jsonPath: '.spec.shown[?(@.type=="B")].n'}
- {type: string, jsonPath: ".spec.shown[?(@.type != 'A')].type"}
- {type: string, jsonPath: '.spec.shown[?(@.type=="A)]")].n'}
- {type: string, jsonPath: ".spec.shown[?(@.n>1)].type"}
- {type: string, jsonPath: ".spec.shown[?(@.n>=1.5)].type"}
- {type: string, jsonPath: ".spec.shown[?(@.on==true)].type"}
- {type: string, jsonPath: ".spec.shown[?(@.more)].type"}
- {type: string, jsonPath: ".spec.shown[?(@.type==@.type)].n"}
- {type: string, jsonPath: ".spec.shown[?(@=='a')]"}
- {type: string, jsonPath: ".spec.colour}{.spec.replicas"}
- {type: string, jsonPath: ".spec.missing}{range .spec.shown[*]}{.type}{end"}
- {type: string, jsonPath: ".spec .colour"}

metadata:
- {}
- {}
- {}
- {labels: {a: b}}
- {labels: {a.b/c: d}, annotations: {e: f}}
- {labels: {a: c}, generation: 5, creationTimestamp: null}
- {finalizers: [example.com/hold]}
- {finalizers: [], labels: {}}
- {labels: null, annotations: {e: g}, extra: 1}

strays: [null, true, 1, 1.5, "", a, [], [1], [{}], {}, {a: 1}, {a: null}]

queries:
- ""
- limit=1
- includeObject=Object
- labelSelector=a
- fieldSelector=spec.colour=red
- fieldSelector=spec.colour=
- fieldSelector=spec.colour!=blue,metadata.name=a
- fieldSelector=spec.replicas=1
- fieldSelector=spec.paused!=true
- fieldSelector=metadata.namespace=default

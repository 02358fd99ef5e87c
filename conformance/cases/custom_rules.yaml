# CEL rules in the schema of a custom resource. Each case defines Widget, with `spec` as its schema, in a group of its own.
let:
  crds: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  crd: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.<ns>.example.com
  widgets: /apis/<ns>.example.com/v1/namespaces/<ns>/widgets
  widget: {apiVersion: <ns>.example.com/v1, kind: Widget, metadata: {name: a}}
  at: spec.validation.openAPIV3Schema.properties[spec]
  specPath: /spec/versions/0/schema/openAPIV3Schema/properties/spec
  text: {type: string, maxLength: 80}
  int: {type: integer}
  definition:
    metadata: {name: widgets.<ns>.example.com}
    spec: {group: <ns>.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}}
cases:
- name: rules see typed values and the libraries
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    i: <int>
                    whole: {type: number}
                    s: <text>
                    absent: <text>
                    a-b: <text>
                    namespace: <text>
                    none: {type: string, nullable: true}
                    either: {x-kubernetes-int-or-string: true}
                    bytes: {type: string, format: byte}
                    time: {type: string, format: date-time}
                    date: {type: string, format: date}
                    days: {type: string, format: duration}
                    map: {type: object, maxProperties: 5, additionalProperties: <text>}
                    list: {type: array, maxItems: 5, items: <int>}
                    set: {type: array, maxItems: 5, items: <text>, x-kubernetes-list-type: set}
                    keyed:
                      type: array
                      items: {type: object, required: [k], properties: {k: <text>}}
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [k]
                    inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                  x-kubernetes-validations:
                  - rule: self.i * 2 - 7 / 2 + 7 % 4 == 6 && self.whole + 0.5 == 2.5 && self.i > self.whole && string(self.whole * 1e6) == '2e+06'
                  - rule: type(self.either) == string && self.a__dash__b == self.__namespace__ && self.namespace == 'n' && !has(self.none)
                  - rule: (self.absent == 'a' || true) && !(self.absent == 'a' && false) && self.list.exists(x, 6 / (x - 3) == -3)
                  - rule: self.?absent.or(self.?s).value() == self.s && self.list[?5].orValue(9) == 9 && [?self.?absent].size() == 0
                  - rule: self.?s.optMap(x, x.size()).value() == 11 && self.list.last().value() == 2 && !self.map[?'z'].hasValue()
                  - rule: self.list.map(x, x > 1, x * 2) == [6, 4] && self.list.filter(x, x > 2) == [3] && self.list.exists_one(x, x > 2)
                  - rule: "self.map.transformMapEntry(k, v, {v: k}) == {'x': 'a'} && self.list.transformList(i, v, i * v) == [0, 1, 4]"
                  - rule: self.set == ['b', 'a'] && ['b', 'a'] != self.set && self.set + ['c', 'a'] == ['c', 'b', 'a']
                  - rule: self.keyed == [self.keyed[1], self.keyed[0]] && size(self.keyed + self.keyed) == 2
                  - rule: "[self.list.min(), self.list.max(), self.list.sum(), self.list.indexOf(2)] == [1, 3, 6, 2] && !self.list.isSorted()"
                  - rule: sets.equivalent(self.list, [1, 2, 3, 3]) && sets.contains(self.list, [1]) && !sets.intersects(self.list, [9])
                  - rule: self.s.charAt(1) == 'é' && self.s.lastIndexOf('l', 4) == 3 && self.s.substring(1, 4).upperAscii() == 'éLL'
                  - rule: self.s.split('l', 2) == ['hé', 'lo world'] && self.s.replace('l', 'L', 1) == 'héLlo world' && self.set.join('-') == 'a-b'
                  - rule: self.s.matches('^h.llo\\s\\w+$') && self.s.findAll('l+') == ['ll', 'l'] && self.s.find('z') == ''
                  - rule: "'%d %x %.2f %s'.format([self.i, 255, 1234.567, self.set]) == '3 ff 1,234.57 [\"a\", \"b\"]'"
                  - rule: self.bytes == b'ab' && self.days == duration('48h') && self.time - self.date == duration('1677h30m')
                  - rule: self.time.getHours() == 21 && self.time.getHours('America/New_York') == 17 && self.time.getDayOfWeek() == 0
                  - rule: url('https://[::1]:80/a b?x=1&x=2').getEscapedPath() == '/a%20b' && url('/?x=1&x=2').getQuery().x == ['1', '2'] && !isURL('a')
                  - rule: cidr('10.1.2.3/8').masked() == cidr('10.0.0.0/8') && cidr('10.0.0.0/8').containsIP('10.1.1.1') && !isIP('01.2.3.4')
                  - rule: quantity('1Ki').sub(24).asInteger() == 1000 && quantity('1') == quantity('1000m') && !quantity('1000m').isInteger()
                  - rule: quantity('1.5k').isInteger() && !quantity('1.5Gi').isInteger()
                  - rule: semver('1.0.0-a').isLessThan(semver('1.0.0')) && semver('v01.2', true).minor() == 2 && !isSemver('v1.2.3')
                  - rule: format.dns1123Label().validate(self.s).hasValue() && !format.named('uri').value().validate('/a').hasValue()
                  - rule: "google.protobuf.Int64Value{value: self.i} == 3 && google.protobuf.StringValue{} == '' && google.protobuf.Value{bool_value: true} == true"
                  - rule: "google.protobuf.Duration{seconds: 172800} == self.days && google.protobuf.Timestamp{seconds: 1704067200} == self.date"
                  - rule: self.inner.kind + self.inner.metadata.name == 'Kn'
  - {do: GET <widgets>, eventually: true}
  - do: POST <widgets>
    from: <widget>
    as: a
    body:
      spec: {i: 3, whole: 2, s: héllo world, a-b: "n", namespace: "n", either: a, bytes: YWI=, days: 2d, date: "2024-01-01",
        time: "2024-03-10T23:30:00+02:00", map: {a: x}, list: [3, 1, 2], set: [a, b], keyed: [{k: a}, {k: b}],
        inner: {apiVersion: v1, kind: K, metadata: {name: "n"}}}
  - do: PATCH <widgets>/a
    fails: 422 Invalid
    each:
    - {body: {spec: {i: 9223372036854775807}}, message: "...integer overflow evaluating rule: self.i * 2..."}
    - {body: {spec: {days: null}}, message: "...no such key: days evaluating rule..."}
    - {body: {spec: {list: []}}, message: "...optional.none() dereference..."}
    - {body: {spec: {set: [a, c]}}, message: "...failed rule: self.set == ..."}

- name: a broken rule names its field, reason and message
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              x-kubernetes-validations: [{rule: self.metadata.name != 'bad'}]
              properties:
                status: {type: object, properties: {i: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}}}
                spec:
                  type: object
                  properties:
                    i: <int>
                    map: {type: object, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}}
                  x-kubernetes-validations:
                  - {rule: self.i != 1, fieldPath: .i, reason: FieldValueForbidden, message: not one}
                  - {rule: self.i != 2, fieldPath: ".map['a.b']", reason: FieldValueRequired}
                  - {rule: self.i != 3, messageExpression: "'not %d'.format([self.i])"}
                  - {rule: self.i != 4, messageExpression: "string(1 / (self.i - 4))", message: the fallback}
  - {do: GET <widgets>, eventually: true}
  - do: POST <widgets>
    from: <widget>
    each:
    - {body: {spec: {i: 1}}, invalid: [Forbidden spec.i], message: "...Forbidden: not one"}
    - {body: {spec: {i: 2}}, invalid: ["Required spec.map[a.b]"], message: "...failed rule: self.i != 2"}
    - {body: {spec: {i: 3}}, invalid: [Invalid spec], message: "...: not 3"}
    - {body: {spec: {i: 4}}, invalid: [Invalid spec], message: "...: the fallback"}
    - {body: {spec: {i: 0, map: {a: 0}}}, invalid: ["Invalid spec.map[a]"]}
    - {body: {spec: {i: x}}, fails: 422 Invalid, message: ...some validation rules were not checked...}
    - {body: {metadata: {name: bad}}, fails: 422 Invalid, message: "...failed rule: self.metadata.name..."}
  - {do: POST <widgets>, from: <widget>, body: {spec: {i: 5}}}
  - {do: PATCH <widgets>/a/status, body: {status: {i: 0}}, invalid: [Invalid status.i]}
  - {do: PATCH <widgets>/a/status, body: {status: {i: 1}}}

- name: transition rules compare with the stored value
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    grows: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                    starts: {type: integer, x-kubernetes-validations: [{rule: oldSelf.hasValue() || self == 0, optionalOldSelf: true}]}
                    keyed:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [k]
                      items:
                        type: object
                        required: [k]
                        properties: {k: <text>, v: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}
  - {do: GET <widgets>, eventually: true}
  - {do: POST <widgets>, from: <widget>, body: {spec: {starts: 1}}, invalid: [Invalid spec.starts]}
  - {do: POST <widgets>, from: <widget>, body: {spec: {starts: 0, grows: 5, keyed: [{k: a, v: 1}, {k: b, v: 2}]}}}
  - {do: PATCH <widgets>/a, body: {spec: {grows: 4}}, invalid: [Invalid spec.grows]}
  - {do: PATCH <widgets>/a, body: {spec: {keyed: [{k: b, v: 1}]}}, invalid: ["Invalid spec.keyed[0].v"]}
  - {do: PATCH <widgets>/a, body: {spec: {starts: 1, grows: 6, keyed: [{k: b, v: 2}, {k: c, v: 9}]}}}

- name: a new rule spares values that are left alone
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties: {i: <int>, other: <int>}
  - {do: GET <widgets>, eventually: true}
  - {do: POST <widgets>, from: <widget>, body: {spec: {i: 1}}}
  - do: PATCH <crd>
    type: json-patch
    body: [{op: add, path: <specPath>/properties/i/x-kubernetes-validations, value: [{rule: self > 5}]}]
  - {do: PATCH <widgets>/a?dryRun=All, body: {spec: {i: 2}}, invalid: [Invalid spec.i], eventually: true}
  - {do: PATCH <widgets>/a, body: {spec: {other: 1}}, warnings: ["spec.i: ...failed rule: self > 5"]}

- name: rules stop at their cost limits
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    one: {type: array, maxItems: 1100, items: <int>, x-kubernetes-validations: [{rule: "sets.contains(self, self)"}]}
                    many:
                      type: array
                      maxItems: 6
                      items:
                        type: array
                        maxItems: 990
                        items: <int>
                        x-kubernetes-validations: [{rule: "sets.contains(self, self)"}, {rule: "sets.intersects(self, self)"}]
  - {do: GET <widgets>, eventually: true}
  - do: POST <widgets>
    type: json
    fails: 422 Invalid
    each:
    - text: '{"apiVersion": "<ns>.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"one": [<0,*1000>0]}}'
      message: ...call cost exceeds limit for rule...
    - text: '{"apiVersion": "<ns>.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"many":
        [[<0,*989>0], [<0,*989>0], [<0,*989>0], [<0,*989>0], [<0,*989>0], [<0,*989>0]]}}'
      message: "...spec.many[5]: ...running out of cost budget..."
  - {do: POST <widgets>, from: <widget>, body: {spec: {one: [0], many: [[0]]}}}

- name: a bad rule is refused with its path
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
  - {do: GET <widgets>, eventually: true}
  - do: PATCH <crd>?dryRun=All
    type: json-patch
    each:
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: ' '}]}}]
      invalid: ["Required <at>.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: 'self >'}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self == 'a'}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: "a\nb"}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].message"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: self}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].messageExpression"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self > 0, reason: Other}]}}]
      invalid: ["NotSupported <at>.x-kubernetes-validations[0].reason"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self > 0, fieldPath: .a}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].fieldPath"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, x-kubernetes-validations: [{rule: self > 0, optionalOldSelf: true}]}}]
      invalid: ["Invalid <at>.x-kubernetes-validations[0].optionalOldSelf"]
    - body: [{op: replace, path: <specPath>, value: {type: integer, default: 0, x-kubernetes-validations: [{rule: self > 0}]}}]
      invalid: ["Invalid <at>.default"]
    - body: [{op: replace, path: <specPath>, value: {type: array, maxItems: 1, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}]
      invalid: ["Invalid <at>.items.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(x, x.contains('a'))"}]}}]
      invalid: ["Forbidden <at>.x-kubernetes-validations[0].rule", "Forbidden spec.validation.openAPIV3Schema"]
    - body: [{op: replace, path: <specPath>, value: {type: array, maxItems: 100000, items: {type: string, maxLength: 241}, x-kubernetes-validations: [{rule: "self.all(x, x.contains('a'))"}]}}]
      invalid: ["Forbidden <at>.x-kubernetes-validations[0].rule"]
    - body: [{op: replace, path: <specPath>, value: {type: array, maxItems: 100000, items: {type: string, maxLength: 230}, x-kubernetes-validations: [{rule: "self.all(x, x.contains('a'))"}]}}]

- name: numbers must fit their formats, and a broken rule shows a scalar
  steps:
  - do: POST <crds>
    from: <definition>
    body:
      spec:
        versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                small: {type: integer, format: int32}
                single: {type: number, format: float}
                odd: {type: integer, format: uint8, x-kubernetes-validations: [{rule: self % 2 == 1}]}
                label: {type: string, format: k8s-short-name}
    warnings: ['unrecognized format "uint8"']
  - {do: POST <widgets>?dryRun=All, from: <widget>, body: {small: 2147483647, single: 1.0e+38, odd: 257, label: a-1}, eventually: true}
  - do: POST <widgets>?dryRun=All
    from: <widget>
    fails: 422 Invalid
    each:
    - {body: {small: 2147483648}, message: "...Checked value must be of type integer with format int32 in small"}
    - {body: {single: 1.0e+39}, message: "...Checked value must be of type number with format float in single"}
    - {body: {odd: 2}, message: "...odd: Invalid value: 2: failed rule: self % 2 == 1"}
    - {body: {label: a.b}, message: '...label in body must be of type k8s-short-name: "a.b"...'}
  - do: GET <crd>
    accept: table
    want: {rows: [{cells: [widgets.<ns>.example.com, Namespaced, v1(storage), ..., <ns>.example.com, Widget, "", true]}]}

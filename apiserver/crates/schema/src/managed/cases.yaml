# Writes to one object, and what kube-apiserver 1.34 answers to the last of them.
# A step is a manager, a verb (create, patch, apply or force) and a body. A patch is a JSON Patch.
cases:
- name: an update takes what it changes
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1","b":"1","c":"1"}}]
    - ["b","patch",[{"op":"add","path":"/data/a","value":"2"},{"op":"add","path":"/data/b","value":"1"},{"op":"remove","path":"/data/c"}]]
  at: "/data"
  value: {"a":"2","b":"1"}
  owners:
    a: {"f:data":{".":{},"f:b":{}}}
    b: {"f:data":{"f:a":{}}}
- name: a conflict names one field
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["b","apply",{"data":{"a":"2"}}]
  refusal: "Apply failed with 1 conflict: conflict with \"a\" using v1: .data.a"
- name: conflicts are grouped by manager
  kind: ConfigMap
  steps:
    - ["c","create",{"data":{"a":"1","b":"1"}}]
    - ["a","apply",{"data":{"b":"1"}}]
    - ["b","apply",{"data":{"a":"2","b":"2"}}]
  refusal: "Apply failed with 3 conflicts: conflicts with \"a\":\n- .data.b\nconflicts with \"c\" using v1:\n- .data.a\n- .data.b"
- name: force takes a field
  kind: ConfigMap
  steps:
    - ["a","apply",{"data":{"a":"1","b":"1"}}]
    - ["b","force",{"data":{"a":"2"}}]
  at: "/data"
  value: {"a":"2","b":"1"}
  owners:
    a: {"f:data":{"f:b":{}}}
    b: {"f:data":{"f:a":{}}}
- name: a shared field outlives one owner
  kind: ConfigMap
  steps:
    - ["a","apply",{"data":{"a":"1","b":"1"}}]
    - ["b","apply",{"data":{"a":"1"}}]
    - ["a","apply",{}]
  at: "/data"
  value: {"a":"1"}
  owners:
    b: {"f:data":{"f:a":{}}}
- name: null leaves the members of others
  kind: ConfigMap
  steps:
    - ["a","apply",{"data":{"a":"1"}}]
    - ["b","apply",{"data":null}]
  at: "/data"
  value: {"a":"1"}
  owners:
    b: {"f:data":{}}
    a: {"f:data":{"f:a":{}}}
- name: a reset object is not tracked
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["a","patch",[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]]
    - ["b","patch",[{"op":"add","path":"/data/b","value":"1"}]]
  at: "/data"
  value: {"a":"1","b":"1"}
  owners: {}
- name: the first apply finds an earlier owner
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["a","patch",[{"op":"replace","path":"/metadata/managedFields","value":[{}]}]]
    - ["b","apply",{"data":{"b":"1"}}]
  at: "/data"
  value: {"a":"1","b":"1"}
  owners:
    b: {"f:data":{"f:b":{}}}
    before-first-apply: {"f:data":{".":{},"f:a":{}}}
- name: a client can set the entries
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["b","patch",[{"op":"add","path":"/metadata/managedFields","value":[{"manager":"z","operation":"Update","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{}}}}]},{"op":"add","path":"/data/b","value":"1"}]]
  at: "/data"
  value: {"a":"1","b":"1"}
  owners:
    z: {"f:data":{"f:a":{}}}
    b: {"f:data":{"f:b":{}}}
- name: senseless entries are ignored
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["b","patch",[{"op":"add","path":"/metadata/managedFields","value":[{"manager":"z","operation":"Update","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"nonsense":{}}}]}]]
  at: "/data"
  value: {"a":"1"}
  owners:
    a: {"f:data":{".":{},"f:a":{}}}
- name: entries of an unknown version are dropped
  kind: ConfigMap
  steps:
    - ["a","create",{"data":{"a":"1"}}]
    - ["b","patch",[{"op":"add","path":"/metadata/managedFields","value":[{"manager":"z","operation":"Update","apiVersion":"v7","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{}}}}]},{"op":"add","path":"/data/b","value":"1"}]]
  at: "/data"
  value: {"a":"1","b":"1"}
  owners:
    b: {"f:data":{"f:b":{}}}
- name: the oldest updates are folded
  kind: ConfigMap
  steps:
    - ["m0","create",{"data":{"a":"1"}}]
    - ["mb","patch",[{"op":"add","path":"/data/b","value":"1"}]]
    - ["mc","patch",[{"op":"add","path":"/data/c","value":"1"}]]
    - ["md","patch",[{"op":"add","path":"/data/d","value":"1"}]]
    - ["me","patch",[{"op":"add","path":"/data/e","value":"1"}]]
    - ["mf","patch",[{"op":"add","path":"/data/f","value":"1"}]]
    - ["mg","patch",[{"op":"add","path":"/data/g","value":"1"}]]
    - ["mh","patch",[{"op":"add","path":"/data/h","value":"1"}]]
    - ["mi","patch",[{"op":"add","path":"/data/i","value":"1"}]]
    - ["mj","patch",[{"op":"add","path":"/data/j","value":"1"}]]
    - ["mk","patch",[{"op":"add","path":"/data/k","value":"1"}]]
  at: "/data/a"
  value: "1"
  owners:
    ancient-changes: {"f:data":{".":{},"f:a":{},"f:b":{}}}
    mc: {"f:data":{"f:c":{}}}
    md: {"f:data":{"f:d":{}}}
    me: {"f:data":{"f:e":{}}}
    mf: {"f:data":{"f:f":{}}}
    mg: {"f:data":{"f:g":{}}}
    mh: {"f:data":{"f:h":{}}}
    mi: {"f:data":{"f:i":{}}}
    mj: {"f:data":{"f:j":{}}}
    mk: {"f:data":{"f:k":{}}}
- name: kubectl inherits from client-side apply
  kind: ConfigMap
  steps:
    - ["client","create",{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"a\": \"1\", \"b\": \"1\"}}"}},"data":{"a":"1","b":"1"}}]
    - ["kubectl","apply",{"data":{"a":"<2>"}}]
  at: "/metadata/annotations"
  value: {"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\":\"v1\",\"data\":{\"a\":\"\\u003c2\\u003e\"},\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"a\"}}\n"}
  owners:
    kubectl: {"f:data":{"f:a":{}}}
    client: {"f:data":{".":{},"f:b":{}},"f:metadata":{"f:annotations":{".":{},"f:kubectl.kubernetes.io/last-applied-configuration":{}}}}
- name: kubectl does not inherit later changes
  kind: ConfigMap
  steps:
    - ["client","create",{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"a\": \"1\", \"b\": \"1\"}}"}},"data":{"a":"1","b":"1"}}]
    - ["b","patch",[{"op":"add","path":"/data/b","value":"3"}]]
    - ["kubectl","apply",{"data":{"a":"2","b":"2"}}]
  refusal: "Apply failed with 1 conflict: conflict with \"b\" using v1: .data.b"
- name: other managers do not inherit
  kind: ConfigMap
  steps:
    - ["client","create",{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"a\": \"1\", \"b\": \"1\"}}"}},"data":{"a":"1","b":"1"}}]
    - ["b","apply",{"data":{"a":"2"}}]
  refusal: "Apply failed with 1 conflict: conflict with \"client\" using v1: .data.a"
- name: new items follow those of others
  kind: ConfigMap
  steps:
    - ["a","apply",{"metadata":{"finalizers":["example.com/a","example.com/b","example.com/c"]}}]
    - ["b","apply",{"metadata":{"finalizers":["example.com/x","example.com/b","example.com/y"]}}]
  at: "/metadata/finalizers"
  value: ["example.com/a","example.com/x","example.com/b","example.com/c","example.com/y"]
  owners:
    a: {"f:metadata":{"f:finalizers":{"v:\"example.com/a\"":{},"v:\"example.com/b\"":{},"v:\"example.com/c\"":{}}}}
    b: {"f:metadata":{"f:finalizers":{"v:\"example.com/b\"":{},"v:\"example.com/x\"":{},"v:\"example.com/y\"":{}}}}
- name: applied items take the applied order
  kind: ConfigMap
  steps:
    - ["a","apply",{"metadata":{"finalizers":["example.com/a","example.com/b","example.com/c","example.com/d"]}}]
    - ["b","apply",{"metadata":{"finalizers":["example.com/c","example.com/x","example.com/a"]}}]
  at: "/metadata/finalizers"
  value: ["example.com/b","example.com/c","example.com/d","example.com/x","example.com/a"]
  owners:
    a: {"f:metadata":{"f:finalizers":{"v:\"example.com/a\"":{},"v:\"example.com/b\"":{},"v:\"example.com/c\"":{},"v:\"example.com/d\"":{}}}}
    b: {"f:metadata":{"f:finalizers":{"v:\"example.com/a\"":{},"v:\"example.com/c\"":{},"v:\"example.com/x\"":{}}}}
- name: a list key has its default
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","ports":[{"containerPort":80}]}]}}}]
  at: "/template/spec/containers/0/ports/0/containerPort"
  value: 80
  owners:
    a: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:ports":{"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{}}},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
- name: conflicts are in the order of their keys
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","ports":[{"containerPort":443,"name":"a"},{"containerPort":80,"name":"b"}],"workingDir":"/a"}]}}}]
    - ["b","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","ports":[{"containerPort":443,"name":"c"},{"containerPort":80,"name":"d"}],"workingDir":"/b"}]}}}]
  refusal: "Apply failed with 3 conflicts: conflicts with \"a\":\n- .template.spec.containers[name=\"c\"].workingDir\n- .template.spec.containers[name=\"c\"].ports[containerPort=80,protocol=\"TCP\"].name\n- .template.spec.containers[name=\"c\"].ports[containerPort=443,protocol=\"TCP\"].name"
- name: an atomic list is owned whole
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","args":["a"]}]}}}]
    - ["b","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","args":["a","b"]}]}}}]
  refusal: "Apply failed with 1 conflict: conflict with \"a\": .template.spec.containers[name=\"c\"].args"
- name: an abandoned item takes the fields of others along
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","env":[{"name":"a"},{"name":"<b>"}]}]}}}]
    - ["b","patch",[{"op":"add","path":"/template/spec/containers/0/env/0/value","value":"1"}]]
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","env":[{"name":"<b>"}]}]}}}]
  at: "/template/spec/containers/0/env"
  value: [{"name":"<b>"}]
  owners:
    a: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:env":{"k:{\"name\":\"\\u003cb\\u003e\"}":{".":{},"f:name":{}}},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
- name: an abandoned struct takes its defaults along
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","livenessProbe":{"tcpSocket":{"port":1}}}]}}}]
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File"}]}}}]
  at: "/template/spec/containers/0/livenessProbe"
  value: null
  owners:
    a: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
- name: items with one key are owned together
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File"}]}}}]
    - ["b","patch",[{"op":"add","path":"/template/spec/containers/0/env","value":[{"name":"a","value":"0"},{"name":"a","value":"1"},{"name":"b","value":"2"}]}]]
  at: "/template/spec/containers/0/env"
  value: [{"name":"a","value":"0"},{"name":"a","value":"1"},{"name":"b","value":"2"}]
  owners:
    a: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
    b: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{"f:env":{".":{},"k:{\"name\":\"a\"}":{},"k:{\"name\":\"b\"}":{".":{},"f:name":{},"f:value":{}}}}}}}}
- name: an apply replaces all items with its key
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File"}]}}}]
    - ["b","patch",[{"op":"add","path":"/template/spec/containers/0/env","value":[{"name":"a","value":"0"},{"name":"b","value":"1"},{"name":"a","value":"2"}]}]]
    - ["c","force",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","env":[{"name":"a","value":"0"}]}]}}}]
  at: "/template/spec/containers/0/env"
  value: [{"name":"a","value":"0"},{"name":"b","value":"1"}]
  owners:
    a: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
    c: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:env":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:value":{}}},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}}
    b: {"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{"f:env":{".":{},"k:{\"name\":\"b\"}":{".":{},"f:name":{},"f:value":{}}}}}}}}
- name: a key cannot be applied twice
  kind: PodTemplate
  steps:
    - ["a","apply",{"template":{"spec":{"containers":[{"name":"c","image":"i","imagePullPolicy":"Always","terminationMessagePath":"/t","terminationMessagePolicy":"File","env":[{"name":"a","value":"0"},{"name":"a","value":"1"}]}]}}}]
  refusal: "failed to create typed patch object (/a; /v1, Kind=PodTemplate): .template.spec.containers[name=\"c\"].env: duplicate entries for key [name=\"a\"]"
- name: an unknown field is refused
  kind: ConfigMap
  steps:
    - ["a","apply",{"date":{}}]
  refusal: "failed to create typed patch object (/a; /v1, Kind=ConfigMap): .date: field not declared in schema"
- name: entries cannot be applied
  kind: ConfigMap
  steps:
    - ["a","apply",{"metadata":{"managedFields":[]}}]
  refusal: "metadata.managedFields must be nil"
- name: another kind is refused
  kind: ConfigMap
  steps:
    - ["a","apply",{"kind":"Secret"}]
  refusal: "invalid object type: /v1, Kind=Secret"

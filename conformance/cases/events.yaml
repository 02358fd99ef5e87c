# Events: one stored object served in the core group and in events.k8s.io.
let:
  old: <core>/events
  new: /apis/events.k8s.io/v1/namespaces/<ns>/events
  about: {kind: Pod, namespace: <ns>, name: p, uid: u}
  oldEvent:
    {metadata: {name: a}, involvedObject: <about>, reason: Pulled, message: text, type: Normal, count: 2,
     source: {component: kubelet, host: h}, firstTimestamp: "2020-01-01T00:00:00Z", lastTimestamp: "2020-01-02T00:00:00Z"}
  newEvent:
    {metadata: {name: b}, regarding: <about>, reason: Bound, note: text, type: Warning, action: Bind,
     reportingController: example.com/c, reportingInstance: i, eventTime: "2020-01-01T00:00:00.000001Z"}
cases:
- name: a core event is served in the new group
  steps:
  - {do: GET <new>?watch=true, open: w}
  - {do: POST <old>, body: <oldEvent>, want: {eventTime: {$is: null}, reportingComponent: "", reportingInstance: ""}, as: a}
  - do: GET <new>/a
    want:
      {apiVersion: events.k8s.io/v1, metadata: {uid: <a.uid>, resourceVersion: <a.rv>}, regarding: <about>, note: text,
       deprecatedCount: 2, deprecatedSource: {component: kubelet}, deprecatedLastTimestamp: "2020-01-02T00:00:00Z",
       message: null, involvedObject: null}
    as: seen
  - {read: w, events: [{type: ADDED, object: {$is: <seen>}}]}
  - {do: GET <new>, want: {kind: EventList, apiVersion: events.k8s.io/v1, items: [{note: text}]}}
  - {do: DELETE <new>/a, want: {status: Success, details: {group: events.k8s.io, kind: events}}}
  - {do: GET <old>/a, fails: 404 NotFound}

- name: a new event is served in the core group
  steps:
  - {do: POST <new>, body: <newEvent>, want: {metadata: {managedFields: [{apiVersion: events.k8s.io/v1}]}}}
  - {do: PATCH <new>/b, body: {series: {count: 2, lastObservedTime: "2020-01-01T00:00:01.000000Z"}}}
  - do: GET <old>/b
    want: {apiVersion: v1, involvedObject: <about>, message: text, reportingComponent: example.com/c, series: {count: 2}, note: null}
  - {do: POST <old>, from: <oldEvent>, body: {metadata: {name: b}}, fails: 409 AlreadyExists}

- name: the new group is stricter
  steps:
  - do: POST <new>
    from: <newEvent>
    each:
    - {body: {eventTime: null}, invalid: [Required eventTime]}
    - {body: {type: Other}, invalid: [Invalid type]}
    - {body: {deprecatedCount: 1}, invalid: [Invalid count]}
    - {body: {action: null, reportingInstance: null}, invalid: [Required action, Required reportingInstance]}
    - {body: {note: <x*1025>}, invalid: [Invalid message]}
  - {do: POST <new>, body: <newEvent>}
  - {do: PATCH <new>/b, body: {note: other}, invalid: [Invalid message]}
  - {do: PATCH <old>/b, body: {message: other}, want: {message: other}}

- name: a core event sits beside its object and may have any name
  steps:
  - {do: POST <old>, from: <oldEvent>, body: {involvedObject: {namespace: other}}, invalid: [Invalid involvedObject.namespace]}
  - {do: POST <old>, from: <oldEvent>, body: {metadata: {name: "system:A.1"}}}

- name: field selectors
  steps:
  - {do: POST <old>, body: <oldEvent>}
  - {do: POST <new>, body: <newEvent>}
  - do: GET <it.0>?fieldSelector=<it.1>
    names: <it.2>
    for:
    - [<old>, "involvedObject.name=p,involvedObject.namespace=<ns>,involvedObject.kind=Pod,involvedObject.uid=u", [a, b]]
    - [<old>, involvedObject.name=other, []]
    - [<old>, reason=Pulled, [a]]
    - [<old>, type!=Normal, [b]]
    - [<old>, source=kubelet, [a]]
    - [<old>, source=example.com/c, [b]]
    - [<old>, reportingComponent=example.com/c, [b]]
    - [<new>, regarding.name=p, [a, b]]
    - [<new>, reportingController=example.com/c, [b]]
  - {for: [<old>?fieldSelector=regarding.name=p, <new>?fieldSelector=involvedObject.name=p], do: GET <it>, fails: 400 BadRequest}

- name: columns
  steps:
  - {do: POST <old>, body: <oldEvent>}
  - for: [<old>, <new>]
    do: GET <it>/a
    accept: table
    want: {rows: [{cells: [...y..., Normal, Pulled, pod/p, "", "kubelet, h", text, ...y..., 2, a]}]}

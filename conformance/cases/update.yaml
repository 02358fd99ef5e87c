# Replacing objects with PUT.
let: {maps: <core>/configmaps}
setup:
- {do: POST <maps>, body: {metadata: {name: a, labels: {k: v}}, data: {k: old}}, as: a}
cases:
- name: replaces the object and keeps its identity
  steps:
  - do: PUT <maps>/a
    body: {metadata: {name: a, resourceVersion: <a.rv>, creationTimestamp: "2001-01-01T00:00:00Z"}, data: {other: new}}
    want:
      metadata:
        {uid: <a.uid>, namespace: <ns>, creationTimestamp: <a.metadata.creationTimestamp>, labels: null,
         resourceVersion: {$above: <a.rv>}, generation: null}
      data: {$is: {other: new}}
    as: b
  - {do: GET <maps>/a, want: {$is: <b>}}

- name: a stale version is a conflict
  steps:
  - {do: PUT <maps>/a, from: <a>, body: {data: {k: new}}, as: b}
  - for: [<maps>/a, <maps>/a?dryRun=All]
    do: PUT <it>
    from: <a>
    fails: 409 Conflict
    message: 'Operation cannot be fulfilled on configmaps "a": the object has been modified...'
    want: {details: {$is: {name: a, kind: configmaps}}}
  - {do: GET <maps>/a, want: {$is: <b>}}

- name: without a version it is unconditional
  steps:
  - {do: PUT <maps>/a, body: {metadata: {name: a}, data: {k: one}}, want: {data: {k: one}}}
  - {do: PUT <maps>/a, body: {metadata: {name: a, resourceVersion: "0"}, data: {k: two}}, want: {data: {k: two}}}
  - {for: 8, concurrently: true, do: PUT <maps>/a, body: {metadata: {name: a}, data: {k: <it>}}}

- name: one of many racing updates wins
  steps:
  - {for: 16, concurrently: true, do: PUT <maps>/a, from: <a>, body: {data: {k: <it>}}, tally: {"200": 1, "409": 15}}

- name: a write that changes nothing takes no version
  steps:
  - {do: GET <maps>?watch=true&fieldSelector=metadata.name=a&resourceVersion=<a.rv>, open: w}
  - want: {$is: <a>}
    each:
    - {do: PUT <maps>/a, from: <a>}
    - {do: PUT <maps>/a?fieldManager=other, body: {metadata: {name: a, labels: {k: v}}, data: {k: old}}}
    - {do: PATCH <maps>/a, body: {}}
    - {do: PATCH <maps>/a, body: {data: {k: old}}, type: strategic}
    - {do: PATCH <maps>/a, body: [], type: json-patch}
  - {do: DELETE <maps>/a}
  - {read: w, events: [DELETED a]}

- name: a missing object is not created
  steps:
  - {do: PUT <maps>/b, body: {metadata: {name: b}}, fails: 404 NotFound, message: configmaps "b" not found}

- name: the body must name the object of the path
  steps:
  - do: PUT <maps>/a
    fails: 400 BadRequest
    each:
    - body: {metadata: {name: b}}
      message: the name of the object (b) does not match the name on the URL (a)
    - body: {metadata: {}}
    - body: {metadata: {name: a, namespace: other}}
    - body: {apiVersion: v1, kind: Secret, metadata: {name: a}}

- name: a uid is a precondition
  steps:
  - {do: PUT <maps>/a, from: <a>, body: {metadata: {uid: other}}, fails: 409 Conflict, message: ...Precondition failed...}
  - {do: DELETE <maps>/a}
  - {do: PUT <maps>/a, from: <a>, fails: 404 NotFound}

- name: cannot start a deletion
  steps:
  - do: PUT <maps>/a
    from: <a>
    each:
    - {body: {metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}}, invalid: [Invalid metadata.deletionTimestamp]}
    - {body: {metadata: {deletionGracePeriodSeconds: 5}}, invalid: [Invalid metadata.deletionGracePeriodSeconds]}

- name: cannot set the generation
  steps:
  - {do: PUT <maps>/a, from: <a>, body: {metadata: {generation: 7}}, want: {metadata: {generation: null}}}

- name: a malformed version
  beyond: it answers 500
  steps:
  - {do: PUT <maps>/a, from: <a>, body: {metadata: {resourceVersion: x}}, invalid: [Invalid metadata.resourceVersion]}

- name: a dry run stores nothing
  steps:
  - do: PUT <maps>/a?dryRun=All
    from: <a>
    body: {data: {k: new}}
    want: {data: {k: new}, metadata: {resourceVersion: <a.rv>}}
  - {do: PUT <maps>/a?dryRun=All, from: <a>, body: {data: {a b: v}}, invalid: ["Invalid data[a b]"]}
  - {do: PUT <maps>/a?dryRun=x, from: <a>, invalid: [NotSupported dryRun], want: {details: {kind: UpdateOptions}}}
  - {do: GET <maps>/a, want: {$is: <a>}}
